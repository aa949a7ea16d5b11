#include "client/https/partial_file.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "artifact/scratch.h"
#include "base/status.h"

namespace gfxdepot::client {
namespace {

// Its lines are the name, the size and the validator. The last two may be
// empty.
constexpr char kAbout[] = "about";

}  // namespace

PartialFile::PartialFile(Path folder) : folder_(std::move(folder)) {
  // Whatever is wrong with it, the download can begin anew.
  TakeUp().IgnoreError();
}

absl::Status PartialFile::TakeUp() {
  ASSIGN_OR_RETURN(const std::string about,
                   ReadFile(folder_ / kAbout, 1 << 20));
  const std::vector<std::string> lines = absl::StrSplit(about, '\n');
  if (lines.size() != 3) return absl::DataLossError("it is not three lines");
  remote_ = {.name = lines[0], .validator = lines[2], .size = std::nullopt};
  if (uint64_t size = 0; absl::SimpleAtoi(lines[1], &size)) remote_.size = size;
  ASSIGN_OR_RETURN(file_, File::Open(path(), OpenMode::kWrite));
  ASSIGN_OR_RETURN(size_, file_->Size());
  return absl::OkStatus();
}

absl::Status PartialFile::Discard() {
  file_.reset();
  size_ = 0;
  RETURN_IF_ERROR(RemoveTree(folder_ / kAbout));
  return RemoveTree(folder_ / "file");
}

absl::Status PartialFile::Begin(const RemoteFile& remote) {
  RETURN_IF_ERROR(Discard());
  remote_ = remote;
  RETURN_IF_ERROR(MakeFolders(path().parent_path(), FileAccess::kPrivate));
  ASSIGN_OR_RETURN(file_,
                   File::Open(path(), OpenMode::kCreate, FileAccess::kPrivate));
  return WriteFileDurably(
      folder_ / kAbout,
      absl::StrCat(remote.name, "\n",
                   remote.size ? absl::StrCat(*remote.size) : "", "\n",
                   remote.validator),
      FileAccess::kPrivate);
}

absl::Status PartialFile::Write(uint64_t offset, absl::string_view bytes) {
  RETURN_IF_ERROR(artifact::ScratchError(file_->WriteAt(offset, bytes)));
  size_ = std::max<uint64_t>(size_, offset + bytes.size());
  return absl::OkStatus();
}

absl::Status PartialFile::Finish() const { return file_->SetMode(0644); }

}  // namespace gfxdepot::client
