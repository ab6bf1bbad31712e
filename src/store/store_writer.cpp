#include "store/store_writer.h"

#include <algorithm>
#include <cerrno>

#include "harrow/error.h"
#include "store/format.h"
#include "support/output_file.h"

namespace harrow {
namespace {

using namespace format;  // NOLINT(google-build-using-namespace): this file writes that layout

void write_manifest(Hdf5File& file, const Manifest& manifest) {
  file.write_attribute("attempt", manifest.attempt);
  file.write_attribute("ranks", manifest.ranks);
  file.write_attribute("options", manifest.options);
  file.write_attribute("seed", manifest.seed);
  file.write_attribute("build", manifest.build);
  write_table(file, "instances", kInstanceColumns, manifest.instances);
  file.write_attribute("norm", manifest.norm);
  file.write_column("epsilons/epsilon", manifest.epsilons);
  file.write_column("classes/name", manifest.classes);
}

void write_reports(Hdf5File& file, const RunTables& tables) {
  std::vector<const Report*> reports;
  reports.reserve(tables.reports.size());
  for (const auto& [key, report] : tables.reports) reports.push_back(&report);
  write_table(file, "reports", kReportColumns, reports);
  for_each_list(
      [&]<typename Entry>(const char* name, const auto& columns, std::vector<Entry> Report::* list) {
        std::vector<const Report*> reporters;
        std::vector<const Entry*> entries;
        for (const Report* report : reports) {
          reporters.insert(reporters.end(), (report->*list).size(), report);
          for (const Entry& entry : report->*list) entries.push_back(&entry);
        }
        write_table(file, name, reporter_columns<Report>(), reporters);
        write_table(file, name, columns, entries);
      });
}

/// Rank 0's hold on a file, from its layout to its publication.
class StoreDraft {
 public:
  StoreDraft(const std::filesystem::path& path, std::span<Inventory> inventories, const Chosen& chosen)
      : path_(path), unfinished_(path), tables_(chosen.tables), allotments_(inventories.size()) {
    naming_failure([&] {
      file_ = std::make_unique<Hdf5File>(unfinished_.name(), Hdf5File::Mode::kCreate);
      for (const auto [writer, number] : chosen.findings)
        findings_.push_back(&inventories[writer].findings[number]);
      for (const auto [writer, number] : chosen.snapshots)
        snapshots_.push_back(&inventories[writer].snapshots[number - inventories[writer].findings.size()]);
      for (size_t group = 0; group < kGroups.size(); ++group) {
        const std::vector<StackPlace> places = lay_out_stacks(
            *file_, group, inventories, group == kState ? chosen.snapshots : chosen.findings, allotments_);
        for (size_t i = 0; i < places.size(); ++i)
          (group == kState ? snapshots_[i]->place() : findings_[i]->place(group)) =
              std::tie(places[i].stack, places[i].index);
      }
    });
    for (Allotment& allotment : allotments_) allotment.file = unfinished_.name().filename();
  }

  [[nodiscard]] std::vector<Allotment>& allotments() { return allotments_; }

  void write_tables() {
    naming_failure([&] {
      Hdf5File& file = *file_;
      file.write_attribute<std::string>("format", kName);
      file.write_attribute("format_version", kVersion);
      // A file with a manifest has every table of a run, even an empty one, so that readers need not check.
      const bool whole = tables_.manifest.has_value();
      if (whole) write_manifest(file, tables_.run());
      if (whole || !tables_.hashes.empty()) {
        std::vector<HashRecord> records;
        records.reserve(tables_.hashes.size());
        for (const auto& [path, hash] : tables_.hashes) records.push_back({path, hash});
        write_table(file, "files", kHashColumns, records);
      }
      if (whole || !findings_.empty()) write_table(file, "findings", kFindingColumns, findings_);
      if (whole || !tables_.reports.empty()) write_reports(file, tables_);
      if (!snapshots_.empty()) write_table(file, "snapshots", kSnapshotColumns, snapshots_);
      file.flush();
      file_.reset();
    });
  }

  void publish() { unfinished_.publish(); }

 private:
  void naming_failure(const std::function<void()>& step) const {
    errno = 0;
    try {
      step();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception&) {
      fail_to_write(path_, errno == 0 ? EIO : errno);  // HDF5 leaves the cause there
    }
  }

  std::filesystem::path path_;
  UnfinishedFile unfinished_;
  const RunTables& tables_;
  std::unique_ptr<Hdf5File> file_;
  std::vector<Allotment> allotments_;
  std::vector<FindingRecord*> findings_;
  std::vector<SnapshotRecord*> snapshots_;
};

}  // namespace

std::vector<Inventory> collect_inventories(Crew& crew, Inventory own) {
  std::vector<std::string> messages = crew.collect(crew.is_root() ? "" : message_with(own));
  std::vector<Inventory> inventories;
  inventories.push_back(std::move(own));
  crew.on_root([&] {
    for (size_t writer = 1; writer < messages.size(); ++writer)
      inventories.push_back(value_in<Inventory>(std::exchange(messages[writer], {})));
  });
  return inventories;
}

void write_together(Crew& crew, const std::filesystem::path& path, std::span<Inventory> inventories,
                    const Chosen& chosen, const LoadLists& load) {
  std::unique_ptr<StoreDraft> draft;
  std::vector<std::string> messages;
  crew.on_root([&] {
    draft = std::make_unique<StoreDraft>(path, inventories, chosen);
    messages.resize(inventories.size());
    for (size_t writer = 1; writer < messages.size(); ++writer)
      messages[writer] = message_with(draft->allotments()[writer]);
  });
  const std::string message = crew.scatter(messages);
  std::optional<PageWriter> file;
  Pieces left;
  crew.together([&] {
    const Allotment own = draft ? std::move(draft->allotments()[0]) : value_in<Allotment>(message);
    if (!draft && own.stretches.empty()) return;
    if (draft) draft->write_tables();
    file.emplace(path.parent_path() / own.file, path, draft ? std::nullopt : std::optional(own.stretches));
    fill_stacks(*file, inventories[0], own, load);
    if (draft) return;
    left = file->finish();
    file.reset();
  });
  messages = crew.collect(message_with(left));
  crew.on_root([&] {
    for (const std::string& pieces : messages) file->write(value_in<Pieces>(pieces));
    file->finish();
    file.reset();
    draft->publish();
  });
}

void write_store(const std::filesystem::path& path, Inventory inventory, const LoadLists& load) {
  Crew alone;
  const std::span all(&inventory, 1);
  const Catalog catalog = catalog_of(all);
  write_together(alone, path, all, {catalog, findings_in(catalog), latest_snapshots(all)}, load);
}

void write_store(const std::filesystem::path& path, const Contents& contents) {
  Inventory inventory{contents};
  ListMaker make;
  std::vector<StoredLists> lists;
  lists.reserve(contents.findings.size() + contents.snapshots.size());
  for (const Finding& finding : contents.findings)
    inventory.add(FindingRecord::of(finding), lists.emplace_back(lists_of(finding, make)));
  for (const auto& [key, snapshot] : contents.snapshots) {
    lists.emplace_back()[kState] = make(snapshot.tensors);
    inventory.add({key, snapshot.attempt}, 0, lists.back());
  }
  write_store(path, std::move(inventory), [&](size_t item) { return std::move(lists[item]); });
}

}  // namespace harrow
