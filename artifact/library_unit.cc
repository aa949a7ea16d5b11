#include "artifact/library_unit.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "artifact/formats/names.h"
#include "artifact/paths.h"

namespace gfxdepot::artifact {
namespace {

using Kind = CutEntry::Kind;
using Entries = std::map<std::string, CutEntry>;

// Puts `entry` at `path`, with the folders above it. Of two entries with one
// path, a folder wins, and otherwise the first.
void PutAt(const std::string& path, CutEntry entry, Entries& entries) {
  entry.path = path;
  entries.emplace(path, std::move(entry));
  for (std::string folder(FolderOf(path)); !folder.empty();
       folder.resize(FolderOf(folder).size())) {
    entries[folder] = {.path = folder, .kind = Kind::kFolder, .mode = 0755};
  }
}

// As much of the file as the cut has.
void PutFile(const Cut& cut, const v1::FileEntry& file, const std::string& path,
             Entries& entries) {
  const auto found =
      std::ranges::lower_bound(cut.entries, file.path(), {}, &CutEntry::path);
  if (found != cut.entries.end() && found->path == file.path() &&
      found->kind == Kind::kFile) {
    PutAt(path, *found, entries);
  }
}

Cut CutWith(Entries entries) {
  Cut unit;
  for (auto& [path, entry] : entries) unit.entries.push_back(std::move(entry));
  return unit;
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

Cut UnitWith(const Manifest& manifest, const Cut& cut,
             const v1::Library& library) {
  const FileIndex index(manifest.data().files());
  const v1::FileEntry* binary = index.Find(library.binary_path());
  const std::string name(NameOf(library.binary_path()));
  Entries entries;
  const CutEntry link = {.path = {}, .kind = Kind::kLink, .link_target = name};
  if (binary != nullptr) {
    PutFile(cut, *binary, name, entries);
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
      PutFile(cut, *file, absl::StrCat(library.name(), "/library/", *in_pack),
              entries);
    }
  }
  return CutWith(std::move(entries));
}

}  // namespace

absl::StatusOr<Cut> LibraryUnit(const Manifest& manifest, const Cut& cut,
                                const v1::Library& library) {
  const v1::FileEntry* binary =
      FileIndex(manifest.data().files()).Find(library.binary_path());
  if (binary != nullptr && !binary->facts().binary().kpack_name().empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        library.name(),
        " keeps its device code in .kpack archives, so it works only within "
        "its own tree; install the whole artifact"));
  }
  return UnitWith(manifest, cut, library);
}

bool IsKpackArchive(const v1::FileEntry& file) {
  const auto& units = file.facts().units();
  return !units.empty() && !units[0].kpack_name().empty();
}

const v1::FileEntry* BinaryOfUnit(const Manifest& manifest,
                                  const std::string& name) {
  const auto& libraries = manifest.summary().libraries();
  const auto library = std::ranges::find(libraries, name, &v1::Library::name);
  if (library != libraries.end()) {
    return FileIndex(manifest.data().files()).Find(library->binary_path());
  }
  for (const v1::FileEntry& file : manifest.data().files()) {
    const v1::HostBinary& binary = file.facts().binary();
    if (binary.shared() && binary.os() == manifest.summary().os() &&
        IsSharedLibraryName(NameOf(file.path())) &&
        LibraryNameOf(file.path()) == name) {
      return &file;
    }
  }
  return nullptr;
}

absl::StatusOr<Cut> UnitNamed(const Manifest& manifest, const Cut& cut,
                              const std::string& name) {
  const auto& libraries = manifest.summary().libraries();
  const auto library = std::ranges::find(libraries, name, &v1::Library::name);
  if (library != libraries.end()) return UnitWith(manifest, cut, *library);
  if (name == kKpackUnit) {
    Entries entries;
    for (const v1::FileEntry& file : manifest.data().files()) {
      if (!IsKpackArchive(file)) continue;
      PutFile(cut, file, JoinPath(kKpackFolder, NameOf(file.path())), entries);
    }
    return CutWith(std::move(entries));
  }
  const v1::FileEntry* binary = BinaryOfUnit(manifest, name);
  if (binary == nullptr) {
    return absl::DataLossError(absl::StrCat("the artifact has no ", name));
  }
  v1::Library companion;
  companion.set_binary_path(binary->path());
  return UnitWith(manifest, cut, companion);
}

}  // namespace gfxdepot::artifact
