#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Progress and errors, on stderr. Thread-safe.
namespace harrow::console {

/// Whether stderr is a terminal that can redraw.
bool is_live();

/// Prints one line, above the panel if there is one. Control characters, which may come from files, are
/// masked.
void line(std::string_view text);

/// Replaces the lines at the bottom of a live terminal. No lines remove the panel.
void panel(const std::vector<std::string>& lines);

}  // namespace harrow::console
