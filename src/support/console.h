#pragma once

#include <string>
#include <vector>

#include "support/notice.h"

/// Progress and errors, on stderr. Thread-safe.
namespace harrow::console {

/// Whether stderr is a terminal that can redraw.
bool is_live();

/// Prints one line, above the panel if there is one. Control characters, which may come from files, are
/// masked.
void say(const Notice& notice);

// These say a notice of one level that has no subject.
void line(std::string text);
void note(std::string text);
void warning(std::string text);
void error(std::string text);

/// Replaces the lines at the bottom of a live terminal. No lines remove the panel.
void panel(const std::vector<std::string>& lines);

}  // namespace harrow::console
