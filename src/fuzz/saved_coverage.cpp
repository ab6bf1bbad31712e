#include "fuzz/saved_coverage.h"

#include <fmt/format.h>

#include "support/hash.h"

namespace harrow {

SavedCoverage::SavedCoverage(const CriterionChoice& choice, const Profiles& profiles, int rank)
    : prefix_("coverage/") {
  if (choice == CriterionChoice::named("firing")) return;  // the key of the first format version
  Profiles nameless = profiles;
  for (Profile& profile : nameless.models) profile.model.clear();
  prefix_ +=
      fmt::format("{}/{}/{}/{}/{}/", choice.name(), choice.threshold, choice.k, content_hash(nameless.text()),
                  choice.kind == Criterion::Kind::kTensorFuzz ? rank : 0);
}

void SavedCoverage::save(const RowGroup& group, Snapshots& snapshots) const {
  const CoverageMap& map = group.coverage.map;
  const Signatures& signatures = group.coverage.signatures;
  std::vector<Tensor> tensors;
  if (map.covered() > 0) {
    const std::span<const std::byte> cells = std::as_bytes(map.cells());
    tensors = {{"cells", ElementType::kUint8, {std::ssize(cells)}, {cells.begin(), cells.end()}}};
  } else if (signatures.added() > 0) {
    const std::vector<double> kept(signatures.kept().begin(), signatures.kept().end());
    const auto width = static_cast<std::int64_t>(signatures.width());
    tensors = {
        make_tensor("signatures", ElementType::kFloat32, {std::ssize(kept) / width, width}, kept),
        make_tensor("added", ElementType::kInt64, {1}, std::vector{static_cast<double>(signatures.added())})};
  }
  if (!tensors.empty()) snapshots[prefix_ + std::to_string(group.first_row)].tensors = std::move(tensors);
}

void SavedCoverage::restore(RowGroup& group, const SavedSnapshots& snapshots) const {
  auto found = snapshots.find(prefix_ + std::to_string(group.first_row));
  if (found == snapshots.end()) found = snapshots.find(prefix_ + group.path.string());  // before format 3
  if (found == snapshots.end()) return;
  const std::vector<Tensor> tensors = found->second();
  if (tensors.size() == 1) {
    group.coverage.map = CoverageMap(tensors[0].bytes.size());
    group.coverage.map.merge(
        {reinterpret_cast<const std::uint8_t*>(tensors[0].bytes.data()), tensors[0].bytes.size()});
  } else if (tensors.size() == 2) {
    const std::vector<double> kept = tensors[0].values();
    group.coverage.signatures = Signatures(tensors[0].shape.at(1));
    group.coverage.signatures.restore({kept.begin(), kept.end()},
                                      static_cast<std::int64_t>(tensors[1].values().at(0)));
  }
}

}  // namespace harrow
