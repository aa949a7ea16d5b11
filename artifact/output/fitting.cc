#include "artifact/output/fitting.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "artifact/paths.h"
#include "base/status.h"
#include "os/system.h"

namespace gfxdepot::artifact {

absl::StatusOr<Cut> FitToWindows(Cut cut) {
  Files files;
  for (const CutEntry& entry : cut.entries) {
    v1::FileEntry& file = *files.Add();
    file.set_path(entry.path);
    file.set_link_target(entry.link_target);
    if (entry.kind == CutEntry::Kind::kFile) file.set_kind(v1::FileEntry::FILE);
    if (entry.kind == CutEntry::Kind::kLink) file.set_kind(v1::FileEntry::LINK);
    if (entry.kind == CutEntry::Kind::kFolder) {
      file.set_kind(v1::FileEntry::FOLDER);
    }
  }
  const std::vector<std::string> paths = PathsOf(files);
  RETURN_IF_ERROR(CheckNamesOnWindows(paths));
  RETURN_IF_ERROR(CheckDistinctOnWindows(paths));
  const FileIndex index(files);
  for (CutEntry& entry : cut.entries) {
    if (entry.kind != CutEntry::Kind::kLink) continue;
    const v1::FileEntry* end = index.Follow(*index.Find(entry.path));
    if (end == nullptr || end->kind() != v1::FileEntry::FILE) {
      return UnsafePath(
          entry.path,
          "is a link to no file, which a folder on Windows cannot "
          "hold; write a zip");
    }
    CutEntry copy =
        *std::ranges::find(cut.entries, end->path(), &CutEntry::path);
    copy.path = entry.path;
    entry = std::move(copy);
  }
  return cut;
}

absl::StatusOr<std::optional<Cut>> FitToThisSystem(const Cut& cut) {
  if (kThisSystem.has_links && kThisSystem.takes_any_name) return std::nullopt;
  ASSIGN_OR_RETURN(Cut fitted, FitToWindows(cut));
  return fitted;
}

}  // namespace gfxdepot::artifact
