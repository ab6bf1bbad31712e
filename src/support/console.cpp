#include "support/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <mutex>

#include "support/json.h"
#include "support/machine.h"

namespace harrow::console {
namespace {

struct Screen {
  std::mutex mutex;
  std::vector<std::string> panel;
  bool is_json = false;
};

Screen& screen() {
  static Screen instance;
  return instance;
}

/// Erases the panel, prints `text`, and draws `next`, in one write so that nothing flickers.
void redraw(Screen& state, const std::string& text, const std::vector<std::string>& next) {
  std::string output = state.panel.empty() ? "" : fmt::format("\r\x1b[{}A\x1b[J", state.panel.size());
  output += text;
  winsize size{};
  const bool sized = !next.empty() && ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1;
  for (const std::string& row : next)
    output += row.substr(0, sized ? size.ws_col - 1 : row.size()) + "\n";  // never wrap
  std::fwrite(output.data(), 1, output.size(), stderr);
  state.panel = next;
}

void print_line(const std::string& text) {
  const std::scoped_lock lock(screen().mutex);
  redraw(screen(), text + "\n", screen().panel);
}

std::string json_of(const Notice& notice) {
  constexpr std::array kLevelNames = {"info", "note", "warning", "error"};
  return json_line({{"level", kLevelNames.at(static_cast<size_t>(notice.level))},
                    {"subject", masked(notice.subject)},
                    {"text", masked(notice.text)},
                    {"line", masked(notice.line())}});
}

}  // namespace

std::string masked(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }, '?');
  return text;
}

void use_json() {
  screen().is_json = true;
}

void progress(std::string_view status) {
  if (screen().is_json) print_line(fmt::format(R"({{"level":"progress","status":{}}})", status));
}

bool is_live() {
  return !screen().is_json && ::isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb";
}

void say(const Notice& notice) {
  print_line(screen().is_json ? json_of(notice) : masked(notice.line()));
}

void line(std::string text) {
  say(Notice::info(std::move(text)));
}
void note(std::string text) {
  say(Notice::note(std::move(text)));
}
void warning(std::string text) {
  say(Notice::warning("", std::move(text)));
}
void error(std::string text) {
  say(Notice::error(std::move(text)));
}

void panel(const std::vector<std::string>& lines) {
  const std::scoped_lock lock(screen().mutex);
  redraw(screen(), "", lines);
}

}  // namespace harrow::console
