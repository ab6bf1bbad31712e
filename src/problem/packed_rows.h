#pragma once

#include <string>
#include <string_view>

#include "problem/data_rows.h"

namespace harrow {

/// For other ranks: the `rows`, and what `files` has learnt while rows_of() made them. A row takes little
/// more than the bytes in which it differs from the one before.
std::string pack_rows(const Rows& rows, InputCache& files);

/// Those rows, without the lines for the user. `files` can then open any of them without reading the others.
/// Throws InputError if this rank does not see the same files.
Rows unpack_rows(std::string_view message, InputCache& files);

}  // namespace harrow
