#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "artifact/cut.h"
#include "artifact/formats/names.h"
#include "artifact/paths.h"

namespace gfxdepot::artifact {
namespace {

using Kind = CutEntry::Kind;

// Puts `entry` at `path`, with the folders above it. Of two entries with one
// path, a folder wins, and otherwise the first.
void PutAt(const std::string& path, CutEntry entry,
           std::map<std::string, CutEntry>& entries) {
  entry.path = path;
  entries.emplace(path, std::move(entry));
  for (std::string folder(FolderOf(path)); !folder.empty();
       folder.resize(FolderOf(folder).size())) {
    entries[folder] = {.path = folder, .kind = Kind::kFolder, .mode = 0755};
  }
}

// Where `path` lies within the library's pack, if it is a part of it.
std::optional<absl::string_view> PathInPack(const v1::Library& library,
                                            absl::string_view path) {
  if (library.kernels_path().empty() ||
      !absl::ConsumePrefix(&path, JoinPath(KernelsFolder(library), ""))) {
    return std::nullopt;
  }
  const absl::string_view folder = FolderOf(path);
  if (!folder.empty() && !ParseTarget(folder)) return std::nullopt;
  return path;
}

}  // namespace

absl::StatusOr<Cut> LibraryUnit(const Manifest& manifest, const Cut& cut,
                                const v1::Library& library) {
  const FileIndex index(manifest.data().files());
  const v1::FileEntry* binary = index.Find(library.binary_path());
  if (binary != nullptr && !binary->facts().binary().kpack_name().empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        library.name(),
        " keeps its device code in .kpack archives, so it works only within "
        "its own tree; install the whole artifact"));
  }
  const std::string name(NameOf(library.binary_path()));
  std::map<std::string, CutEntry> entries;
  const auto add_file = [&](const v1::FileEntry& file,
                            const std::string& path) {
    const auto found =
        std::ranges::lower_bound(cut.entries, file.path(), {}, &CutEntry::path);
    if (found != cut.entries.end() && found->path == file.path() &&
        found->kind == Kind::kFile) {
      PutAt(path, *found, entries);
    }
  };
  const CutEntry link = {.path = {}, .kind = Kind::kLink, .link_target = name};
  if (binary != nullptr) {
    add_file(*binary, name);
    const std::string& soname = binary->facts().binary().soname();
    if (CheckName(soname).ok()) PutAt(soname, link, entries);
  }
  for (const v1::FileEntry& entry : manifest.data().files()) {
    const v1::FileEntry* file = index.Follow(entry);
    if (file == nullptr) continue;
    const auto in_pack = PathInPack(library, entry.path());
    if (file == binary) {
      if (FolderOf(entry.path()) == FolderOf(binary->path())) {
        PutAt(std::string(NameOf(entry.path())), link, entries);
      }
    } else if (in_pack && !file->facts().has_binary()) {
      add_file(*file, absl::StrCat(library.name(), "/library/", *in_pack));
    }
  }
  Cut unit;
  for (auto& [path, entry] : entries) unit.entries.push_back(std::move(entry));
  return unit;
}

}  // namespace gfxdepot::artifact
