#include "artifact/output/replace.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "artifact/formats/bytes.h"
#include "base/status.h"
#include "os/file.h"

namespace gfxdepot::artifact {

absl::Status CheckReplaceable(const Path& file,
                              absl::Span<const absl::string_view> marks,
                              absl::string_view kind, uint64_t offset) {
  const absl::StatusOr<FileInfo> info = ExamineTarget(file);
  if (absl::IsNotFound(info.status())) return absl::OkStatus();
  RETURN_IF_ERROR(info.status());
  if (info->type == FileType::kRegular) {
    if (info->size == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const File old, File::Open(file, OpenMode::kRead));
    FileBytes bytes(old, info->size);
    for (const absl::string_view mark : marks) {
      if (!bytes.Holds(offset, mark.size())) continue;
      ASSIGN_OR_RETURN(const std::string found,
                       bytes.Read(offset, mark.size()));
      if (found == mark) return absl::OkStatus();
    }
  }
  return absl::AlreadyExistsError(
      absl::StrCat(file.string(), " exists and is not ", kind,
                   ", so it is not replaced; name another file, or remove it"));
}

}  // namespace gfxdepot::artifact
