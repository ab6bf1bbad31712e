#include "campaign/status.h"

#include <fmt/format.h>

#include <algorithm>

#include "harrow/error.h"
#include "support/console.h"
#include "support/input_file.h"
#include "support/json.h"
#include "support/output_file.h"
#include "support/text.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Status, seconds, seconds_left, ranks, specs, sat, open,
                                                evaluations, evaluations_per_second, covered, cells, seeds,
                                                seeds_imported, findings, differential, settling)

namespace {

constexpr double kPanelSeconds = 0.2;
constexpr double kFileSeconds = 1;
constexpr double kRateSeconds = 1;
/// Plain lines thin out as a run goes on, so that a long job's log stays short.
constexpr double kLeastLineSeconds = 5;
constexpr double kMostLineSeconds = 60;

std::string coverage_of(const Status& status) {
  if (status.cells == 0) return "not measured";
  return fmt::format("{:.1f}%",
                     100.0 * static_cast<double>(status.covered) / static_cast<double>(status.cells));
}

std::string time_left(const Status& status) {
  if (status.settling) return fmt::format(", about {:.0f} s more until it has settled", status.seconds_left);
  return status.seconds_left < 0 ? "" : fmt::format(", {:.0f} s left", status.seconds_left);
}

std::string time_line(const Status& status) {
  return fmt::format("  time         {:.0f} s{} (Ctrl-C stops, and keeps all findings)", status.seconds,
                     time_left(status));
}

std::vector<std::string> differential_panel(const Status& status) {
  return {fmt::format("  faults       {} distinct", status.findings),
          fmt::format("  cases        {}, on {}", status.evaluations, count_of(status.ranks, "rank")),
          time_line(status)};
}

std::vector<std::string> panel_of(const Status& status) {
  if (status.differential) return differential_panel(status);
  constexpr size_t kBar = 24;
  const auto filled = static_cast<size_t>(kBar * status.sat / std::max<std::int64_t>(status.specs, 1));
  return {
      fmt::format("  broken       [{}{}] {} of {}, {} open", std::string(filled, '#'),
                  std::string(kBar - filled, '.'), status.sat, count_of(status.specs, "spec"), status.open),
      fmt::format("  evaluations  {}/s, {} in all, on {}", abbreviate(status.evaluations_per_second),
                  abbreviate(static_cast<double>(status.evaluations)), count_of(status.ranks, "rank")),
      fmt::format("  coverage     {}; {} in the corpus, {} imported", coverage_of(status),
                  count_of(status.seeds, "seed"), status.seeds_imported),
      time_line(status),
  };
}

}  // namespace

std::string Status::line() const {
  if (differential) {
    return fmt::format("{:.0f} s: {} in {}{}", seconds, count_of(findings, "distinct fault"),
                       count_of(evaluations, "case"), time_left(*this));
  }
  return fmt::format("{:.0f} s: {} of {} broken, {} evaluations/s, coverage {}{}", seconds, sat,
                     count_of(specs, "spec"), abbreviate(evaluations_per_second), coverage_of(*this),
                     time_left(*this));
}

std::string Status::json() const {
  return json_text(*this);
}

std::optional<Status> read_status(const std::filesystem::path& file) {
  try {
    return parse_json(read_input(file)).get<Status>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

StatusDisplay::StatusDisplay(std::filesystem::path file, bool quiet, const Status& first)
    : file_(std::move(file)),
      quiet_(quiet),
      live_(!quiet && console::is_live()),
      rate_base_(first),
      started_(first.seconds),
      next_show_(first.seconds + (live_ ? 0 : kLeastLineSeconds)) {}

StatusDisplay::~StatusDisplay() {
  if (live_) console::panel({});
}

void StatusDisplay::update(Status status) {
  const double elapsed = status.seconds - rate_base_.seconds;
  if (elapsed > 0 && (elapsed >= kRateSeconds || rate_ == 0)) {
    rate_ = static_cast<double>(status.evaluations - rate_base_.evaluations) / elapsed;
    rate_base_ = status;
  }
  status.evaluations_per_second = rate_;
  if (!quiet_ && status.seconds >= next_show_) {
    live_ ? console::panel(panel_of(status)) : console::line(status.line());
    const double pause = std::clamp((status.seconds - started_) / 10, kLeastLineSeconds, kMostLineSeconds);
    next_show_ = status.seconds + (live_ ? kPanelSeconds : pause);
  }
  if (status.seconds >= next_write_) {
    next_write_ = status.seconds + kFileSeconds;
    replace_file(file_, status.json());
    console::progress(json_line(status));
  }
}

}  // namespace harrow
