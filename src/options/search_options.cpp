#include "coverage/criterion.h"
#include "options/conditions.h"
#include "options/option_groups.h"
#include "options/option_kinds.h"

namespace harrow::option_groups {

using namespace conditions;
using namespace option_kinds;
using namespace option_values;

Group results() {
  return {
      "Results",
      {},
      0,
      {Option{{"out", "path", "DIR", "the run's folder (default: a new one under runs/)"},
              [](Options& options, std::string_view text) { options.out = text; }}
           .taken_by({"diff"}),
       Option{{"resume", "switch", "", "carry on the run in --out, or start it if there is none"},
              [](Options& options, std::string_view text) { options.resume = truth(text); }}
           .taken_by({"diff"}),
       toggle("fail-on-violation", "exit with status 1 unless every row survives its search",
              &Options::fail_on_violation)
           .taken_by({"diff"})
           .with(Option::kIncidental),
       // A conflict and not a need, since a sweep must never drop a gate.
       option("fail-below", "A", "exit with status 1 if robust accuracy is below A, such as 0.9 or 90%",
              &Options::fail_below, share_number)
           .with(Option::kIncidental)
           .not_with(kNoData),
       or_auto(paths("expected", "FILE", "a CSV file of MODEL,SPEC,VERDICT to compare with; may repeat",
                     &Options::expected))
           .needing({kSpecs.text, kSpecs.holds, "for data, use `harrow compare`"}),
       or_auto(paths("defended", "MODEL", "this model has a defence, so its findings rank first; may repeat",
                     &Options::defended))
           .with(Option::kRanks),
       toggle("quiet", "show no progress", &Options::quiet)
           .taken_by({"diff", "minimize", "diagnose"})
           .with(Option::kIncidental)}};
}

Group budgets() {
  return {
      "Budgets",
      {},
      0,
      {option("time", "SECONDS",
              "budget with loading and earlier attempts (default 60; on data, until settled)", &Options::time,
              positive_number)
           .taken_by({"diff"})
           .with(Option::kBudget),
       option("evaluations", "N", "budget in evaluations instead; with --seed the run repeats exactly",
              &Options::evaluations, whole_number(kHugeCount))
           .taken_by({"diff"})
           .with(Option::kBudget),
       option("spec-evaluations", "N", "a spec retires after N evaluations; with several radii, N at each",
              &Options::spec_evaluations, whole_number(kHugeCount))
           .with(Option::kBudget),
       toggle("list-timeouts", "a row retires once its share of the time is its list's timeout",
              &Options::list_timeouts)
           .with(Option::kBudget)
           .needing({kSpecs.text, kSpecs.holds, "use --spec-evaluations N"}),
       option("per-spec", "N", "a spec retires after N distinct violations (default 1)", &Options::per_spec,
              whole_number(kHugeCount))
           .not_with(kCurve),
       toggle("keep-going", "retire no broken spec; store --per-spec violations, and the worst",
              &Options::keep_going)
           .not_with(kCurve)}};
}

Group search() {
  return {
      "Search",
      {},
      0,
      {option("seed", "N", "seed of the random numbers (default: random, and recorded)", &Options::seed,
              seed_number)
           .taken_by({"diff", "verify"}),
       choice("strategy", {"adaptive", "paper", "critical", "deephunter", "tensorfuzz"},
              "how to search (default adaptive)", &Options::strategy),
       choice("scaling", {"anisotropic", "isotropic", "fixed"},
              "how mutations are sized (default anisotropic)", &Options::scaling)
           .needing(kPaper),
       option("scale", "S", "the scale factor (default 0.1; 0.01 if fixed)", &Options::scale, positive_number)
           .needing(kPaper),
       or_auto(path("start-from", "DIR",
                    "try the counterexamples of this run first; its model may be another",
                    &Options::start_from)),
       option("batch", "N", "lanes for each model on each rank (default: to suit the model)", &Options::batch,
              whole_number(1 << 20)),
       option("corpus", "N", "most seeds kept for each spec (default 256)", &Options::corpus,
              whole_number(1 << 20)),
       or_auto(names("without", "NAME,...", "switch these techniques of the search off", &Options::without))
           .needing(kAdaptive, kNamesAdaptiveTechnique)
           .needing(kGradients, kNamesAdaptiveTechnique)}};
}

Group coverage() {
  std::vector<std::string> criteria = {"auto"};
  criteria.insert(criteria.end(), CriterionChoice::kNames.begin(), CriterionChoice::kNames.end());
  return {"Coverage",
          {},
          0,
          {choice("coverage", criteria, "the criterion (default: the strategy's own)", &Options::coverage)
               .taken_by({"coverage"}),
           or_auto(path("profile", "FILE", "from `harrow profile`; without it, a search makes its own",
                        &Options::profile))
               .taken_by({"coverage"})
               .needing(kProfiled),
           option("threshold", "T", "of firing, nc, critical or tensorfuzz (default 0.1, 0.75, 0.1, 1)",
                  &Options::threshold, number_from(0, 1e9))
               .taken_by({"coverage"})
               .needing(kThresholded),
           option("k", "K", "sections of kmnc, or top neurons of tknc (default 1000, 10)", &Options::k,
                  whole_number(1 << 20))
               .taken_by({"coverage"})
               .needing(kSectioned),
           option("frequency", "P", "a neuron is critical if active on more than this share (default 0.75)",
                  &Options::frequency, number_from(0, 1))
               .needing(kOwnCriticalProfile),
           option("novelty", "E", "the energy that a spec's novel seeds share (default 0.1)",
                  &Options::novelty, number_from(0, 1e6))
               .needing(kNovelSeeds)
               .needing(kGradients)}};
}

Group machine() {
  return {"Machine",
          {},
          0,
          {option("threads", "N", "threads for each rank (default: its share of the cores)",
                  &Options::threads, whole_number(4096))
               .taken_by({"profile", "coverage", "verify", "minimize", "diagnose", "bench", "doctor"}),
           choice("device", {"auto", "cpu", "cuda"}, "where models run (default: a GPU where that is faster)",
                  &Options::device)
               .taken_by({"diff", "profile", "coverage", "inspect", "verify", "minimize", "diagnose", "bench",
                          "doctor"})
               .not_with(kCpuEngine, kIsCuda),
           choice("engine", {"auto", "simd", "torch", "ort"},
                  "what runs the model (default: the fastest that can)", &Options::engine)
               .taken_by({"profile", "coverage", "inspect", "verify", "minimize", "diagnose"}),
           choice("innermost", {"auto", "lanes", "channels"},
                  "the simd engine's layout, where it fits (default: the one that should be faster)",
                  &Options::innermost)
               .taken_by({"profile", "coverage", "inspect", "verify", "minimize", "diagnose", "bench"})
               .needing(kSimdEngine),
           choice("stepper", {"auto", "kernel", "tensor"},
                  "kernel runs the chunk kernel on a CPU too, and tensor never", &Options::stepper)
               .needing(kGradients, kIsKernel)
               .needing(kKernelWork, kIsKernel),
           choice("pace", {"auto", "gpu"}, "gpu gives a CPU the batches and chunks of a GPU", &Options::pace)
               .needing(kGradients),
           toggle("cuda-graphs", "replay chunks as CUDA graphs (default: on)", &Options::cuda_graphs)
               .needing(kGpu),
           choice("collectives", {"auto", "mpi"},
                  "what carries seeds and coverage between GPUs (default: NCCL where it works)",
                  &Options::collectives)
               .taken_by({"doctor"})
               .needing(kGpu),
           option("model-memory", "MIB", "memory for loaded models on each rank (default 4096)",
                  &Options::model_memory, whole_number(1 << 30)),
           option("spec-memory", "MIB", "memory for open specs on each rank (default 2048)",
                  &Options::spec_memory, whole_number(1 << 30)),
           option("checkpoint-interval", "SECONDS", "time between checkpoints (default 30)",
                  &Options::checkpoint_interval, positive_number)
               .taken_by({"diff"})
               .with(Option::kIncidental),
           option("rank-timeout", "SECONDS", "end the job if a rank is silent this long (default 120)",
                  &Options::rank_timeout, positive_number)
               .taken_by({"diff"})
               .with(Option::kIncidental)}};
}

}  // namespace harrow::option_groups
