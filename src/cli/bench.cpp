#include <cmath>

#include "campaign/rank_resources.h"
#include "cli/arguments.h"
#include "cluster/solo.h"
#include "engine/benchmark.h"
#include "engine/ort/ort_samples.h"
#include "options/resolve.h"
#include "problem/input_cache.h"
#include "stepper/benchmark.h"
#include "stepper/kernel/network.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/json.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

constexpr double kGiga = 1e9;
/// An engine that is further than this from ONNX Runtime computes something else, and its speed means
/// nothing.
constexpr double kLargestError = 1e-3;

nlohmann::json measure(const std::shared_ptr<const Model>& model, const Graph& graph,
                       const Hardware& hardware, const std::string& requested, double seconds) {
  const int threads = hardware.pool.size();
  const OrtSamples reference(*model);
  nlohmann::json report = {{"threads", threads},
                           {"auto", choose_engine("auto", *model, hardware).name},
                           {"multiply_adds", graph.multiply_adds()},
                           {"peak_gflops", measure_peak(hardware.pool, seconds) / kGiga}};
  for (const std::string name : {"simd", "torch"}) {
    const Hardware own{
        .pool = hardware.pool, .gpu = name == "torch" ? hardware.gpu : -1, .layout = hardware.layout};
    if (requested != "auto" && requested != name) continue;
    if (const std::string obstacle = engine_obstacle(name, *model, own);
        requested == "auto" && !obstacle.empty()) {
      console::note(fmt::format("not measuring {}: {}", name, obstacle));
      continue;
    }
    const std::unique_ptr<Engine> engine = make_engine(choose_engine(name, *model, own).name, graph, own);
    const double error = reference.error_of(*engine);
    if (error > kLargestError) {
      throw MachineError(fmt::format("{}: {} is off by {:.2g} from ONNX Runtime; please report this",
                                     model->name(), name, error));
    }
    // On a GPU, single passes would time little but the copies, and with anchors they would all be exact.
    const PaceRequest request{.threads = threads, .device_bytes = hardware.gpu_bytes};
    const Pace pace = pace_for(*engine, request);
    const Speed speed = pace.in_flight > 1 || pace.has_coarse_steps
                            ? measure_chunks(*engine, request, seconds)
                            : measure_speed(*engine, threads, seconds);
    report["engines"][name] = {{"evaluations_per_second", speed.evaluations_per_second},
                               {"gflops", 4 * graph.multiply_adds() * speed.evaluations_per_second / kGiga},
                               {"batch", speed.batch},
                               {"device", own.gpu < 0 ? "cpu" : "cuda"},
                               {"relative_error", error}};
  }
  if (!report.contains("engines"))
    throw MachineError(model->name() + ": no engine with gradients can run it here");
  return report;
}

void print_rates(const nlohmann::json& report) {
  fmt::print("{:<8}{:<8}{:>15}{:>10}{:>8}{:>16}\n", "engine", "device", "evaluations/s", "GFLOP/s", "batch",
             "relative error");
  for (const auto& [name, engine] : report["engines"].items()) {
    fmt::print("{:<8}{:<8}{:>15}{:>10.1f}{:>8}{:>16.1e}\n", name, engine["device"].get<std::string>(),
               abbreviate(engine["evaluations_per_second"]), engine["gflops"].get<double>(),
               engine["batch"].get<int>(), engine["relative_error"].get<double>());
  }
  fmt::print("\nThe CPU's peak on {} is {:.1f} GFLOP/s. `auto` picks {}.\n",
             count_of(report["threads"], "thread"), report["peak_gflops"].get<double>(),
             report["auto"].get<std::string>());
}

}  // namespace

int bench_command(const Words& words) {
  const Syntax syntax{"bench",
                      {"MODEL [options]"},
                      "Measures a forward pass plus input gradient in each engine that has gradients, at its "
                      "best batch size,\n"
                      "after checking its outputs against ONNX Runtime's.",
                      "harrow bench model.onnx --threads 1",
                      1,
                      1,
                      {{"json", "", "print one JSON object"},
                       {"time", "SECONDS", "time for each batch size (default 0.3)"},
                       {"engine", "auto|simd|torch", "measure only this one"}}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  Options options;
  arguments->apply_to(options);
  if (options.engine == "ort") reject("--engine", "ort has no gradients to measure; choose simd or torch");
  SoloCluster alone;
  const RankResources resources(alone, resolve(options).resources, {},
                                /*is_repeatable=*/false);  // with the kernels of a timed run
  const std::shared_ptr<const Model> model = InputCache().read_model(arguments->operands[0]);
  const std::optional<Graph>& graph = model->graph;
  if (!graph) reject(model->name(), "no engine with gradients can run this model: {}", model->obstacle);

  Hardware hardware = resources.hardware();
  hardware.fits_chunk_kernel = kernel::fits;
  const nlohmann::json report = measure(model, *graph, hardware, options.engine, options.time.value_or(0.3));
  if (arguments->flag("json", "false") == "true") {
    fmt::print("{}", json_text(report));
  } else {
    print_rates(report);
  }
  return kExitFinished;
}

}  // namespace harrow::cli
