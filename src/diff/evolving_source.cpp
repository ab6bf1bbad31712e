#include <algorithm>

#include "diff/cases/draft.h"
#include "diff/cases/generator.h"
#include "diff/cases/mutator_chain.h"
#include "diff/cases/mutators.h"
#include "diff/cases/steering.h"
#include "diff/net_file.h"
#include "diff/source.h"
#include "support/error.h"

namespace harrow::diff {
namespace {

constexpr size_t kMostSeeds = 50;
/// A checkpoint holds the newest seeds, up to this many bytes of models.
constexpr size_t kMostSavedBytes = size_t{16} << 20;
/// The seed bank fills the corpus to this size, and then gives this share of the cases.
constexpr size_t kFirstSeeds = 8;
constexpr float kBankShare = 0.2F;
/// Without the power schedule.
constexpr int kEvenPower = 4;

/// A corpus of nets that breed. A mutant joins it if it shows a difference, or doubles its parent's distance.
class EvolvingSource : public Source {
 public:
  using Bank = std::function<Net(Random&)>;

  EvolvingSource(std::string name, Bank bank, std::vector<Mutator> mutators, const DiffPlan& plan,
                 bool steers, bool gradients)
      : name_(std::move(name)),
        bank_(std::move(bank)),
        mutators_(std::move(mutators)),
        chain_(mutators_.size()),
        types_(chosen_types(plan)),
        guided_(plan.selection == "mcmc"),
        steers_(steers),
        gradients_(gradients) {}

  void advance(Triage& triage, Tally& tally) override {
    if (corpus_.size() < kFirstSeeds || triage.random.chance(kBankShare)) return sow(triage, tally);
    if (mutants_left_ == 0) pick(triage.random);
    --mutants_left_;
    const size_t choice = guided_ ? chain_.next(triage.random) : triage.random.below(mutators_.size());
    Net net = parent_.net;
    try {
      mutators_[choice].apply(net, {triage.random, types_, triage.backends.fallback()});
      if (steers_) steer_to_finite(net, triage.random);
    } catch (const std::runtime_error& unsuited) {
      if (dynamic_cast<const Invalid*>(&unsuited) == nullptr &&
          dynamic_cast<const Unknown*>(&unsuited) == nullptr)
        throw;
      return chain_.note(choice, /*kept=*/false);
    }
    const auto [child, differs] = examine(std::move(net), mutators_[choice].name, triage, tally);
    const bool kept = child && (differs || child->score > 2 * parent_.score) && child->net != parent_.net;
    chain_.note(choice, kept);
    if (kept) admit(*child);
  }

  [[nodiscard]] std::vector<Tensor> save() const override {
    std::vector<Tensor> saved;
    size_t bytes = 0;
    for (auto seed = corpus_.rbegin(); seed != corpus_.rend() && bytes < kMostSavedBytes; ++seed) {
      bytes += saved.emplace_back(text_tensor(fmt::format("model{}", saved.size()), write_net(seed->net)))
                   .bytes.size();
      for (const Tensor& input : seed->net.inputs)
        saved.emplace_back(input).name = fmt::format("input{}", saved.size());
    }
    return saved;
  }

  void restore(const std::vector<Tensor>& saved) override {
    for (auto model = saved.begin(); model != saved.end();) {
      const auto next = std::find_if(model + 1, saved.end(),
                                     [](const Tensor& tensor) { return tensor.name.starts_with("model"); });
      const std::string bytes(reinterpret_cast<const char*>(model->bytes.data()), model->bytes.size());
      corpus_.push_front({read_net(bytes, {model + 1, next}, "the checkpoint")});
      model = next;
    }
  }

  [[nodiscard]] std::int64_t seeds() const override { return std::ssize(corpus_); }

 private:
  struct Seed {
    Net net;
    double score = 0;
    std::string behaviour;
    int picks = 0;
  };

  /// Gives no seed for a net that is invalid.
  std::pair<std::optional<Seed>, bool> examine(Net net, const char* mutator, Triage& triage, Tally& tally) {
    const Mode mode = !gradients_                  ? Mode::kOutputs
                      : triage.random.chance(0.5F) ? Mode::kReverse
                                                   : Mode::kForward;
    const Verdict verdict = triage.examine(net, mode, mutator, tally);
    if (!verdict.expectation) return {std::nullopt, false};
    std::string behaviour =
        fmt::format("{} {}", to_string(net.type()), std::ilogb(std::clamp(verdict.score, 1e-3, 1e3)));
    for (const Fault& fault : verdict.faults) behaviour += fmt::format(" {}{}", fault.kind, fault.backend);
    ++behaviours_[behaviour];
    return {Seed{std::move(net), verdict.score, behaviour},
            std::ranges::any_of(verdict.faults, &Fault::is_telling)};
  }

  [[nodiscard]] std::string obstacle(const Net& net, const Triage& triage) const {
    try {
      const Expectation expectation(net, gradients_ ? Mode::kReverse : Mode::kOutputs,
                                    triage.backends.fallback());
      return "it fails on most of them";
    } catch (const std::runtime_error& fault) {
      return fault.what();
    }
  }

  void sow(Triage& triage, Tally& tally) {
    constexpr std::int64_t kPatience = 20;
    const auto [seed, differs] = examine(bank_(triage.random), "seed", triage, tally);
    if (seed) admit(*seed);
    if (corpus_.empty() && tally.evaluations >= kPatience)
      reject(name_, "the reference cannot judge it on random inputs: {}",
             obstacle(bank_(triage.random), triage));
  }

  /// The seed whose behaviour is the most common makes room; among equals, the oldest.
  void admit(const Seed& seed) {
    corpus_.push_back(seed);
    if (corpus_.size() > kMostSeeds)
      corpus_.erase(std::ranges::max_element(corpus_, {}, [&](const Seed& one) {
        return std::ranges::count(corpus_, one.behaviour, &Seed::behaviour);
      }));
  }

  void pick(Random& random) {
    Seed& seed = corpus_[random.below(corpus_.size())];
    mutants_left_ = guided_ ? power_of(seed.picks++, behaviours_[seed.behaviour]) : kEvenPower;
    parent_ = seed;
  }

  std::string name_;
  Bank bank_;
  std::vector<Mutator> mutators_;
  MutatorChain chain_;
  std::vector<ElementType> types_;
  bool guided_, steers_, gradients_;
  std::deque<Seed> corpus_;
  std::map<std::string, std::int64_t> behaviours_;
  Seed parent_;
  int mutants_left_ = 0;
};

}  // namespace

std::unique_ptr<Source> make_operator_source(const std::string& op, const DiffPlan& plan) {
  std::vector<Mutator> mutators = value_mutators();
  std::ranges::copy(layer_mutators(), std::back_inserter(mutators));
  const auto bank = [op, types = chosen_types(plan)](Random& random) {
    return single_layer(op, types[random.below(types.size())], random);
  };
  return std::make_unique<EvolvingSource>(op, bank, std::move(mutators), plan, /*steers=*/false,
                                          /*gradients=*/false);
}

std::unique_ptr<Source> make_mutant_source(const Instance& instance, InputCache& cache, const DiffPlan& plan,
                                           bool gradients) {
  const Network network = plain_network(cache.read_onnx(instance.onnx_path));
  std::vector<Tensor> inputs;
  inputs.reserve(network.inputs.size());
  for (const Port& port : network.inputs) inputs.push_back({port.name, port.type, port.shape, {}});
  const auto bank = [net = read_net(*network.file.bytes, std::move(inputs), instance.onnx)](Random& random) {
    Net seed = net;
    for (Tensor& input : seed.inputs) input = random_input(input.name, input.type, input.shape, random);
    return seed;
  };
  return std::make_unique<EvolvingSource>(instance.onnx, bank, model_mutators(), plan, /*steers=*/true,
                                          gradients);
}

}  // namespace harrow::diff
