#include "diff/backends/remote.h"

#include <cstring>

#include "diff/backends/backend.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/installation.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow::diff {
namespace {

constexpr double kStartSeconds = 100;
/// So that a signal for the whole job, which can end a process before it has set itself up, fails no run.
constexpr int kStarts = 2;

std::vector<std::string> command_of(const BackendChoice& choice) {
  if (!choice.adapter.empty())
    return {python_program(), "-P", "-m", "harrow_analysis.adapters.serve", choice.adapter};
  return {"/proc/self/exe", "diff", "serve", choice.name, std::to_string(choice.gpu)};
}

/// What to do about an adapter that says `message` and does not start.
std::string advice_for(const BackendChoice& choice, std::string_view message) {
  if (choice.adapter.empty()) return "";
  std::string place = fmt::format("; it runs in {}, which HARROW_PYTHON can change", python_program());
  if (choice.shipped() == nullptr || !message.starts_with("ModuleNotFoundError")) return place;
  return fmt::format("{}. Install it with: {} -m pip install {}", place, shell_word(python_program()),
                     choice.shipped()->packages);
}

}  // namespace

std::string Remote::start() {
  for (int tries = 1;; ++tries) {
    {
      auto [ours, theirs] = socket_pair();
      socket_.emplace(std::move(ours));
      // TF32 would round a GPU's float32 products to 10 bits.
      process_.emplace(
          command_of(choice),
          std::vector<std::string>{python_path_entry(), "NVIDIA_TF32_OVERRIDE=0", "OMP_NUM_THREADS=1"},
          theirs.number());
    }
    const Reply ready = await(kStartSeconds);
    if (ready.status == Reply::Status::kAnswered || stop_.stop_requested()) return ready.message;
    process_.reset();
    if (tries < kStarts && ready.status == Reply::Status::kCrashed) continue;
    reject(choice.adapter.empty() || choice.shipped() != nullptr ? choice.name : choice.adapter.string(),
           "this back end does not start: {}{}", ready.message, advice_for(choice, ready.message));
  }
}

void Remote::ask(const Request& request) {
  if (!process_ && !stop_.stop_requested()) start();
  if (stop_.stop_requested()) return end();
  try {
    send(socket_->number(), request);
  } catch (const Silence&) {
    return;  // await() will find it dead
  }
}

Reply Remote::await(double seconds) {
  if (!process_) return {Reply::Status::kSkipped};
  try {
    return receive_reply(socket_->number(), seconds, stop_);
  } catch (const Silence& silence) {
    const int status = process_->end();
    process_.reset();
    if (stop_.stop_requested()) return {Reply::Status::kSkipped};
    if (silence.late) return {Reply::Status::kHung, fmt::format("no answer in {} s", seconds)};
    return {Reply::Status::kCrashed,
            status < 0 ? ::strsignal(-status) : fmt::format("exit status {}", status)};
  }
}

BackendChoice probed(BackendChoice choice) {
  if (choice.adapter.empty() && !needs_torch_module(choice.name)) return choice;
  const std::string said = Remote(choice).start();
  if (choice.adapter.empty()) return choice;
  const nlohmann::json description = parse_json(said);
  choice.source = read_input(choice.adapter);
  choice.is_compiler = description.at("entry") != "load";
  choice.takes_calls = description.at("entry") == "compile_calls";
  choice.settings = description.at("settings");
  return choice;
}

}  // namespace harrow::diff
