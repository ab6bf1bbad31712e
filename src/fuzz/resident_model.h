#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "problem/ensemble.h"
#include "search/model_search.h"
#include "stepper/kernel/kernel_stepper.h"

namespace harrow {

struct RowGroup;

/// The rows that a rank searches on one model in one binding. The model is loaded only while there are any,
/// and memory allows.
class ResidentModel {
 public:
  /// The arguments must outlive it.
  ResidentModel(RowGroup& group, const InputCache& cache, SearchContext& context)
      : group_(group), cache_(cache), context_(context) {}

  [[nodiscard]] RowGroup& group() const { return group_; }
  [[nodiscard]] std::span<Row* const> rows() const { return rows_; }
  [[nodiscard]] std::vector<const Query*> open_queries() const;
  /// Null unless it is loaded.
  [[nodiscard]] ModelSearch* search() const { return search_.get(); }
  [[nodiscard]] bool was_ever_loaded() const { return inputs_ > 0; }

  /// `row` is open. If it needs the model loaded in another way, that is unloaded. On a model that is loaded,
  /// the row is *arriving* until take_arrivals(), while the pool's helpers admit it.
  void add(Row& row);
  /// Waits for the arriving rows, and begins their search.
  void take_arrivals();

  /// Takes in the arrivals and verdicts that are due. Returns whether there were any.
  bool take_due();
  /// Whether it has nothing to search before some of those have come; and a wait for the next.
  [[nodiscard]] bool is_waiting() const;
  void wait();
  /// Whether its chunks leave the host's threads free for other work.
  [[nodiscard]] bool keeps_device_busy() const {
    return search_ && search_->runs_on_device() && search_->has_work();
  }

  /// Forgets the rows that are no longer open.
  void drop_closed_rows();

  /// Begins to search the open rows, of which there must be one. Throws InputError if the model is at fault.
  void load(std::unique_ptr<Ensemble> ensemble);
  void unload();
  /// Closes all its rows with this fault of the model.
  void fail(const InputError& fault);

  /// An estimate of what it takes while loaded.
  [[nodiscard]] double memory() const;
  /// What it takes beside that of the room that all models share.
  [[nodiscard]] double scratch_memory() const;
  /// What a model of this size takes without its lanes.
  static double memory_for(double file_bytes);
  /// How many episodes it runs at once; 0 unless it is loaded.
  [[nodiscard]] int lanes() const {
    return search_ ? search_->pace().lanes * search_->pace().batches * search_->pace().rotation : 0;
  }
  /// The same for the device's memory; 0 on the CPU.
  [[nodiscard]] double device_memory() const;
  /// From its next loading on, it runs on the CPU.
  void keep_off_device() { off_device_ = true; }
  [[nodiscard]] bool is_kept_off_device() const { return off_device_; }

  /// The work that takes as long as loading it and starting its search.
  [[nodiscard]] double loading_work() const { return loading_work_for(file_bytes_); }
  static double loading_work_for(double file_bytes) { return 2e8 + 2e3 * file_bytes; }

  /// The work that it has had, for each unit of its rows' priorities.
  [[nodiscard]] double served() const { return served_; }
  void set_served(double served) { served_ = served; }
  void charge(double work);

 private:
  struct Arrival {
    Arrival(Row& own, ThreadPool& pool, std::function<Admission()> work)
        : row(own), admission(pool, std::move(work)) {}

    Row& row;
    Task<Admission> admission;
  };

  void expect(Row& row);
  void bind(Arrival& arrival);
  void release();
  void verify_late();
  void note_masking(std::string masking, const Model& model);
  [[nodiscard]] SampleCheck sample_check_for(const Row& row) const;
  Coverage& coverage_for(const Criterion& criterion, const Dimensions& dimensions);

  RowGroup& group_;
  const InputCache& cache_;
  SearchContext& context_;
  std::vector<Row*> rows_;
  double served_ = 0;
  bool off_device_ = false;
  bool owes_verification_ = false;
  std::string too_slow_;  // the message, so that later rows need not wait for it

  // Known once it has been loaded.
  int inputs_ = 0;
  double file_bytes_ = 0;
  std::string masking_;    // see masking_of()
  Coverage own_coverage_;  // for a binding that has other neurons than the group's first

  std::unique_ptr<Ensemble> ensemble_;
  std::optional<kernel::Binding> kernel_;
  std::unique_ptr<ModelSearch> search_;
  std::list<Arrival> arrivals_;
  std::int64_t arrivals_turn_ = 0;  // see SearchContext::is_due()
};

/// The rows that name the same model files. They share seeds and coverage, also across ranks.
struct RowGroup {
  /// See Instance::onnx_path.
  std::filesystem::path path;
  ModelFiles files;
  int first_row = 0;
  /// The sum of the parts of them that the rank has been given.
  double given_rows = 0;
  /// A guess at what it costs, before it is loaded.
  double file_bytes = 0;
  /// What its chunks have taken on this rank, and the evaluations that they have given.
  double work = 0, evaluations = 0, last_chunk = 0;
  void note_chunk(double its_evaluations) { evaluations += last_chunk = its_evaluations; }
  /// The work of one evaluation, or a guess before there has been any.
  [[nodiscard]] double cost() const {
    return evaluations > 0 ? work / evaluations : std::max(dimensions.flops, file_bytes);
  }
  /// Those of the first binding that was loaded.
  Dimensions dimensions;
  Coverage coverage;
  /// The engine that has agreed with ONNX Runtime on one of its bindings; empty if none has.
  std::string verified_engine;
  /// All that other ranks have told of it.
  Lessons lessons;
  /// By binding_of(), and under `--grid` by runs_past_one(). Mostly there is one.
  std::map<std::string, ResidentModel> bindings;
};

}  // namespace harrow
