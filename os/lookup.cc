#include "os/lookup.h"

#include <re2/re2.h>

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "os/system.h"

namespace gfxdepot {

std::string ChangeStamp(const FileInfo& info) {
  const timespec time = absl::ToTimespec(info.modified);
  return absl::StrCat(info.size, " ", time.tv_sec, ".", time.tv_nsec);
}

std::vector<Path> PathsLike(const Path& base, const std::string& pattern) {
  std::vector<Path> paths = {base};
  for (const std::string& part :
       std::vector<std::string>(absl::StrSplit(pattern, '/'))) {
    const RE2 like((kThisSystem.takes_any_name ? "" : "(?i)") +
                   absl::StrReplaceAll(RE2::QuoteMeta(part), {{"\\*", ".*"}}));
    for (const Path& folder : std::exchange(paths, {})) {
      if (!absl::StrContains(part, '*')) {
        if (ExamineTarget(folder / part).ok()) paths.push_back(folder / part);
        continue;
      }
      for (const std::string& name : NamesIn(folder)) {
        if (RE2::FullMatch(name, like)) paths.push_back(folder / name);
      }
    }
  }
  return paths;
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
