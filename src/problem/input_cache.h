#pragma once

#include <filesystem>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "data/sentences.h"
#include "model/model.h"
#include "plan/plan.h"
#include "problem/data_source.h"
#include "problem/query.h"
#include "records/contents.h"
#include "spec/instances.h"

namespace harrow {

/// Reads the models, specs and samples of one run, and remembers each file's hash. Thread-safe. Its methods
/// throw InputError, also for a file that is not what it was when first read.
class InputCache {
 public:
  /// Models get the wiring of `plan`, and queries its targets. `known` has the hashes that some files must
  /// have, by path.
  explicit InputCache(const Plan& plan = {}, Hashes known = {});
  InputCache(const InputCache&) = delete;
  InputCache& operator=(const InputCache&) = delete;
  ~InputCache() = default;

  /// Adds to `known`, unless that has the path.
  void expect(const std::filesystem::path& path, const std::string& hash);

  /// A model as `spec` uses it; see bind_model(). And one on its own.
  std::shared_ptr<const Model> read_model(const ModelFiles& files, const Spec& spec,
                                          const Model* like = nullptr);
  std::shared_ptr<const Model> read_model(const std::filesystem::path& path);
  OnnxFile read_onnx(const std::filesystem::path& path);
  /// For a model that read_model() gave.
  std::shared_ptr<const Replayer> replayer_of(std::shared_ptr<const Model> model) const;

  /// Loads the model that data is listed for, and keeps it for all who use its file in the same way.
  std::shared_ptr<const Replayer> load_reference(Network network);
  /// The one for `spec`, which has one plain network, and of which only the binding counts.
  std::shared_ptr<const Replayer> reference_model(const std::filesystem::path& path, const Spec& spec);

  /// A spec that is still in use is not read again.
  std::shared_ptr<const Query> read_spec(const std::filesystem::path& path);
  /// The same, or the spec that the instance's recipe makes, at `epsilon` unless that is 0.
  std::shared_ptr<const Query> query_of(const Instance& instance, double epsilon = 0);
  /// Says what the run's rows share, which spares reading that from the first.
  const DataSource& expect(const Recipe& recipe, const std::optional<TableColumns>& table = {},
                           KnownAnswer known = {});

  /// The run's one file of samples, opened when it is first asked for.
  ArrayFile& arrays(const std::filesystem::path& path);
  const CsvTable& table(const std::filesystem::path& path, DecimalMark mark);
  const Sentences& sentences(const std::filesystem::path& path, const std::string& column);
  /// Opens that file of arrays, and leaves its hash to another thread. It is known after await_hash().
  ArrayFile& begin_arrays(const std::filesystem::path& path);
  void await_hash();
  /// Among the columns of its array of samples.
  const std::vector<OneHot>& one_hot(const std::filesystem::path& path, const std::string& array);
  /// If another rank has made one.
  [[nodiscard]] const std::optional<TableSurvey>& table_survey() const { return table_survey_; }

  /// What estimate_input_size() has first said of a model's file, on this rank or on the adopted one.
  std::uint64_t model_bytes(const std::filesystem::path& path);

  /// Hands what it has learnt of the files of `rows` to the cache of another rank. That one then takes the
  /// file of samples on trust if its size and time are the same, and must not be in use meanwhile.
  void pack(Packer& packer, std::span<const Instance> rows);
  void adopt(Unpacker& unpacker, std::span<const Instance> rows);

  /// Of a file that has been read, and of its external weights and its tokenizer.
  [[nodiscard]] Hashes hashes_of(const std::filesystem::path& path) const;

  /// With the tokenizer, if the run is on texts. That is started by the first call.
  const Wiring& wiring();
  /// Before any such call.
  void move_tokenizer(const std::filesystem::path& path) { tokenizer_ = path; }

  /// A whole file; and the hash of one that is read in another way.
  std::string read(const std::filesystem::path& path);
  void note(const std::filesystem::path& path, const std::string& hash);

 private:
  ArrayFile& open_arrays(const std::filesystem::path& path, const ArrayIndex& index);
  /// Null unless it is the one that is kept.
  [[nodiscard]] std::shared_ptr<const Replayer> kept_model(const std::filesystem::path& path,
                                                           const Spec& spec);
  [[nodiscard]] std::shared_ptr<const Replayer> kept() const;

  Wiring given_wiring_;
  std::filesystem::path tokenizer_;
  Once<Wiring> wiring_;
  Targeting targeting_;
  double run_seconds_;
  mutable std::mutex mutex_;
  Hashes hashes_;
  std::map<std::string, std::set<std::string>> companions_;  // by model
  std::map<std::string, std::weak_ptr<const Query>> specs_;
  std::map<std::string, std::uint64_t> model_bytes_;
  std::shared_ptr<const Replayer> kept_;
  Once<std::unique_ptr<ArrayFile>> arrays_;
  Once<CsvTable> table_;
  Once<Sentences> sentences_;
  Once<std::vector<OneHot>> one_hot_;
  std::optional<TableSurvey> table_survey_;
  Once<std::unique_ptr<const DataSource>> data_;
  std::future<void> hashing_;  // last, as its thread uses the others
};

}  // namespace harrow
