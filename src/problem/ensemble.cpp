#include "problem/ensemble.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/forest_engine.h"
#include "engine/ort/ort_engine.h"
#include "engine/text_engine.h"
#include "model/neurons.h"
#include "model/rewrite.h"
#include "model/wrapping.h"
#include "problem/binding.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/random.h"

namespace harrow {
namespace {

std::vector<float> sample_position(const Model& model, size_t index) {
  Random random(index);
  std::vector<float> position(model.input_count());
  std::ranges::generate(position, [&] { return random.uniform(); });
  return position;
}

/// Several boxes are on offer, since the model may fail in all of one.
OrtSamples samples_in(std::span<const Box* const> boxes, const std::shared_ptr<const Replayer>& replayer) {
  const Model& model = replayer->model();
  constexpr size_t kMostBoxes = 8;
  const size_t count = std::min(boxes.size(), kMostBoxes);
  return {replayer, count * OrtSamples::kPoints, [&](size_t index) {
            return exact_point_in(*boxes[index % count * boxes.size() / count], sample_position(model, index),
                                  model.input_types);
          }};
}

/// Whether float32 is too coarse for some input that the model takes in float64.
bool needs_float64(const Model& model, const Box& box) {
  constexpr double kFewestSteps = 0x1p-17;  // 64 to 128 values of float32
  if (std::ranges::count(model.input_types, ElementType::kFloat64) == 0) return false;
  return std::ranges::any_of(box.exact(), [&](const Bound& range) {
    return model.input_types[range.input] == ElementType::kFloat64 && range.low < range.high &&
           range.high - range.low < kFewestSteps * std::abs(range.low);
  });
}

}  // namespace

std::vector<ModelFiles> member_files(const ModelFiles& files, const Plan& plan) {
  std::vector<ModelFiles> members = {files};
  for (const std::filesystem::path& path : plan.property.ensemble)
    members.push_back({{"", identify_input(path)}});
  return members;
}

Ensemble::Ensemble(InputCache& cache, const ModelFiles& files, const std::vector<const Query*>& queries,
                   const Plan& plan, const Hardware& hardware)
    : requested_(plan.resources.engine),
      hardware_(hardware),
      only_orders_(std::ranges::all_of(queries, &Query::only_orders)) {
  const Spec& first = queries.at(0)->spec();
  std::vector<const Box*> boxes;
  boxes.reserve(queries.size());
  for (const Query* query : queries) boxes.push_back(query->hull().get());
  std::optional<std::int64_t> lanes = plan.strategy.lanes;
  if (!lanes && plan.strategy.kind == StrategyRule::Kind::kPaper) lanes = std::ssize(queries);
  for (const ModelFiles& member : member_files(files, plan)) {
    const auto replayer =
        cache.replayer_of(cache.read_model(member, first, members_.empty() ? nullptr : &model()));
    const std::optional<Origin>& origin = queries[0]->origin();
    if (replayer->model().networks[0].text) {
      add_for_texts(replayer, queries);
    } else if (origin && origin->outputs && OrtSamples::one_is_enough(replayer->model())) {
      add({replayer, origin->point(), *origin->outputs}, boxes, lanes);
    } else {
      add(samples_in(boxes, replayer), boxes, lanes);
    }
  }
  remarks_ = remarks_on(first, model(), outputs());
  notices_.insert(notices_.begin(), remarks_.begin(), remarks_.end());
}

Ensemble::Ensemble(std::shared_ptr<const Model> model, const Box& box, std::string engine,
                   const Hardware& hardware)
    : requested_(std::move(engine)), hardware_(hardware) {
  add(samples_in(std::array{&box}, std::make_shared<const Replayer>(std::move(model))), std::array{&box});
}

void Ensemble::add_for_texts(const std::shared_ptr<const Replayer>& replayer,
                             const std::vector<const Query*>& queries) {
  std::vector<std::vector<double>> texts;
  texts.reserve(queries.size());
  for (const Query* query : queries) texts.push_back(query->origin().value().sample);
  std::ranges::sort(texts, std::greater(),
                    [](const std::vector<double>& text) { return std::ranges::count(text, 0); });
  Member member{
      {replayer, std::min(texts.size(), OrtSamples::kPoints), [&](size_t index) { return texts[index]; }},
      {"ort", "it reads text"}};
  member.engine =
      std::make_unique<TextEngine>(member.model(), member.samples, texts[0], requested_, hardware_);
  oracle_.add(replayer);
  members_.push_back(std::move(member));
}

void Ensemble::add(OrtSamples samples, std::span<const Box* const> boxes, std::optional<std::int64_t> lanes) {
  const std::shared_ptr<const Replayer> replayer = samples.replayer();
  const Model& model = replayer->model();
  Member member{std::move(samples), choose_engine(requested_, model, hardware_, lanes)};
  if (requested_ == "auto") {
    if (std::ranges::any_of(boxes, [&](const Box* box) { return needs_float64(model, *box); }))
      member.choice = {"ort", "an input's range is too narrow for float32, so the search has no gradients"};
    if (member.choice.name == "ort") notices_.push_back(Notice::note(model.name(), member.choice.reason));
    // With no model's name, so that like models share one line.
    if (member.choice.runs_graph() && hardware_.gpu >= 0 && hardware_.gpu_is_optional) {
      notices_.push_back(
          Notice::note(fmt::format("--device auto takes the {} for a model: {}",
                                   member.choice.name == "torch" ? "GPU" : "CPU", member.choice.reason)));
    }
  }
  build_engine(member);
  oracle_.add(replayer);
  members_.push_back(std::move(member));
}

void Ensemble::build_engine(Member& member) const {
  const Model& model = member.model();
  const bool lowered = member.choice.runs_graph();
  const std::optional<Graph> logits =
      only_orders_ && lowered ? without_final_softmax(*model.graph) : std::nullopt;
  member.on_logits = logits.has_value();
  if (lowered) {
    member.engine = make_engine(member.choice.name, logits ? *logits : *model.graph, hardware_);
  } else if (member.choice.name == ForestEngine::kName) {
    member.engine = std::make_unique<ForestEngine>(model, member.samples, hardware_.pool);
  } else {
    member.engine = std::make_unique<OrtEngine>(model, member.samples, hardware_.pool);
  }
}

Graph Ensemble::Member::graph() const {
  return on_logits ? without_final_softmax(model().graph.value()).value() : model().graph.value();
}

void Ensemble::verify() {
  for (Member& member : members_) verify_engine(member);
  for (const Member& member : members_) {
    if (members_.size() > 1 && !member.engine->has_gradients())
      reject(member.model().name(), "--ensemble needs gradients, and this model has none ({})",
             member.choice.reason);
    const int outputs = member.engine->dimensions().outputs;
    if (outputs != engine().dimensions().outputs || member.model().input_types != model().input_types) {
      reject(member.model().name(),
             "in --ensemble it must have the inputs and the {} outputs of {}, and it has {} outputs",
             engine().dimensions().outputs, model().name(), outputs);
    }
  }
}

void Ensemble::verify_engine(Member& member) {
  if (auto* of_texts = dynamic_cast<TextEngine*>(member.engine.get())) {
    if (const std::string obstacle = of_texts->prepare(); !obstacle.empty())
      notices_.push_back(Notice::note(member.model().name(), obstacle + ", so the search has no gradients"));
  }
  const bool automatic = requested_ == "auto";
  while (member.choice.name != "ort") {
    const double error = member.error = member.samples.error_of(*member.engine, member.on_logits);
    if (error <= largest_error(member.model())) return;
    const std::string cause =
        fmt::format("the {} engine is off by {:.2g} from ONNX Runtime", member.choice.name, error);
    if (automatic) {
      const bool torch =
          member.choice.name == "simd" && engine_obstacle("torch", member.model(), hardware_).empty();
      member.choice = {torch ? "torch" : "ort", cause};
    }
    notices_.push_back(Notice::warning(
        member.model().name(),
        fmt::format("{}; {}", cause,
                    automatic ? "falling back to " + member.choice.name : "try --engine auto")));
    if (!automatic) return;
    build_engine(member);
  }
}

void Ensemble::wrap(const Domain& domain) {
  const bool rounds = domain.on_grid() && !domain.is_sound();  // whose steps are too fine to mislead a search
  if (!engine().has_gradients() || (members_.size() == 1 && !rounds)) return;
  wrapped_ = true;
  std::vector<Graph> graphs;
  std::string name = "simd";
  for (Member& member : members_) {
    graphs.push_back(member.graph());
    if (member.choice.name != "simd") name = member.choice.name;
    member.engine.reset();
  }
  Graph whole = graphs.size() == 1 ? graphs[0] : ensemble_of(graphs);
  if (rounds) {
    std::vector<double> origins;
    std::vector<double> steps;
    for (int input = 0; input < whole.inputs(); ++input) {
      origins.push_back(domain.palette().black(input));
      steps.push_back(domain.palette().span(input) / Palette::kWhite);
    }
    whole = with_rounded_inputs(whole, origins, steps);
  }
  members_.front().engine = make_engine(name, whole, hardware_);
}

std::vector<Floats> Ensemble::suspect_positions() const {
  std::vector<Floats> positions;
  for (size_t index = 0; index < OrtSamples::kPoints && !members_.front().samples.are_finite(); ++index)
    positions.push_back(share(sample_position(model(), index)));
  return positions;
}

Criterion Ensemble::criterion(const CriterionChoice& choice, const Profiles& profiles) const {
  if (!members_.front().choice.runs_graph()) return {};
  const std::vector<int> layers = layer_widths(graph());
  const std::string name = model().name();
  const Profile* profile = choice.needs_profile() ? profiles.of(name, model().hash(), layers) : nullptr;
  if (choice.needs_profile() && profile == nullptr) return {};
  try {
    return {choice, layers, profile};
  } catch (const InputError& fault) {
    reject(name, "{}", fault.what());
  }
}

bool Ensemble::needs_reload_for(const Query& query) const {
  const bool too_coarse =
      requested_ == "auto" && engine().has_gradients() && needs_float64(model(), *query.hull());
  return too_coarse || (!query.only_orders() && std::ranges::any_of(members_, &Member::on_logits));
}

void Ensemble::check_outputs_of(const Spec& spec) const {
  check_outputs(spec, model(), outputs());
  const int given = engine().dimensions().outputs;
  if (std::cmp_greater(spec.outputs, given))
    throw SpecMismatch("the engine gives too few outputs; use --engine auto");
  if (members_.size() > 1 && std::cmp_not_equal(members_.size() * spec.outputs, given))
    throw SpecMismatch("--ensemble needs a spec that declares all of the model's outputs");
}

}  // namespace harrow
