#include "artifact/output/draft.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "artifact/formats/compaction.h"
#include "artifact/output/tree.h"
#include "artifact/scratch.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

absl::Status Carry(const Compaction& plan, const File& from, const Path& path) {
  constexpr uint64_t kStep = 1 << 20;
  ASSIGN_OR_RETURN(const File to, File::CreateSparse(path, plan.size, 0644));
  std::string part;
  for (const Compaction::Copy& copy : plan.copies) {
    for (uint64_t done = 0; done < copy.size; done += part.size()) {
      part.resize(std::min(kStep, copy.size - done));
      RETURN_IF_ERROR(from.ReadAt(copy.from + done, part.data(), part.size()));
      RETURN_IF_ERROR(to.WriteAt(copy.to + done, part));
    }
  }
  for (const auto& [offset, bytes] : plan.patches) {
    RETURN_IF_ERROR(to.WriteAt(offset, bytes));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Draft> Draft::For(const Path& archive, const Cut& cut,
                                 PieceSource& source,
                                 const Progress& progress) {
  ASSIGN_OR_RETURN(TempFolder folder, DraftFolderFor(archive));
  Draft draft(archive, std::move(folder));
  Cut files = cut;
  std::erase_if(files.entries, [](const CutEntry& entry) {
    return entry.kind == CutEntry::Kind::kLink;
  });
  ASSIGN_OR_RETURN(const TreeStats stats, WriteTree(files, source, draft.tree(),
                                                    {.progress = progress}));
  draft.stats_.downloaded_bytes = stats.downloaded_bytes;
  for (const CutEntry& entry : files.entries) {
    // A bundle that has lost code has a new table.
    ASSIGN_OR_RETURN(const uint64_t size,
                     entry.patches.empty() ? entry.size : draft.Compact(entry));
    draft.stats_.unpacked_bytes += size;
  }
  return draft;
}

absl::StatusOr<uint64_t> Draft::Compact(const CutEntry& entry) {
  const Path path = tree() / entry.path;
  const Path compact = folder_.path() / "compact";
  ASSIGN_OR_RETURN(std::optional<File> whole,
                   File::Open(path, OpenMode::kRead));
  FileBytes bytes(*whole, entry.size);
  const absl::StatusOr<std::optional<Compaction>> plan = PlanCompaction(bytes);
  if (!plan.ok()) {
    stats_.notes.push_back(ValidUtf8(absl::StrCat(
        entry.path, " is written at its whole length of ",
        FormatBytes(entry.size), ", since ", plan.status().message(), ".")));
  }
  if (!plan.ok() || !plan->has_value()) return entry.size;
  RETURN_IF_ERROR(Carry(**plan, *whole, compact));
  whole.reset();
  RETURN_IF_ERROR(Rename(compact, path));
  return (*plan)->size;
}

absl::StatusOr<PackStats> Draft::Finish() const {
  {
    ASSIGN_OR_RETURN(const File written, File::Open(file(), OpenMode::kSeal));
    RETURN_IF_ERROR(written.Sync());
  }
  RETURN_IF_ERROR(RenameDurably(file(), archive_));
  return stats_;
}

}  // namespace gfxdepot::artifact
