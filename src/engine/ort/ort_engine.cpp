#include "engine/ort/ort_engine.h"

#include <algorithm>

#include "engine/ort/replayer.h"
#include "support/error.h"

namespace harrow {
namespace {

class OrtEngine : public Engine {
 public:
  OrtEngine(Dimensions dimensions, std::unique_ptr<Replayer> replayer, std::string file, ThreadPool& pool)
      : Engine(dimensions), replayer_(std::move(replayer)), file_(std::move(file)), pool_(pool) {}

  [[nodiscard]] std::string_view name() const override { return "ort"; }
  [[nodiscard]] bool has_gradients() const override { return false; }
  [[nodiscard]] int natural_batch(int threads) const override { return 8 * threads; }

  [[nodiscard]] double work(int lanes) const override {
    constexpr double kCallOverhead = 1e6;
    return lanes * (dimensions().flops + kCallOverhead);
  }

  void evaluate(const Pass& pass) override {
    const auto inputs = static_cast<size_t>(dimensions().inputs);
    const auto outputs = static_cast<size_t>(dimensions().outputs);
    pool_.for_each(pass.lanes, [&](size_t lane, int /*thread*/) {
      const std::span<const float> given = pass.inputs.subspan(lane * inputs, inputs);
      const std::vector<double> point(given.begin(), given.end());
      const std::vector<double> results = flatten(replayer_->run(replayer_->shape_inputs(point)));
      if (results.size() != outputs) reject(file_, "the number of outputs depends on the input");
      for (size_t i = 0; i < outputs; ++i) pass.outputs[lane * outputs + i] = static_cast<float>(results[i]);
    });
    std::ranges::fill(pass.gradients, 0.0F);
  }

 private:
  std::unique_ptr<Replayer> replayer_;
  std::string file_;
  ThreadPool& pool_;
};

}  // namespace

std::unique_ptr<Engine> make_ort_engine(const std::shared_ptr<const Model>& model, ThreadPool& pool) {
  auto replayer = std::make_unique<Replayer>(*model);
  Dimensions dimensions;
  if (model->graph) {
    dimensions = dimensions_of(*model->graph);
    dimensions.neurons = 0;
  } else {
    // Without a graph, one run tells the size of the outputs, and the file's size hints at the cost.
    constexpr double kFlopsPerByte = 50;
    const std::vector<double> zeros(model->input_count(), 0);
    dimensions = {model->input_count(),
                  static_cast<int>(flatten(replayer->run(replayer->shape_inputs(zeros))).size()), 0,
                  kFlopsPerByte * static_cast<double>(model->bytes.size())};
  }
  return std::make_unique<OrtEngine>(dimensions, std::move(replayer), model->path.string(), pool);
}

}  // namespace harrow
