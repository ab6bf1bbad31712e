#include "store/stock.h"

#include <algorithm>

#include "store/checkpoints.h"
#include "store/merged_files.h"
#include "store/store_union.h"
#include "store/store_writer.h"
#include "support/error.h"
#include "support/output_file.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

/// Every rank that takes a part of a file reads that file's whole table.
constexpr std::int64_t kLeastPartBytes = 4 << 20;

/// One for each rank that is to have one; none if there is no such file.
std::vector<FilePart> parts_of(const fs::path& file, int ranks) {
  if (!fs::exists(file)) return {};
  const auto count =
      std::clamp<std::int64_t>(static_cast<std::int64_t>(fs::file_size(file)) / kLeastPartBytes, 1, ranks);
  std::vector<FilePart> parts;
  parts.reserve(count);
  for (std::int64_t part = 0; part < count; ++part) parts.push_back({file, part, count});
  return parts;
}

void discard_all(std::span<const FilePart> sources) {
  for (const FilePart& source : sources) discard_file(source.file);
}

}  // namespace

void Stock::Deal::carry(Message& message) {
  for (std::vector<FilePart>* sources : {&segments, &checkpoint_segments, &store, &checkpoint}) {
    message.carry_each(*sources, [&](FilePart& source) {
      message.carry(source.file, source.part, source.parts, source.precedence);
    });
  }
  message.carry(has_segments, has_checkpoint_segments);
}

Stock::Stock(RunFolder folder, Crew& crew) : folder_(std::move(folder)), crew_(crew) {
  std::vector<std::string> deals;
  crew.on_root([&] {
    folder_.remove_unfinished();
    deals = deal();
  });
  deal_ = value_in<Deal>(crew.scatter(deals));
  Inventory own;
  crew.together([&] { own = take_inventory(); });
  inventories_ = collect_inventories(crew, std::move(own));
  crew.on_root([&] {
    catalog_ = catalog_of(inventories_);
    check_whole(catalog_, folder_.path());
    catalog_.drop_outdone();
    warn_of_new_damage(catalog_, inventories_);
  });
}

/// A manifest counts as rank 0's, so none has to travel.
std::vector<std::string> Stock::deal() const {
  const std::vector<fs::path> segments = folder_.list_segments();
  std::vector<Deal> deals(crew_.size(), {.has_segments = !segments.empty(),
                                         .has_checkpoint_segments = std::ranges::any_of(
                                             segments, RunFolder::is_checkpoint_segment)});
  for (std::int64_t precedence = 0; const fs::path& file : segments) {
    Deal& own = deals[RunFolder::writer_of(file).rank % deals.size()];
    (RunFolder::is_checkpoint_segment(file) ? own.checkpoint_segments : own.segments)
        .push_back({.file = file, .precedence = ++precedence});
  }
  for (const FilePart& part : parts_of(folder_.store(), crew_.size())) deals[part.part].store = {part};
  for (const FilePart& part : parts_of(folder_.checkpoint(), crew_.size()))
    deals[part.part].checkpoint = {part};
  std::vector<std::string> messages;
  messages.reserve(deals.size());
  for (Deal& one : deals) messages.push_back(message_with(one));
  return messages;
}

Inventory Stock::take_inventory() {
  Inventory inventory;
  for (const FilePart& source : deal_.checkpoint_segments) {
    try {
      checkpoint_tables_.absorb(StoreReader(source.file).tables());
      readable_checkpoints_.push_back(source);
    } catch (const InputError& fault) {
      warn_of_checkpoint(fault.what());
    }
  }
  inventory.tables = checkpoint_tables_;
  try {
    for (const FilePart& source : deal_.segments) holdings_.add_findings(source, inventory);
  } catch (const InputError& fault) {
    reject_segment(fault);
  }
  inventory.new_violations = std::ranges::count(inventory.findings, kViolation, &format::FindingRecord::kind);
  for (const FilePart& source : deal_.store) holdings_.add_findings(source, inventory);
  return inventory;
}

std::int64_t Stock::bytes() const {
  std::int64_t bytes = 0;
  for (const Inventory& inventory : inventories_) bytes += inventory.bytes;
  return bytes;
}

bool Stock::has_new_violations() const {
  return std::ranges::any_of(inventories_, [](const Inventory& one) { return one.new_violations > 0; });
}

void Stock::merge_checkpoints() {
  if (!deal_.has_checkpoint_segments) return;
  Holdings holdings;
  Inventory own;
  crew_.together([&] {
    for (const FilePart& source : deal_.checkpoint) holdings.add_snapshots(source, own);
    for (const FilePart& source : readable_checkpoints_) holdings.add_snapshots(source, own);
  });
  std::vector<Inventory> all = collect_inventories(crew_, std::move(own));
  write_together(crew_, folder_.checkpoint(), all, {RunTables{}, {}, latest_snapshots(all)},
                 [&](size_t item) { return holdings.load(item); });
}

Bequest Stock::hand_over(std::int64_t attempt) {
  merge_checkpoints();
  Bequest bequest;
  crew_.together([&] {
    for (const FilePart& source : deal_.segments) bequest.segments.emplace_back(source.file);
    for (const std::vector<FilePart>* sources : {&deal_.segments, &deal_.checkpoint_segments}) {
      for (const FilePart& source : *sources)
        bequest.sequence = std::max(bequest.sequence, RunFolder::writer_of(source.file).sequence);
    }
    if (!checkpoint_tables_.reports.empty()) {
      const fs::path file = folder_.segment(attempt, crew_.rank(), ++bequest.sequence);
      make_folders(file.parent_path());
      write_store(bequest.segments.emplace_back(file), Contents{checkpoint_tables_});
    }
    discard_all(deal_.checkpoint_segments);
  });
  return bequest;
}

MergedRun Stock::merge() && {
  Totals totals =
      write_merged(crew_, folder_, catalog_, inventories_, [&](size_t item) { return holdings_.load(item); });
  holdings_ = Holdings();  // a network file system keeps a file that is deleted while it is open
  merge_checkpoints();
  crew_.together([&] {
    discard_all(deal_.checkpoint_segments);
    discard_all(deal_.segments);
  });
  crew_.on_root([&] { folder_.remove_empty_segment_folders(); });
  return {std::move(catalog_), std::move(totals)};
}

}  // namespace harrow
