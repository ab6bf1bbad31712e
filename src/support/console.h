#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/notice.h"

/// Progress and errors, on stderr. Thread-safe.
namespace harrow::console {

/// From now on, each notice is a line of JSON with its `level`, `subject`, `text` and `line`, and there is no
/// panel. Call it before any thread starts.
void use_json();

/// After use_json(), prints `status` at the level `progress`. `status` is a JSON object on one line.
void progress(std::string_view status);

/// Whether stderr is a terminal that can redraw.
bool is_live();

/// Without the control characters that may come from files.
std::string masked(std::string text);

/// Prints one line, masked, above the panel if there is one.
void say(const Notice& notice);

// These say a notice of one level that has no subject.
void line(std::string text);
void note(std::string text);
void warning(std::string text);
void error(std::string text);

/// Replaces the lines at the bottom of a live terminal. No lines remove the panel.
void panel(const std::vector<std::string>& lines);

}  // namespace harrow::console
