#include "agent/round/publish.h"

#include "agent/program/swap.h"
#include "base/status.h"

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

}  // namespace

absl::Status Publish(LockedRoot& locked) {
  RETURN_IF_ERROR(locked.Save());
  if (locked.root().program_folder()) return SwapLibraries(locked);
  for (const v1::Slot& slot : locked.state().slots()) {
    RETURN_IF_ERROR(PointCurrent(locked.root(), slot));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> Recover(LockedRoot& locked) {
  std::vector<std::string> notes;
  if (locked.root().program_folder()) {
    ASSIGN_OR_RETURN(notes, ReviewSwaps(locked));
  }
  // A damaged tree cannot be swapped in, but the caller may yet repair it.
  const absl::Status published = Publish(locked);
  if (!absl::IsDataLoss(published) && !absl::IsNotFound(published)) {
    RETURN_IF_ERROR(published);
  }
  return notes;
}

}  // namespace gfxdepot::agent
