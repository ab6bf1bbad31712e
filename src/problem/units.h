#pragma once

#include <vector>

#include "problem/data_listing.h"

// Whether data holds pixels, what their scale is, and so what a radius is. Where the files allow readings
// with different results, these throw InputError and name the flag that settles it.
namespace harrow {

/// What the lines of a CSV file are.
Recipe::Medium medium_of(const CsvTable& table, const TableLayout& layout, const Plan& plan,
                         const DataListing& data);

/// Gives the recipe its range and radius. Returns all radii, rising and in the data's units.
std::vector<double> settle_units(const Plan& plan, DataListing& data);

/// Whether the values of a settled recipe are surely pixels.
bool holds_pixels(const Plan& plan, const DataListing& data);

}  // namespace harrow
