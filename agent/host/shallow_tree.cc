#include "agent/host/shallow_tree.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_replace.h"
#include "agent/host/platform.h"
#include "base/status.h"

namespace gfxdepot::agent {
namespace {

absl::Status CopyContent(const Path& from, const Path& to,
                         const FileInfo& info) {
  constexpr uint64_t kStep = 1 << 20;
  ASSIGN_OR_RETURN(const File source, File::Open(from, OpenMode::kRead));
  ASSIGN_OR_RETURN(const File copy,
                   File::CreateSparse(to, info.size, info.mode));
  std::string part;
  for (auto at = source.SkipHole(0); at && *at < info.size;
       at = source.SkipHole(*at + part.size())) {
    part.resize(std::min(kStep, info.size - *at));
    RETURN_IF_ERROR(source.ReadAt(*at, part.data(), part.size()));
    RETURN_IF_ERROR(copy.WriteAt(*at, part));
  }
  return absl::OkStatus();
}

absl::StatusOr<TempFolder> TemporaryCopyOf(const Path& folder) {
  ASSIGN_OR_RETURN(TempFolder copy, TempFolder::Create());
  absl::Status status;
  WalkFolder(folder, [&](const std::string& inner, const FileInfo& info) {
    const Path to = copy.path() / inner;
    status.Update(info.type == FileType::kFolder
                      ? MakeFolder(to)
                      : CopyContent(folder / inner, to, info));
    return status.ok();
  });
  RETURN_IF_ERROR(status);
  return copy;
}

}  // namespace

ShallowTree::ShallowTree(StagedTree tree) : tree_(std::move(tree)) {
  if (tree_.archives || !IsTooDeep(tree_.folder)) return;
  absl::StatusOr<TempFolder> copy = TemporaryCopyOf(tree_.folder);
  if (!copy.ok()) return;
  copy_ = *std::move(copy);
  for (auto& [name, value] : tree_.environment) {
    if (!value) continue;
    absl::StrReplaceAll({{tree_.folder.string(), copy_->path().string()}},
                        &*value);
  }
  tree_.folder = copy_->path();
}

}  // namespace gfxdepot::agent
