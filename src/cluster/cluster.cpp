#include "cluster/cluster.h"

#include <fmt/format.h>

#include <chrono>
#include <future>
#include <numeric>
#include <thread>
#include <utility>

#include "support/machine.h"
#include "support/packing.h"
#include "support/stopwatch.h"

namespace harrow {
namespace {

constexpr char kInputFault = 'I';
constexpr char kMachineFault = 'M';

struct SignedText {
  int rank;
  std::string text;
};

}  // namespace

void Cluster::wait_until(const std::function<bool()>& has_ended) {
  constexpr double kEagerSeconds = 1e-3;
  const Stopwatch waited;
  while (!has_ended()) {
    check_ranks(waited.seconds());
    // Sleeping frees the core for ranks that share it.
    if (waited.seconds() > kEagerSeconds) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

std::string Cluster::reduce(std::string text, const TreeReduction::Merge& merge) {
  TreeReduction reduction(*this, Channel::kStep, std::move(text), merge);
  wait_until([&] { return reduction.advance(); });
  return reduction.result();
}

std::string Cluster::first_of(const std::string& text) {
  const auto rank_in = [](const std::string& message) { return Unpacker(message).next<int>(); };
  const auto lower = [&](const std::string& a, const std::string& b) {
    return rank_in(a) < rank_in(b) ? a : b;
  };
  return unpacked<SignedText>(reduce(packed(SignedText{text.empty() ? size() : rank(), text}), lower)).text;
}

std::vector<std::string> Cluster::gather(const std::string& text) {
  const std::string all = reduce(packed(SignedText{rank(), text}), std::plus());
  std::vector<std::string> texts(size());
  Unpacker reader(all);
  for (int left = size(); left > 0; --left) {
    auto [sender, theirs] = reader.next<SignedText>();
    texts.at(sender) = std::move(theirs);
  }
  return texts;
}

std::vector<std::string> Cluster::collect(const std::string& text) {
  if (!is_root()) {
    send(0, Channel::kStep, text);
    wait_until([&] { return has_sent(Channel::kStep); });
    return {};
  }
  std::vector<std::string> texts(size());
  texts[0] = text;
  std::vector<int> awaited(size() - 1);
  std::iota(awaited.begin(), awaited.end(), 1);
  wait_until([&] {
    std::erase_if(awaited, [&](int other) {
      std::optional<std::string> theirs = receive(other, Channel::kStep);
      if (theirs) texts[other] = std::move(*theirs);
      return theirs.has_value();
    });
    return awaited.empty();
  });
  return texts;
}

std::string Cluster::scatter(const std::vector<std::string>& texts) {
  std::optional<std::string> own;
  for (int other = 1; other < size() && is_root(); ++other) send(other, Channel::kStep, texts.at(other));
  wait_until(
      [&] { return is_root() ? has_sent(Channel::kStep) : (own = receive(0, Channel::kStep)).has_value(); });
  if (!own) return texts.at(0);
  return std::move(*own);
}

void Cluster::together(const std::function<void()>& step) {
  if (size() == 1) return step();
  std::future<void> work = std::async(std::launch::async, step);
  while (work.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) keep_alive();
  std::string fault;
  try {
    work.get();
  } catch (const InputError& error) {
    fault = kInputFault + std::string(error.what());
  } catch (const std::exception& error) {
    fault = fmt::format("{}{} ({})", kMachineFault, error.what(), rank_name(rank(), host_name()));
  }
  fault = first_of(fault);
  if (fault.starts_with(kInputFault)) throw InputError(fault.substr(1));
  if (fault.starts_with(kMachineFault)) throw MachineError(fault.substr(1));
}

void Cluster::together_here(const std::function<void()>& step) {
  std::exception_ptr failure;
  try {
    step();
  } catch (const RankLost&) {
    throw;
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  together([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

std::string rank_name(int rank, const std::string& host) {
  return host.empty() ? fmt::format("rank {}", rank) : fmt::format("rank {} on {}", rank, host);
}

}  // namespace harrow
