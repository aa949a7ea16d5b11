#include "agent/round/upkeep.h"

#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/program/program_folder.h"
#include "agent/program/swap.h"
#include "agent/root/cdi.h"
#include "agent/root/environment.h"
#include "agent/root/trees.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

absl::Status PointCurrent(const Root& root, const v1::Slot& slot) {
  const Path folder = root.folder() / slot.name();
  const Path link = folder / "current";
  const std::string target =
      Path(slot.current().tree().folder()).filename().string();
  if (ReadLink(link).value_or("") == target) return absl::OkStatus();
  if (!slot.has_current()) {
    RETURN_IF_ERROR(RemoveTree(link));
    return SyncFolder(folder);
  }
  const Path draft = folder / ".next";
  RETURN_IF_ERROR(MakeFolders(folder));
  RETURN_IF_ERROR(RemoveTree(draft));
  RETURN_IF_ERROR(MakeLink(target, draft));
  return RenameDurably(draft, link);
}

// A mistyped root is not created.
absl::StatusOr<LockedRoot> OpenExisting(const Root& root) {
  if (!Exists(root.state_file())) return NothingInstalled(root);
  return LockedRoot::Open(root);
}

absl::StatusOr<v1::AgentState> Retreated(LockedRoot& locked, Retreat retreat,
                                         absl::Span<const std::string> names) {
  const v1::AgentState& state = locked.state();
  if (retreat == Retreat::kRelease) return Released(state, names);
  if (retreat == Retreat::kToOriginal) return Withdrawn(state, names);
  absl::StatusOr<v1::AgentState> after = RolledBack(state, names);
  if (locked.root().program_folder() &&
      absl::IsFailedPrecondition(after.status())) {
    return Withdrawn(state, names);
  }
  return after;
}

absl::Status CheckIntact(LockedRoot& locked, const v1::Install& install) {
  const Root& root = locked.root();
  if (Untouched(locked, install.tree())) return absl::OkStatus();
  ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(root, install.tree()));
  ASSIGN_OR_RETURN(auto damage,
                   FindDamage(cut, root.TreeFolder(install.tree())));
  // The next round mends those.
  std::erase_if(damage, [](const std::string& line) {
    return line.ends_with(" has another mode");
  });
  if (damage.empty()) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      install.choice().name(), " ", install.artifact().version(),
      " is damaged: ", damage[0], ". Run `gfxdepot verify` first"));
}

class SuppliedPieces : public artifact::PieceSource {
 public:
  explicit SuppliedPieces(const DepotSupplier& depot) : depot_(depot) {}

  absl::Status Fetch(absl::Span<const Digest> digests, Take take) override {
    ASSIGN_OR_RETURN(client::Depot* const depot, depot_());
    return depot->pieces().Fetch(digests, take);
  }

 private:
  const DepotSupplier& depot_;
};

absl::StatusOr<artifact::Manifest> FetchManifest(const DepotSupplier& supplier,
                                                 const std::string& id) {
  ASSIGN_OR_RETURN(client::Depot* const depot, supplier());
  ASSIGN_OR_RETURN(const Digest digest, Digest::FromHex(id));
  ASSIGN_OR_RETURN(auto fetched, depot->GetManifest(digest));
  return std::move(fetched.manifest);
}

absl::Status VerifyTree(LockedRoot& locked, const v1::StoredTree& tree,
                        const DepotSupplier& depot,
                        v1::VerifyReport::Tree& found, uint64_t& downloaded) {
  auto manifest = ReadManifest(locked.root(), tree.artifact_id());
  if (!manifest.ok()) {
    found.add_damage("its manifest is missing or damaged");
    ASSIGN_OR_RETURN(manifest, FetchManifest(depot, tree.artifact_id()));
  }
  ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(*manifest, tree));
  ASSIGN_OR_RETURN(const auto damage, FindDamage(cut, found.folder()));
  for (const std::string& line : damage) found.add_damage(line);
  if (found.damage().empty()) return absl::OkStatus();
  SuppliedPieces pieces(depot);
  RETURN_IF_ERROR(StageTree(locked, tree, *manifest, pieces, {}, downloaded));
  found.set_repaired(true);
  return absl::OkStatus();
}

}  // namespace

absl::Status Publish(LockedRoot& locked, const std::set<std::string>& blocked) {
  const Root& root = locked.root();
  RETURN_IF_ERROR(locked.SaveEssentials());
  if (root.program_folder()) return SwapLibraries(locked, blocked);
  // It must not keep a blocked build in service.
  if (const absl::Status kept = KeepCdiFile(root); !kept.ok()) {
    locked.notes().push_back(
        absl::StrCat("The CDI file is out of date: ", kept.message()));
  }
  absl::Status status;
  // The state says what is current. The links are for those who have no `env`.
  if (!kThisSystem.has_links) return status;
  for (const v1::Slot& slot : locked.state().slots()) {
    status.Update(PointCurrent(root, slot));
    const Path folder = root.folder() / slot.name();
    const std::string target = ReadLink(folder / "current").value_or("");
    if (!blocked.contains(slot.name() + "/" + target)) continue;
    status.Update(RemoveFile(folder / "current"));
    status.Update(SyncFolder(folder));
  }
  return status;
}

absl::Status Recover(LockedRoot& locked) {
  absl::Status status;
  if (locked.root().program_folder()) status = ReviewSwaps(locked);
  if (!absl::IsResourceExhausted(status)) RETURN_IF_ERROR(status);
  if (status.ok()) status = Publish(locked);
  // The caller may yet repair a damaged tree, or do what needs no space.
  if (absl::IsResourceExhausted(status)) {
    locked.Revert();
  } else if (!absl::IsDataLoss(status) && !absl::IsNotFound(status)) {
    return status;
  }
  return absl::OkStatus();
}

absl::StatusOr<Variables> SettledVariables(const Root& root,
                                           const Variables& inherited) {
  ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
  absl::Status settled;
  if (state.has_pending_swap()) {
    WhileSharingNewFiles([&] {
      absl::StatusOr<LockedRoot> locked = LockedRoot::Open(root);
      settled = locked.ok() ? Recover(*locked) : locked.status();
    });
  }
  RETURN_IF_ERROR(settled);
  return CurrentVariables(root, inherited);
}

absl::StatusOr<v1::SyncReport> RollBack(const Root& root, Retreat retreat,
                                        absl::Span<const std::string> names) {
  ASSIGN_OR_RETURN(LockedRoot locked, OpenExisting(root));
  RETURN_IF_ERROR(Recover(locked));
  const v1::AgentState before = locked.state();
  ASSIGN_OR_RETURN(const v1::AgentState after,
                   Retreated(locked, retreat, names));
  v1::SyncReport report;
  for (const v1::Install& install : CurrentInstalls(after)) {
    *report.mutable_environment() = install.environment();
    if (!InService(before, install)) {
      RETURN_IF_ERROR(CheckIntact(locked, install));
    }
  }
  if (root.program_folder() && retreat != Retreat::kRelease &&
      !Equal(before, after)) {
    RETURN_IF_ERROR(CheckNotRunning(*root.program_folder()));
  }
  locked.state() = after;
  RETURN_IF_ERROR(Publish(locked));
  for (const v1::Slot& slot : after.slots()) {
    *report.add_names() = ChangeOf(before, after, slot.name());
  }
  for (const std::string& note : locked.notes()) {
    report.add_notes(ValidUtf8(note));
  }
  return report;
}

absl::StatusOr<v1::VerifyReport> Verify(const Root& root,
                                        const DepotSupplier& depot) {
  ASSIGN_OR_RETURN(LockedRoot locked, OpenExisting(root));
  v1::VerifyReport report;
  std::set<std::string> seen;
  uint64_t downloaded = 0;
  const auto verify = [&](v1::Install& install) {
    if (!seen.insert(install.tree().folder()).second) return;
    v1::VerifyReport::Tree& found = *report.add_trees();
    found.set_name(install.choice().name());
    found.set_folder(root.TreeFolder(install.tree()).string());
    const absl::Status status =
        VerifyTree(locked, install.tree(), depot, found, downloaded);
    if (status.ok()) return;
    found.set_failure(ValidUtf8(status.message()));
    install.clear_results();
    install.clear_validated_host();
    locked.state().mutable_files_stamps()->erase(install.tree().folder());
  };
  for (v1::Slot& slot : *locked.state().mutable_slots()) {
    if (slot.has_current()) verify(*slot.mutable_current());
    if (slot.has_previous()) verify(*slot.mutable_previous());
  }
  report.set_downloaded_bytes(downloaded);
  RETURN_IF_ERROR(locked.SaveEssentials());
  if (!root.program_folder()) {
    RETURN_IF_ERROR(Publish(locked));
    return report;
  }

  v1::VerifyReport::Tree& swapped = *report.add_trees();
  swapped.set_folder(root.name());
  const size_t in_service = CurrentInstalls(locked.state()).size();
  RETURN_IF_ERROR(ReviewSwaps(locked, /*rehash=*/true));
  const std::vector<std::string> damage = std::exchange(locked.notes(), {});
  for (const std::string& line : damage) swapped.add_damage(ValidUtf8(line));
  if (const absl::Status published = Publish(locked); !published.ok()) {
    swapped.set_failure(ValidUtf8(published.message()));
  } else if (CurrentInstalls(locked.state()).size() < in_service) {
    swapped.set_failure(
        "the program has changed, so `gfxdepot sync --into` must choose anew");
  } else {
    swapped.set_repaired(!damage.empty());
  }
  for (const std::string& note : locked.notes()) {
    report.add_notes(ValidUtf8(note));
  }
  return report;
}

}  // namespace gfxdepot::agent
