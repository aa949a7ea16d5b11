#include "artifact/output/tree_check.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "artifact/formats/bytes.h"
#include "artifact/output/tree.h"
#include "artifact/scratch.h"
#include "base/status.h"
#include "base/worker_pool.h"

namespace gfxdepot::artifact {
namespace {

bool HasContent(const File& file, const CutEntry& entry) {
  FileBytes bytes(file, entry.size);
  std::vector<std::pair<uint64_t, uint64_t>> filled = {
      {entry.size, entry.size}};
  for (const Patch& patch : entry.patches) {
    if (bytes.Read(patch.offset, patch.bytes.size()).value_or("") !=
        patch.bytes) {
      return false;
    }
    filled.emplace_back(patch.offset, patch.offset + patch.bytes.size());
  }
  for (const Extent& extent : entry.extents) {
    if (!ReadIntact(file, extent)) return false;
    filled.emplace_back(extent.offset, extent.offset + extent.piece.size);
  }
  std::ranges::sort(filled);
  uint64_t position = 0;
  for (const auto& [start, end] : filled) {
    const absl::StatusOr<uint64_t> data = SkipZeros(bytes, position, start);
    if (!data.ok() || *data != start) return false;
    position = end;
  }
  return true;
}

}  // namespace

std::optional<absl::string_view> ReadIntact(const File& file,
                                            const Extent& extent) {
  const absl::string_view content(PieceBuffer(), extent.piece.size);
  if (!file.ReadAt(extent.offset, PieceBuffer(), content.size()).ok() ||
      Digest::Of(content) != extent.piece.digest) {
    return std::nullopt;
  }
  return content;
}

std::string FindDamage(const CutEntry& entry, const Path& path) {
  const absl::StatusOr<FileInfo> info = ExamineEntry(path);
  if (!info.ok()) return "is missing";
  if (entry.kind == CutEntry::Kind::kFolder) {
    return info->type == FileType::kFolder ? "" : "is not a folder";
  }
  if (entry.kind == CutEntry::Kind::kLink) {
    if (info->type != FileType::kLink) return "is not a link";
    return ReadLink(path).value_or("") == entry.link_target
               ? ""
               : "is a link to something else";
  }
  if (info->type != FileType::kRegular) return "is not a file";
  if (info->size != entry.size) return "has another size";
  const std::optional<File> file = File::OpenRegular(path);
  if (!file) return "cannot be read";
  if (!HasContent(*file, entry)) return "has other content";
  return info->mode == entry.mode ? "" : "has another mode";
}

absl::StatusOr<std::vector<Damage>> VerifyTree(const Cut& cut,
                                               const Path& folder) {
  std::vector<Damage> damage(cut.entries.size());
  WorkerPool workers(WorkerCount(), 4 * WorkerCount());
  for (size_t i = 0; i < damage.size(); ++i) {
    RETURN_IF_ERROR(workers.Submit([&, i] {
      const CutEntry& entry = cut.entries[i];
      damage[i] = {entry.path, FindDamage(entry, folder / entry.path)};
      return absl::OkStatus();
    }));
  }
  RETURN_IF_ERROR(workers.Wait());
  std::erase_if(damage, [](const Damage& one) { return one.what.empty(); });
  return damage;
}

}  // namespace gfxdepot::artifact
