#include "agent/root/trees.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "artifact/library_unit.h"
#include "artifact/output/tree.h"
#include "base/status.h"
#include "base/text.h"
#include "os/lookup.h"

namespace gfxdepot::agent {
namespace {

absl::Status CheckSpace(const Root& root, const v1::StoredTree& tree,
                        const artifact::Cut& cut, uint64_t min_free_bytes) {
  const uint64_t present = DiskSizeOf(root.TreeFolder(tree));
  // A program's folder gets a copy of the tree.
  const uint64_t size = cut.DiskSize() * (root.program_folder() ? 2 : 1);
  if (present >= size) return absl::OkStatus();
  ASSIGN_OR_RETURN(const uint64_t free, FreeSpace(root.own_folder()));
  if (free >= size - present + min_free_bytes) return absl::OkStatus();
  return WithReason(
      absl::ResourceExhaustedError(absl::StrCat(
          "it needs ", FormatBytes(size - present), " and ",
          FormatBytes(min_free_bytes), " to spare, but the disk of ",
          root.folder().string(), " has ", FormatBytes(free), " free")),
      "NO_SPACE");
}

// The other trees of the same name.
std::vector<artifact::LocalTree> Relatives(LockedRoot& locked,
                                           const v1::StoredTree& tree) {
  std::vector<artifact::LocalTree> relatives;
  for (const v1::StoredTree& other : locked.state().trees()) {
    if (other.folder() == tree.folder() ||
        Path(other.folder()).parent_path() !=
            Path(tree.folder()).parent_path()) {
      continue;
    }
    if (auto cut = CutOf(locked.root(), other); cut.ok()) {
      relatives.push_back({*std::move(cut), locked.root().TreeFolder(other)});
    }
  }
  return relatives;
}

}  // namespace

absl::StatusOr<artifact::Manifest> ReadManifest(const Root& root,
                                                const std::string& id) {
  const Path file = root.ManifestFile(id);
  ASSIGN_OR_RETURN(std::string bytes, ReadFile(file));
  if (Digest::Of(bytes).hex() != id) {
    return absl::DataLossError(absl::StrCat(file.string(), " is damaged"));
  }
  return artifact::Manifest::Parse(std::move(bytes));
}

absl::Status KeepManifest(const Root& root,
                          const artifact::Manifest& manifest) {
  const Path file = root.ManifestFile(manifest.id().hex());
  if (ReadFile(file).value_or("") == manifest.bytes()) {
    return SyncFolder(root.manifests_folder());
  }
  RETURN_IF_ERROR(MakeFolders(root.manifests_folder()));
  return WriteFileDurably(file, manifest.bytes());
}

absl::StatusOr<artifact::Cut> CutOf(const artifact::Manifest& manifest,
                                    const v1::StoredTree& tree) {
  const std::vector processors(tree.cut_processors().begin(),
                               tree.cut_processors().end());
  artifact::Cut cut = artifact::Cut::For(manifest, processors);
  if (tree.libraries().empty()) return cut;
  artifact::Cut units;
  for (const std::string& name : tree.libraries()) {
    ASSIGN_OR_RETURN(artifact::Cut unit,
                     artifact::UnitNamed(manifest, cut, name));
    std::ranges::move(unit.entries, std::back_inserter(units.entries));
  }
  std::ranges::sort(units.entries, {}, &artifact::CutEntry::path);
  return units;
}

absl::StatusOr<artifact::Cut> CutOf(const Root& root,
                                    const v1::StoredTree& tree) {
  ASSIGN_OR_RETURN(const auto manifest, ReadManifest(root, tree.artifact_id()));
  return CutOf(manifest, tree);
}

std::string FilesStamp(const Path& folder,
                       absl::Span<const std::string> entries) {
  // States hold these stamps, so the text must stay as it is.
  std::string facts;
  const auto add = [&](const std::string& inner, const FileInfo& info) {
    absl::StrAppend(&facts, "/", inner, " ",
                    UnixTypeBits(info.type) | info.mode, "\n");
    if (info.type != FileType::kFolder) {
      absl::StrAppend(&facts, ChangeStamp(info), "\n");
    }
  };
  for (const std::string& entry : entries) {
    const absl::StatusOr<FileInfo> top = ExamineEntry(folder / entry);
    if (!top.ok()) continue;
    add(entry, *top);
    if (top->type != FileType::kFolder) continue;
    WalkFolder(folder / entry,
               [&](const std::string& inner, const FileInfo& info) {
                 add(absl::StrCat(entry, "/", inner), info);
                 return true;
               });
  }
  return ShortId(Digest::Of(facts).hex());
}

std::string FilesStamp(const Root& root, const v1::StoredTree& tree) {
  return FilesStamp(root.folder(), {tree.folder()});
}

bool Untouched(LockedRoot& locked, const v1::StoredTree& tree) {
  const auto& stamps = locked.state().files_stamps();
  const auto stamp = stamps.find(tree.folder());
  bool untouched =
      stamp != stamps.end() && stamp->second == FilesStamp(locked.root(), tree);
  WalkFolder(locked.root().TreeFolder(tree),
             [&](const std::string&, const FileInfo& info) {
               untouched = untouched && ReadableByAll(info);
               return untouched;
             });
  return untouched;
}

bool ReadableByAll(const FileInfo& info) {
  const uint32_t needed = info.type == FileType::kFolder ? 0555 : 0444;
  return (info.mode & needed) == needed;
}

absl::StatusOr<std::vector<std::string>> FindDamage(const artifact::Cut& cut,
                                                    const Path& folder) {
  ASSIGN_OR_RETURN(const auto found, artifact::VerifyTree(cut, folder));
  std::vector<std::string> lines;
  lines.reserve(found.size());
  for (const artifact::Damage& damage : found) {
    lines.push_back(absl::StrCat(damage.path, " ", damage.what));
  }
  WalkFolder(folder, [&](const std::string& inner, const FileInfo&) {
    if (!std::ranges::binary_search(cut.entries, inner, {},
                                    &artifact::CutEntry::path)) {
      lines.push_back(ValidUtf8(inner) + " is not part of it");
    }
    return true;
  });
  return lines;
}

uint64_t DiskSizeOf(const Path& folder) {
  uint64_t size = 0;
  WalkFolder(folder, [&](const std::string&, const FileInfo& info) {
    size += info.disk_size;
    return true;
  });
  return size;
}

absl::Status StageTree(LockedRoot& locked, const v1::StoredTree& tree,
                       const artifact::Manifest& manifest,
                       artifact::PieceSource& source,
                       const StageOptions& options,
                       uint64_t& downloaded_bytes) {
  const Root& root = locked.root();
  v1::AgentState& state = locked.state();
  ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(manifest, tree));
  RETURN_IF_ERROR(CheckSpace(root, tree, cut, options.min_free_bytes));
  RETURN_IF_ERROR(KeepManifest(root, manifest));
  // Recorded first, so that a tree that is never finished is still removed.
  if (std::ranges::count(state.trees(), tree.folder(),
                         &v1::StoredTree::folder) == 0) {
    *state.add_trees() = tree;
  }
  state.mutable_files_stamps()->erase(tree.folder());
  RETURN_IF_ERROR(locked.Save());
  const Path folder = root.TreeFolder(tree);
  ASSIGN_OR_RETURN(const artifact::TreeStats stats,
                   artifact::WriteTree(cut, source, folder,
                                       {.reuse = Relatives(locked, tree),
                                        .exclusive = true,
                                        .progress = options.progress}));
  downloaded_bytes += stats.downloaded_bytes;
  // A run that died may have made these entries without syncing them.
  RETURN_IF_ERROR(SyncFolder(folder.parent_path()));
  RETURN_IF_ERROR(SyncFolder(root.folder()));
  (*state.mutable_files_stamps())[tree.folder()] = FilesStamp(root, tree);
  return absl::OkStatus();
}

}  // namespace gfxdepot::agent
