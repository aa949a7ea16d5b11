#include "agent/root/old_trees.h"

#include <algorithm>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "agent/host/platform.h"
#include "agent/root/state.h"
#include "agent/root/trees.h"
#include "base/status.h"
#include "os/lookup.h"

namespace gfxdepot::agent {
namespace {

std::set<std::string> Removable(const v1::AgentState& state,
                                const std::set<std::string>& spare) {
  std::set<std::string> unused;
  for (const v1::StoredTree& tree : state.trees()) {
    if (!spare.contains(tree.folder())) unused.insert(tree.folder());
  }
  for (const v1::Slot& slot : state.slots()) {
    unused.erase(slot.current().tree().folder());
    unused.erase(slot.previous().tree().folder());
  }
  for (const v1::PlacedLibrary& placed : state.placed()) {
    unused.erase(placed.tree().folder());
  }
  return FoldersNotInUse(unused);
}

absl::Status Remove(LockedRoot& locked, const std::string& folder) {
  const Path path = locked.root().folder() / folder;
  RETURN_IF_ERROR(RemoveTree(path));
  if (Exists(path.parent_path())) {
    RETURN_IF_ERROR(SyncFolder(path.parent_path()));
  }
  auto& trees = *locked.state().mutable_trees();
  trees.erase(std::ranges::find(trees, folder, &v1::StoredTree::folder));
  locked.state().mutable_files_stamps()->erase(folder);
  return absl::OkStatus();
}

absl::Status RemoveEntries(const Path& folder,
                           absl::FunctionRef<bool(const std::string&)> which) {
  if (!Exists(folder)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto names, ListFolder(folder));
  for (const std::string& name : names) {
    if (which(name)) RETURN_IF_ERROR(RemoveTree(folder / name));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RemoveUnusedTrees(LockedRoot& locked, std::set<std::string> spare,
                               absl::Duration keep_old) {
  const Root& root = locked.root();
  // A program runs on a copy.
  if (!root.program_folder()) {
    const auto recent =
        TreesThatLeftAfter(locked.state(), absl::Now() - keep_old);
    spare.insert(recent.begin(), recent.end());
  }
  for (const std::string& folder : Removable(locked.state(), spare)) {
    RETURN_IF_ERROR(Remove(locked, folder));
  }
  RETURN_IF_ERROR(locked.Save());
  RETURN_IF_ERROR(
      RemoveEntries(root.manifests_folder(), [&](const std::string& file) {
        // An amendment may follow the id.
        return std::ranges::none_of(
            locked.state().trees(), [&](const auto& tree) {
              return file.starts_with(tree.artifact_id());
            });
      }));
  return RemoveEntries(root.own_folder(), [](const std::string& name) {
    return name.starts_with(".draft-");
  });
}

absl::StatusOr<bool> GiveUpOldTree(LockedRoot& locked,
                                   const std::set<std::string>& spare,
                                   uint64_t needed_bytes) {
  const Root& root = locked.root();
  const std::set<std::string> removable = Removable(locked.state(), spare);
  std::vector<std::string> old =
      TreesThatLeftAfter(locked.state(), absl::InfinitePast());
  std::erase_if(old, [&](const auto& one) { return !removable.contains(one); });
  ASSIGN_OR_RETURN(uint64_t free, FreeSpace(root.own_folder()));
  for (const std::string& one : old) free += DiskSizeOf(root.folder() / one);
  if (old.empty() || free < needed_bytes) return false;
  RETURN_IF_ERROR(Remove(locked, old[0]));
  locked.notes().push_back(absl::StrCat(
      "Space is short, so the old tree ", (root.folder() / old[0]).string(),
      " was removed before its time. A queued job that names it will fail."));
  return true;
}

}  // namespace gfxdepot::agent
