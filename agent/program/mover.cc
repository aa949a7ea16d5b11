#include "agent/program/mover.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/names.h"
#include "artifact/library_unit.h"
#include "base/digest.h"
#include "base/status.h"
#include "os/identity.h"

namespace gfxdepot::agent {
namespace {

using Fate = PlacedFiles::Fate;

bool IsRealFolder(const Path& path) {
  const absl::StatusOr<FileInfo> info = ExamineEntry(path);
  return info.ok() && info->type == FileType::kFolder;
}

bool AreOneEntry(const Path& a, const Path& b) {
  const absl::StatusOr<std::string> target = ReadLink(a);
  if (target.ok() || ReadLink(b).ok()) return target == ReadLink(b);
  return IsSameFile(a, b);
}

// The new name is durable before the old one goes.
absl::Status Move(const Path& from, const Path& to) {
  RETURN_IF_ERROR(RenameDurably(from, to));
  return SyncFolder(from.parent_path());
}

absl::Status RemoveIfEmpty(const Path& folder) {
  const absl::Status removed = RemoveEmptyFolder(folder);
  if (absl::IsFailedPrecondition(removed)) return SyncFolder(folder);
  return absl::IsNotFound(removed) ? absl::OkStatus() : removed;
}

// The binary and its links come first.
Entries InOrder(const PlacedFiles& files) {
  Entries paths;
  for (const auto& [path, fate] : files.fates()) paths.push_back(path);
  std::ranges::partition(paths, IsBinary);
  return paths;
}

}  // namespace

absl::Status Mover::Store(const Entries& entries) {
  const Path store = OriginalsOf(root_, library_);
  for (const std::string& entry : entries) {
    if (!Exists(program_ / entry)) continue;
    RETURN_IF_ERROR(MakeFolders((store / entry).parent_path()));
    RETURN_IF_ERROR(
        Merge(program_ / entry, store / entry, entry, Winner::kArriving));
  }
  return absl::OkStatus();
}

absl::Status Mover::StoreSuperseded(const Entries& entries,
                                    const Path& arriving,
                                    const v1::StoredTree& tree) {
  // The folder holds the archives of other libraries too.
  const auto is_for_them = [&](const std::string& path) {
    return library_ != artifact::kKpackUnit &&
           absl::c_any_of(
               artifact::TargetsInName(path), [&](const auto& named) {
                 return absl::c_linear_search(tree.cut_processors(),
                                              named.processor().name());
               });
  };
  Entries superseded;
  for (const std::string& entry : entries) {
    if (!IsRealFolder(program_ / entry)) {
      superseded.push_back(entry);
      continue;
    }
    WalkFolder(
        program_ / entry, [&](const std::string& inner, const FileInfo& info) {
          const std::string path = Path(entry) / inner;
          const bool merges =
              info.type == FileType::kFolder && IsRealFolder(arriving / path);
          const bool leaves =
              is_for_them(path) || (!merges && Exists(arriving / path));
          if (leaves) superseded.push_back(path);
          return !leaves;
        });
  }
  RETURN_IF_ERROR(Store(superseded));
  // The owner must be able to empty the folders that lead to them.
  for (const Path path : superseded) {
    for (Path up = path.parent_path(); root_.owner() && !up.empty();
         up = up.parent_path()) {
      HandOver(*root_.owner(), root_.own_folder(),
               Path(kOriginals) / library_ / up, /*deep=*/false);
    }
  }
  return absl::OkStatus();
}

absl::Status Mover::Remove(const v1::PlacedLibrary& placed) {
  const absl::StatusOr<PlacedFiles> files = PlacedFiles::Examine(root_, placed);
  if (absl::IsNotFound(files.status()) || absl::IsDataLoss(files.status())) {
    // With no manifest, nothing shows which of them are ours.
    Entries entries(placed.entries().begin(), placed.entries().end());
    std::ranges::partition(entries, IsBinary);
    for (const std::string& entry : entries) {
      RETURN_IF_ERROR(SetAside(program_ / entry, entry));
    }
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(files.status());
  bool binary_gone = false;
  for (const std::string& path : InOrder(*files)) {
    if (!IsBinary(path) && !std::exchange(binary_gone, true)) {
      RETURN_IF_ERROR(SyncFolder(program_));
    }
    const Fate fate = files->fates().at(path);
    if (fate == Fate::kMissing) continue;
    RETURN_IF_ERROR(fate == Fate::kChanged ? SetAside(program_ / path, path)
                                           : RemoveFile(program_ / path));
  }
  return Tidy(*files);
}

absl::Status Mover::MoveIn(const Path& source, Winner winner) {
  if (!Exists(source)) return absl::OkStatus();
  ASSIGN_OR_RETURN(Entries entries, ListFolder(source));
  std::ranges::partition(entries, std::not_fn(IsBinary));
  for (const std::string& entry : entries) {
    RETURN_IF_ERROR(Merge(source / entry, program_ / entry, entry,
                          IsBinary(entry) ? Winner::kArriving : winner));
  }
  return absl::OkStatus();
}

absl::Status Mover::Disown(const PlacedFiles& files) {
  const Path originals = OriginalsOf(root_, library_);
  const Entries binaries = files.ForeignBinaries();
  // An update that brought only a binary counts on the kernels that it had.
  const bool keeps_kernels = !binaries.empty() && files.KernelsUntouched();
  Entries links;
  for (const auto& [path, fate] : files.fates()) {
    if (fate == Fate::kChanged || fate == Fate::kMissing) continue;
    if (ReadLink(program_ / path).ok()) {
      links.push_back(path);
    } else if (fate == Fate::kUntouched || IsBinary(path)) {
      RETURN_IF_ERROR(RemoveFile(program_ / path));
    }
  }
  // Backwards, since the shorter names lead to the longer.
  std::ranges::reverse(links);
  for (const std::string& link : links) {
    RETURN_IF_ERROR(MendLink(link, originals, binaries));
  }
  RETURN_IF_ERROR(Tidy(files));
  for (const std::string& entry : NamesIn(originals)) {
    if (!keeps_kernels || IsBinary(entry)) continue;
    RETURN_IF_ERROR(
        Merge(originals / entry, program_ / entry, entry, Winner::kPresent));
  }
  std::string earlier;
  if (Exists(originals)) {
    ASSIGN_OR_RETURN(const Path shelved,
                     Shelve(originals, kSuperseded,
                            absl::StrCat(library_, "-", RandomHex(4))));
    earlier = absl::StrCat(" The files from before that are in ",
                           shelved.string(), ".");
  }
  notes_.push_back(
      absl::StrCat("The swapped ", library_, " in ", program_.string(),
                   files.Uninstalled() && binaries.empty()
                       ? " was removed, probably with the program"
                       : " was overwritten, probably by the program's update",
                   ".", earlier));
  return absl::OkStatus();
}

absl::Status Mover::SetAside(const Path& path, const Path& inner) {
  if (!Exists(path)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Path kept,
                   Shelve(path, kKept, Path(RandomHex(4)) / inner));
  notes_.push_back(absl::StrCat((program_ / inner).string(),
                                " had to make way, and is kept as ",
                                kept.string(), "."));
  return absl::OkStatus();
}

absl::Status Mover::Merge(const Path& from, const Path& to, const Path& inner,
                          Winner winner) {
  if (IsRealFolder(from) && IsRealFolder(to)) {
    ASSIGN_OR_RETURN(const Entries names, ListFolder(from));
    for (const std::string& name : names) {
      RETURN_IF_ERROR(Merge(from / name, to / name, inner / name, winner));
    }
    RETURN_IF_ERROR(RemoveIfEmpty(from));
    return SyncFolder(from.parent_path());
  }
  // A power cut in the middle of a move can leave it under both names.
  if (AreOneEntry(from, to)) {
    RETURN_IF_ERROR(RemoveFile(from));
    return SyncFolder(from.parent_path());
  }
  if (Exists(to) && winner == Winner::kPresent && !IsRealFolder(from)) {
    return SetAside(from, inner);
  }
  RETURN_IF_ERROR(SetAside(to, inner));
  return Move(from, to);
}

absl::Status Mover::Tidy(const PlacedFiles& files) const {
  const Entries& folders = files.folders();
  for (const std::string& folder : Entries(folders.rbegin(), folders.rend())) {
    RETURN_IF_ERROR(RemoveIfEmpty(program_ / folder));
  }
  return SyncFolder(program_);
}

// A link to the binary that has gone may stand where the program has one.
absl::Status Mover::MendLink(const std::string& name, const Path& originals,
                             const Entries& binaries) const {
  const Path link = program_ / name;
  const std::string own = ReadLink(originals / name).value_or("");
  const bool leads_on = RealPath(link).ok();
  if (leads_on && (Exists(originals / name) || binaries.empty())) {
    return absl::OkStatus();
  }
  std::string target;
  for (const std::string& binary : binaries) {
    if (binary.starts_with(name + ".")) target = binary;
  }
  if (leads_on && !target.empty()) return absl::OkStatus();
  if (!own.empty() && RealPath(program_ / own).ok()) target = own;
  RETURN_IF_ERROR(RemoveFile(link));
  if (target.empty() || !Exists(originals / name)) return absl::OkStatus();
  RETURN_IF_ERROR(MakeLink(target, link));
  if (root_.owner()) HandOver(*root_.owner(), program_, name, /*deep=*/false);
  return absl::OkStatus();
}

absl::StatusOr<Path> Mover::Shelve(const Path& path, const Path& shelf,
                                   const Path& inner) const {
  Path place = root_.own_folder() / shelf / inner;
  const absl::Status made = MakeFolders(place.parent_path());
  if (absl::IsResourceExhausted(made)) {
    place = root_.own_folder() / absl::StrCat(kKept, "-", RandomHex(4), "-",
                                              path.filename().string());
  } else {
    RETURN_IF_ERROR(made);
  }
  // The owner must be able to empty the folders that lead to it.
  for (Path up = inner.parent_path(); root_.owner() && !up.empty();
       up = up.parent_path()) {
    HandOver(*root_.owner(), *root_.program_folder(), kSwapFolder / shelf / up,
             /*deep=*/false);
  }
  RETURN_IF_ERROR(Move(path, place));
  return place;
}

}  // namespace gfxdepot::agent
