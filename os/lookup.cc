#include "os/lookup.h"

#include "absl/strings/str_cat.h"

namespace gfxdepot {

std::string ChangeStamp(const FileInfo& info) {
  const timespec time = absl::ToTimespec(info.modified);
  return absl::StrCat(info.size, " ", time.tv_sec, ".", time.tv_nsec);
}

void WalkFolder(
    const Path& folder,
    absl::FunctionRef<bool(const std::string&, const FileInfo&)> visit) {
  const auto names = ListFolder(folder);
  if (!names.ok()) return;
  for (const std::string& name : *names) {
    const absl::StatusOr<FileInfo> info = ExamineEntry(folder / name);
    if (!info.ok() || !visit(name, *info) || info->type != FileType::kFolder) {
      continue;
    }
    WalkFolder(folder / name,
               [&](const std::string& inner, const FileInfo& deeper) {
                 return visit(absl::StrCat(name, "/", inner), deeper);
               });
  }
}

}  // namespace gfxdepot
