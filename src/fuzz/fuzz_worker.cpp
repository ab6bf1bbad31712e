#include "fuzz/fuzz_worker.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "fuzz/loader.h"
#include "fuzz/seed_trade.h"
#include "harrow/error.h"
#include "support/input_file.h"
#include "support/tensors.h"

namespace harrow {
namespace {

std::string row_key(int row) {
  return fmt::format("corpus/{}", row + 1);
}

std::string coverage_key(const ModelSlot& slot) {
  return "coverage/" + slot.path.string();
}

template <typename T>
Tensor raw_tensor(const char* name, std::span<const T> values) {
  const std::span<const std::byte> bytes = std::as_bytes(values);
  return {name, ElementType::kUint8, {std::ssize(bytes)}, {bytes.begin(), bytes.end()}};
}

class FuzzWorker : public Worker {
 public:
  FuzzWorker(std::vector<Instance> instances, const Options& options, const Hardware& hardware,
             const Stream& stream)
      : instances_(std::move(instances)),
        options_(options),
        random_key_(fmt::format("random/{}/{}", stream.seed, stream.rank)),
        context_{options, hardware.pool.size(), Random(stream.seed, (stream.attempt << 32) + stream.rank)},
        loader_(instances_, hardware, context_, harvest_),
        specs_(instances_.size()),
        trade_(specs_) {
    std::map<std::filesystem::path, int> groups;
    for (int row = 0; row < std::ssize(instances_); ++row) {
      specs_[row].row = row;
      specs_[row].tally.row = row + 1;
      group_of_row_.push_back(groups.try_emplace(instances_[row].onnx_path, groups.size()).first->second);
    }
    slots_.resize(groups.size());
    for (const auto& [path, group] : groups) slots_[group].path = path;
  }

  [[nodiscard]] Workload workload() const override {
    Workload workload{group_of_row_, {}};
    for (const ModelSlot& slot : slots_)
      workload.guessed_costs.push_back(1 + static_cast<double>(estimate_input_size(slot.path)));
    return workload;
  }

  void assign(const Share& share, const std::function<bool()>& carry_on) override {
    settle();
    for (ModelSlot& slot : slots_) slot.shared = false;
    for (size_t row = 0; row < specs_.size(); ++row) {
      if (share.other_searchers[row] > 0) slots_[group_of_row_[row]].shared = true;
    }
    const std::vector<SpecSearch*> gained = trade_.reassign(share);
    tidy();
    for (ModelSlot* slot : active_) {
      if (slot->search) slot->search->drop_closed_specs();
    }
    loader_.open_specs(gained, carry_on);
    for (SpecSearch* spec : gained) {
      if (spec->open()) place(*spec);
    }
    restored_.clear();

    std::vector<ModelSlot*> unknown;  // every model is loaded once at the start, for its facts and its faults
    std::ranges::copy_if(active_, std::back_inserter(unknown),
                         [](const ModelSlot* s) { return s->dimensions.inputs == 0; });
    const size_t wave = 2 * static_cast<size_t>(context_.planned_threads());
    for (size_t first = 0; first < unknown.size() && carry_on(); first += wave) {
      loader_.load_models(std::span(unknown).subspan(first, std::min(wave, unknown.size() - first)));
      respect_memory_limit(nullptr);
    }
    tidy();
  }

  [[nodiscard]] std::vector<GroupFacts> facts() const override {
    std::vector<GroupFacts> known;
    for (std::int64_t group = 0; group < std::ssize(slots_); ++group) {
      const ModelSlot& slot = slots_[group];
      if (slot.dimensions.inputs == 0 && slot.coverage.size() == 0) continue;
      known.push_back({group, slot.dimensions.flops, static_cast<std::int64_t>(slot.coverage.size()),
                       static_cast<std::int64_t>(Outbox::packed_size(slot.dimensions.inputs))});
    }
    return known;
  }

  double advance() override {
    while (!active_.empty()) {
      ModelSlot& slot = next_to_serve(active_);
      const double work = serve(slot);
      slot.served += work / static_cast<double>(slot.specs.size());
      tidy(slot);
      if (work > 0) return work;
    }
    return 0;
  }

  void settle() override {
    for (ModelSlot* slot : active_) {
      if (slot->search) blaming_model(*slot, [&] { slot->search->settle(); });
    }
  }

  Harvest harvest() override {
    harvest_.findings = std::exchange(context_.findings, {});
    std::ranges::move(std::exchange(context_.notices, {}), std::back_inserter(harvest_.notices));
    return std::exchange(harvest_, {});
  }

  void note_stored(int row, std::uint64_t id) override { count_finding(specs_[row], id, options_); }

  CoverageMap& coverage(int group) override { return slots_[group].coverage; }

  void offer(std::span<std::byte> block) override { trade_.outbox().pack(block); }

  void accept(std::span<const std::byte> block) override {
    for (const TravellingSeed& arrival : Outbox::unpack(block)) {
      trade_.deliver(arrival, slots_[group_of_row_.at(arrival.row)].specs, context_.random);
    }
  }

  [[nodiscard]] Counters counters() const override {
    return {.evaluations = context_.evaluations, .seeds_imported = trade_.imported()};
  }

  [[nodiscard]] std::int64_t seeds() const override {
    std::int64_t count = 0;
    for (const SpecSearch& spec : specs_) count += std::ssize(spec.corpus.seeds());
    return count;
  }

  [[nodiscard]] std::vector<Tally> tallies() const override {
    std::vector<Tally> tallies;
    for (const SpecSearch& spec : specs_) {
      if (spec.tally.engine.empty() && spec.tally.message.empty()) continue;
      Tally& tally = tallies.emplace_back(spec.tally);
      if (tally.message.empty() && spec.stored.empty() && tally.unconfirmed > 0) {
        tally.message = fmt::format("ONNX Runtime did not confirm {} apparent violations", tally.unconfirmed);
      }
    }
    return tallies;
  }

  [[nodiscard]] Snapshots save() const override {
    Snapshots snapshots;
    for (const SpecSearch& spec : specs_) {
      // The empty snapshot of a row that is done displaces its old corpus.
      if (!spec.corpus.empty() || (spec.done && !spec.tally.engine.empty()))
        snapshots[row_key(spec.row)].tensors = spec.save();
    }
    for (const ModelSlot& slot : slots_) {
      if (slot.coverage.covered() > 0)
        snapshots[coverage_key(slot)].tensors = {raw_tensor("cells", slot.coverage.cells())};
    }
    const std::uint64_t state = context_.random.state();
    snapshots[random_key_].tensors = {raw_tensor("state", std::span(&state, 1))};
    return snapshots;
  }

  void restore(Snapshots snapshots) override {
    restored_ = std::move(snapshots);
    for (ModelSlot& slot : slots_) {
      const std::span<const std::byte> cells = restored_bytes(coverage_key(slot));
      slot.coverage = CoverageMap(cells.size());
      slot.coverage.merge({reinterpret_cast<const std::uint8_t*>(cells.data()), cells.size()});
    }
    if (std::uint64_t state = 0; restored_bytes(random_key_).size() == sizeof state) {
      std::ranges::copy(restored_bytes(random_key_), std::as_writable_bytes(std::span(&state, 1)).begin());
      context_.random.set_state(state);
    }
  }

 private:
  [[nodiscard]] std::span<const std::byte> restored_bytes(const std::string& key) const {
    const auto found = restored_.find(key);
    return found == restored_.end() || found->second.tensors.empty() ? std::span<const std::byte>()
                                                                     : found->second.tensors[0].bytes;
  }

  /// Puts a spec that has just been opened with its model.
  void place(SpecSearch& spec) {
    if (const auto saved = restored_.find(row_key(spec.row)); saved != restored_.end())
      spec.restore(saved->second.tensors);
    ModelSlot& slot = slots_[group_of_row_[spec.row]];
    if (slot.specs.empty()) {
      slot.served = served_by_newcomers();
      active_.push_back(&slot);
    }
    slot.specs.push_back(&spec);
    if (slot.search && slot.on_logits && !spec.plan->only_orders()) unload(slot);
    if (slot.search) loader_.attach(spec, slot);
  }

  /// A model that arrives late is owed nothing for the time before.
  [[nodiscard]] double served_by_newcomers() const {
    return context_.evaluations == 0 || active_.empty()
               ? 0
               : (*std::ranges::min_element(active_, {}, &ModelSlot::served))->served;
  }

  double serve(ModelSlot& slot) {
    if (!slot.search) {
      ModelSlot* const one = &slot;
      loader_.load_models(std::span(&one, 1));
      respect_memory_limit(&slot);
    }
    double work = 0;
    if (!slot.search) return work;
    blaming_model(slot, [&] { work = slot.search->launch(); });
    // While a GPU runs this chunk, the host replays the candidates of the one before.
    if (ModelSlot* before = std::exchange(unconfirmed_, nullptr))
      blaming_model(*before, [&] { before->search->confirm(); });
    blaming_model(slot, [&] {
      slot.search->collect(slot.shared ? &trade_.outbox() : nullptr);
      if (!slot.search->asynchronous()) slot.search->confirm();
    });
    if (slot.search->asynchronous()) unconfirmed_ = &slot;
    return work;
  }

  /// A model that turns out to be at fault, as when ONNX Runtime refuses it, closes its own rows and no
  /// others.
  template <typename Step>
  void blaming_model(ModelSlot& slot, const Step& step) {
    try {
      step();
    } catch (const InputError& fault) {
      for (SpecSearch* spec : slot.specs) {
        if (spec->open()) loader_.close(*spec, fault.what(), /*error=*/true);
      }
    }
  }

  void respect_memory_limit(const ModelSlot* keep) {
    constexpr double kMebibyte = 1 << 20;
    for (ModelSlot* slot :
         slots_to_unload(active_, static_cast<double>(options_.model_memory) * kMebibyte, keep))
      unload(*slot);
  }

  void unload(ModelSlot& slot) {
    if (slot.search) blaming_model(slot, [&] { slot.search->settle(); });
    if (unconfirmed_ == &slot) unconfirmed_ = nullptr;
    slot.search.reset();
  }

  /// Forgets the specs that are no longer open, and the model if none is left.
  void tidy(ModelSlot& slot) {
    std::erase_if(slot.specs, [](const SpecSearch* spec) { return !spec->open(); });
    if (!slot.specs.empty()) return;
    unload(slot);
    std::erase(active_, &slot);
  }

  void tidy() {
    for (ModelSlot* slot : std::vector(active_)) tidy(*slot);
  }

  std::vector<Instance> instances_;
  const Options& options_;
  std::string random_key_;
  SearchContext context_;
  Harvest harvest_;
  Loader loader_;
  std::vector<int> group_of_row_;
  std::vector<SpecSearch> specs_;     // by row; never resized
  std::vector<ModelSlot> slots_;      // by group; never resized
  std::vector<ModelSlot*> active_;    // those with specs
  ModelSlot* unconfirmed_ = nullptr;  // has candidates that wait for the next chunk
  SeedTrade trade_;
  Snapshots restored_;
};

}  // namespace

std::unique_ptr<Worker> make_fuzz_worker(std::vector<Instance> instances, const Options& options,
                                         const Hardware& hardware, const Stream& stream) {
  return std::make_unique<FuzzWorker>(std::move(instances), options, hardware, stream);
}

}  // namespace harrow
