#include "artifact/ingest/reading.h"

#include <algorithm>
#include <iterator>

#include "artifact/ingest/packaging.h"
#include "artifact/library_unit.h"
#include "artifact/limits.h"
#include "artifact/paths.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

// It holds the files that a swap has replaced, which no program loads.
bool IsInSwapFolder(const std::string& name) {
  return absl::StrContains(
      absl::StrCat("/", CleanPath(name).value_or(""), "/"),
      absl::StrCat("/", kSwapFolder, "/"));
}

}  // namespace

absl::StatusOr<Files> Reading::Read(const Path& path, int depth) {
  Collector& collector = collector_.emplace(sink_, screen_);
  Packaging packaging;
  const auto collect = [&](const Member& one) { return collector.Add(one); };
  const auto is_version_control = [&](const std::string& name) {
    return !screen_.VersionControlOf(name, /*is_folder=*/true).empty();
  };
  const auto is_passed_over = [&](const std::string& name) {
    return is_version_control(name) || IsInSwapFolder(name);
  };
  const auto sort = [&](const Member& member) {
    if (IsInSwapFolder(member.name)) return absl::OkStatus();
    return is_version_control(member.name) ? collect(member)
                                           : packaging.Sort(member, collect);
  };
  ASSIGN_OR_RETURN(const std::string version,
                   ReadMembers(path, progress_, is_passed_over, sort));
  if (!version.empty()) package_version_ = version;
  archives_ = packaging.archives();
  const std::optional<Member>& inner = packaging.held();
  if (!inner) return collector.Finish();
  ASSIGN_OR_RETURN(const bool holds_code, collector.HoldsCode());
  if (holds_code || archives_.size() > 1 || depth == kMaxArchiveNesting) {
    RETURN_IF_ERROR(collector.Add(*inner));
    return collector.Finish();
  }
  if (const std::string of_conda = packaging.CondaVersion();
      !of_conda.empty()) {
    package_version_ = of_conda;
  } else {
    unwrapped_.Warn("INNER_ARCHIVE", archives_[0],
                    archives_[0] +
                        " is read in place of the archive or folder around it, "
                        "whose other files are left out");
  }
  absl::StatusOr<Files> files = Read(inner->on_disk, depth + 1);
  if (files.ok()) return files;
  return Annotate(files.status(), "in " + Printable(inner->name));
}

std::vector<v1::Problem> Reading::Omissions() const {
  std::vector<v1::Problem> problems = unwrapped_.List();
  if (collector_) {
    std::ranges::move(collector_->Omissions(), std::back_inserter(problems));
  }
  return problems;
}

}  // namespace gfxdepot::artifact
