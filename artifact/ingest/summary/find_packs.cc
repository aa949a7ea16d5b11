#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "artifact/formats/names.h"
#include "artifact/ingest/summary/pack.h"
#include "gpu/tables.h"

namespace gfxdepot::artifact {
namespace {

using Entries = std::vector<const v1::FileEntry*>;

// library/gfx1100 is a part of library. So is any other folder with a target's
// name, unless it is somebody's label for a pack with more in it.
absl::string_view RootOf(absl::string_view folder, const Entries& entries) {
  const std::optional<gpu::Target> target = ParseTarget(NameOf(folder));
  if (!target) return folder;
  const auto is_foreign = [&](const v1::FileEntry* entry) {
    const std::vector<gpu::Target> named = TargetsInName(entry->path());
    return !named.empty() && named[0].processor() != target->processor();
  };
  return absl::EqualsIgnoreCase(NameOf(FolderOf(folder)), "library") ||
                 std::ranges::none_of(entries, is_foreign)
             ? FolderOf(folder)
             : folder;
}

bool HasHipblasltFiles(const Pack& pack) {
  for (const auto& [folder, entries] : pack.folders) {
    for (const v1::FileEntry* entry : entries) {
      const std::string stem = StemOf(entry->path());
      const bool is_code_or_data = stem.size() < NameOf(entry->path()).size();
      for (const char* mark :
           {"hipblaslt", "extop_", "tensilelite", "_userargs_", "_bias_"}) {
        if (is_code_or_data && absl::StrContains(stem, mark)) return true;
      }
    }
  }
  return false;
}

}  // namespace

std::vector<Pack> FindPacks(const Files& files) {
  std::map<absl::string_view, Entries> folders;
  for (const v1::FileEntry& entry : files) {
    if (entry.kind() != v1::FileEntry::FOLDER &&
        RoleOf(entry.path()) != Role::kNone) {
      folders[FolderOf(entry.path())].push_back(&entry);
    }
  }
  std::map<absl::string_view, Pack> packs;
  for (const auto& [folder, entries] : folders) {
    packs[RootOf(folder, entries)].folders.try_emplace(std::string(folder));
  }
  std::map<absl::string_view, Entries*> members;
  for (auto& [root, pack] : packs) {
    pack.root = std::string(root);
    for (auto& [folder, entries] : pack.folders) members[folder] = &entries;
  }
  for (const v1::FileEntry& entry : files) {
    const absl::string_view folder = FolderOf(entry.path());
    if (entry.kind() != v1::FileEntry::FOLDER) {
      if (members.contains(folder)) members[folder]->push_back(&entry);
    } else if (packs.contains(folder) && !folders.contains(entry.path()) &&
               absl::EqualsIgnoreCase(NameOf(folder), "library") &&
               ParseTarget(NameOf(entry.path()))) {
      // rocBLAS takes such a folder even if it holds no kernels.
      packs[folder].folders.try_emplace(entry.path());
    }
  }
  std::vector<Pack> found;
  found.reserve(packs.size());
  for (auto& [root, pack] : packs) found.push_back(std::move(pack));
  return found;
}

std::string LibraryOfPack(const Pack& pack,
                          const std::set<std::string>& libraries) {
  std::string name;
  // As far up as rocblas/4.4.1/library.
  absl::string_view folder = pack.root;
  for (int i = 0; i < 3 && name.empty(); ++i, folder = FolderOf(folder)) {
    const std::string word = absl::AsciiStrToLower(NameOf(folder));
    if (libraries.contains(word)) name = word;
    for (const gpu::KnownLibrary& known : gpu::KnownLibraries()) {
      if (!word.empty() && known.kernels_folder == word) name = known.name;
    }
  }
  if (!name.empty() && name != "rocblas") return name;
  const bool only_hipblaslt = name.empty() && libraries.contains("hipblaslt") &&
                              !libraries.contains("rocblas");
  return only_hipblaslt || HasHipblasltFiles(pack) ? "hipblaslt" : "rocblas";
}

}  // namespace gfxdepot::artifact
