#include "support/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <mutex>

#include "support/machine.h"

namespace harrow::console {
namespace {

struct Screen {
  std::mutex mutex;
  std::vector<std::string> panel;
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

}  // namespace

bool is_live() {
  return ::isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb";
}

void say(const Notice& notice) {
  std::string masked = notice.line();
  std::ranges::replace_if(masked, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }, '?');
  const std::scoped_lock lock(screen().mutex);
  redraw(screen(), masked + "\n", screen().panel);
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
