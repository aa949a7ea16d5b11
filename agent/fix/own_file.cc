#include "agent/fix/own_file.h"

#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "base/status.h"
#include "os/file.h"

namespace gfxdepot::agent {
namespace {

constexpr char kSeal[] = "# Written by `gfxdepot fix`, whose --undo removes it. ";

}  // namespace

std::string Sealed(const std::string& text) {
  return absl::StrCat(text, kSeal, ShortId(Digest::Of(text).hex()), "\n");
}

bool IsOwnFile(const Path& file) {
  if (!File::OpenRegular(file)) return false;
  const std::string text = ReadFile(file, 1 << 20).value_or("");
  return text == Sealed(text.substr(0, text.rfind(kSeal)));
}

absl::Status CheckMayWrite(const Path& file) {
  if (!Exists(file) || IsOwnFile(file)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      file.string(),
      " is not as gfxdepot wrote it. Move it away, and try again"));
}

absl::Status WriteOwnFile(const Path& file, const std::string& text) {
  RETURN_IF_ERROR(CheckMayWrite(file));
  RETURN_IF_ERROR(RemoveDrafts(file.parent_path()));
  // A launcher must never be there and refuse to run.
  const Path draft = file.parent_path() / absl::StrCat(".draft-", RandomHex(8));
  const auto write = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const File opened, File::Open(draft, OpenMode::kCreate));
    RETURN_IF_ERROR(opened.WriteAt(0, Sealed(text)));
    RETURN_IF_ERROR(opened.SetMode(text.starts_with("#!") ? 0755 : 0644));
    return opened.Sync();
  };
  absl::Status status = write();
  if (status.ok()) status = RenameDurably(draft, file);
  if (!status.ok()) RemoveFile(draft).IgnoreError();
  return status;
}

absl::Status RemoveOwnFile(const Path& file) {
  if (!Exists(file.parent_path())) return absl::OkStatus();
  RETURN_IF_ERROR(RemoveDrafts(file.parent_path()));
  if (IsOwnFile(file)) RETURN_IF_ERROR(RemoveFile(file));
  return SyncFolder(file.parent_path());
}

absl::Status RemoveDrafts(const Path& folder) {
  for (const std::string& name : NamesIn(folder)) {
    if (RE2::FullMatch(name, R"(\.draft-[0-9a-f]{16})")) {
      RETURN_IF_ERROR(RemoveFile(folder / name));
    }
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::agent
