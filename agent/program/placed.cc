#include "agent/program/placed.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/host/library_file.h"
#include "agent/root/trees.h"
#include "artifact/formats/names.h"
#include "artifact/ingest/installed.h"
#include "artifact/library_unit.h"
#include "artifact/output/tree.h"
#include "base/digest.h"
#include "base/status.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

using Kind = artifact::CutEntry::Kind;

struct TimeSpan {
  absl::Time first = absl::InfiniteFuture();
  absl::Time last = absl::InfinitePast();
};

absl::Time ExactTime(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) +
         absl::Nanoseconds(time.nanos());
}

void SetExactTime(absl::Time time, google::protobuf::Timestamp& out) {
  const timespec parts = absl::ToTimespec(time);
  out.set_seconds(parts.tv_sec);
  out.set_nanos(parts.tv_nsec);
}

TimeSpan WriteTimes(const Root& root, const v1::PlacedLibrary& placed) {
  if (placed.has_last_write_time()) {
    return {ExactTime(placed.first_write_time()),
            ExactTime(placed.last_write_time())};
  }
  // They were copied from the tree, and then moved out of this folder.
  const auto tree = ExamineEntry(root.TreeFolder(placed.tree()));
  const auto incoming = ExamineEntry(root.own_folder() / "incoming");
  return {tree.ok() ? tree->modified : absl::InfinitePast(),
          incoming.ok() ? incoming->modified : absl::InfiniteFuture()};
}

// The cut, with the links that the swap added for the program's sake.
absl::StatusOr<artifact::Cut> PlacedCut(const Root& root,
                                        const v1::PlacedLibrary& placed) {
  ASSIGN_OR_RETURN(artifact::Cut cut, CutOf(root, placed.tree()));
  const auto has = [&](const std::string& path) {
    return std::ranges::count(cut.entries, path, &artifact::CutEntry::path) > 0;
  };
  const auto binary = std::ranges::find_if(
      cut.entries, [](const auto& entry) { return IsBinary(entry.path); });
  if (binary == cut.entries.end()) return cut;
  const std::string usual = binary->path;
  for (const std::string& entry : placed.entries()) {
    if (has(entry)) continue;
    const std::string target =
        ReadLink(*root.program_folder() / entry).value_or("");
    cut.entries.push_back({.path = entry,
                           .kind = Kind::kLink,
                           .link_target = has(target) ? target : usual});
  }
  return cut;
}

// A name that a program asks the loader for, and not a file's full version.
bool IsLoadedName(const std::string& name) {
  return !RE2::PartialMatch(name, R"(\.so\.\d+\.)");
}

// Those in the program's folder that use the unit's kernels.
Entries BinariesFor(const Root& root, const std::string& library) {
  const Path& folder = *root.program_folder();
  Entries binaries = NamesIn(folder);
  std::erase_if(binaries, [&](const std::string& name) {
    if (!IsBinary(name)) return true;
    return library == artifact::kKpackUnit
               ? KpackMarkerOf(folder / name).name.empty()
               : artifact::LibraryNameOf(name) != library;
  });
  return binaries;
}

// A copy of the folder keeps it, and an update does not: a build's id, or its
// time, is at the start of its file.
std::string MarkOfBinaries(const Root& root, const std::string& library) {
  std::string text;
  for (const std::string& name : BinariesFor(root, library)) {
    const auto file = File::OpenRegular(*root.program_folder() / name);
    if (!file) continue;
    artifact::FileBytes bytes(*file, file->Size().value_or(0));
    absl::StrAppend(&text, name, " ", bytes.size(), " ",
                    bytes.ReadUpTo(0, 1 << 20).value_or(""));
  }
  return ShortId(Digest::Of(text).hex());
}

}  // namespace

const std::string& NameOf(const v1::PlacedLibrary& placed) {
  return placed.tree().libraries(0);
}

bool IsBinary(const std::string& path) {
  return artifact::IsSharedLibraryName(path);
}

Path HomeOf(const Root& root, const std::string& library) {
  const Path& folder = *root.program_folder();
  return library == artifact::kKpackUnit ? folder.parent_path() : folder;
}

absl::StatusOr<Entries> EntriesOf(const Path& folder,
                                  const std::string& library) {
  if (library == artifact::kKpackUnit) {
    return Entries(Exists(folder / artifact::kKpackFolder) ? 1 : 0,
                   artifact::kKpackFolder);
  }
  ASSIGN_OR_RETURN(Entries entries, ListFolder(folder));
  std::erase_if(entries, [&](const std::string& entry) {
    return !(IsBinary(entry) && artifact::LibraryNameOf(entry) == library) &&
           !absl::EqualsIgnoreCase(entry, library);
  });
  std::ranges::partition(entries, IsBinary);
  return entries;
}

Path OriginalsOf(const Root& root, const std::string& library) {
  return root.own_folder() / kOriginals / library;
}

absl::StatusOr<PlacedFiles> PlacedFiles::Examine(
    const Root& root, const v1::PlacedLibrary& placed) {
  PlacedFiles files;
  files.library_ = NameOf(placed);
  files.program_ = HomeOf(root, files.library_);
  files.beside_ = placed.beside();
  files.binaries_changed_ =
      !placed.binaries_mark().empty() &&
      placed.binaries_mark() != MarkOfBinaries(root, files.library_);
  ASSIGN_OR_RETURN(const artifact::Cut cut, PlacedCut(root, placed));
  ASSIGN_OR_RETURN(const auto found, artifact::VerifyTree(cut, files.program_));
  std::map<std::string, std::string> damage;
  for (const auto& [path, what] : found) {
    // Windows disks have no modes.
    if (!absl::StrContains(what, "mode")) damage[path] = what;
  }
  if (!damage.empty()) {
    files.damage_ = damage.begin()->first + " " + damage.begin()->second;
  }
  const TimeSpan written = WriteTimes(root, placed);
  for (const artifact::CutEntry& entry : cut.entries) {
    const Path parent = Path(entry.path).parent_path();
    const auto info = ExamineEntry(files.program_ / entry.path);
    files.closed_ |= info.ok() && !ReadableByAll(*info);
    // What lies behind a link that took a folder's place is somebody else's.
    if (!info.ok() ||
        (!parent.empty() &&
         !absl::c_linear_search(files.folders_, parent.string()))) {
      if (entry.kind != Kind::kFolder) {
        files.fates_[entry.path] = Fate::kMissing;
      }
    } else if (damage.contains(entry.path)) {
      files.fates_[entry.path] = Fate::kChanged;
    } else if (entry.kind == Kind::kFolder) {
      files.folders_.push_back(entry.path);
    } else {
      files.fates_[entry.path] =
          info->modified < written.first || info->modified > written.last
              ? Fate::kRewritten
              : Fate::kUntouched;
    }
  }
  WalkFolder(OriginalsOf(root, files.library_),
             [&](const std::string& inner, const FileInfo& info) {
               if (info.type != FileType::kFolder) {
                 files.originals_.push_back(inner);
               }
               return true;
             });
  return files;
}

bool PlacedFiles::Overwritten() const {
  // An update brings most of the program's files back. A user, a few.
  const auto back = absl::c_count_if(originals_, [&](const std::string& path) {
    return Exists(program_ / path) && !IsOurs(path);
  });
  const bool most_are_back = 2 * back > std::ssize(originals_);
  if (beside_) return most_are_back || binaries_changed_;
  if (!HasBinary()) {
    const auto kernels = ListFolder(program_ / library_ / "library");
    return most_are_back || (!AnyUntouched() && !damage_.empty() &&
                             kernels.ok() && !kernels->empty());
  }
  // With all else untouched, it is the user's spare copy, or a patch of ours.
  const auto is_update = [&](const std::string& binary) {
    return IsLoadedName(binary) ||
           (fates_.contains(binary) &&
            absl::c_linear_search(originals_, binary)) ||
           !absl::c_all_of(fates_, [&](const auto& entry) {
             return entry.first == binary || entry.second == Fate::kUntouched;
           });
  };
  const auto is_replaced = [&](const auto& entry) {
    if (!IsBinary(entry.first) || entry.second != Fate::kChanged) return false;
    const absl::StatusOr<Path> real = RealPath(program_ / entry.first);
    return real.ok() &&
           (most_are_back || !fates_.contains(real->filename().string()));
  };
  return absl::c_any_of(ForeignBinaries(), is_update) ||
         absl::c_any_of(fates_, is_replaced);
}

bool PlacedFiles::Uninstalled() const {
  if (library_ == artifact::kKpackUnit) return false;
  if (!HasBinary()) {
    return absl::c_none_of(EntriesOf(program_, library_).value_or(Entries()),
                           IsBinary);
  }
  // ldconfig makes the link anew, to the binary that was left.
  const auto taken = [&](const std::string& path) {
    return !Exists(program_ / path) ||
           (IsBinary(path) && Has(path, Fate::kRewritten) &&
            ReadLink(program_ / path).ok());
  };
  const auto missed = [&](const auto& entry) {
    return entry.second == Fate::kMissing &&
           (originals_.empty()
                ? IsBinary(entry.first)
                : absl::c_linear_search(originals_, entry.first));
  };
  return absl::c_all_of(originals_, taken) && absl::c_any_of(fates_, missed);
}

Entries PlacedFiles::ForeignBinaries() const {
  Entries entries = EntriesOf(program_, library_).value_or(Entries());
  std::erase_if(entries, [&](const std::string& entry) {
    return !IsBinary(entry) || IsOurs(entry) ||
           ReadLink(program_ / entry).ok() ||
           (fates_.contains(entry) &&
            !artifact::ReadInstalledBinary(program_ / entry).ok());
  });
  return entries;
}

bool PlacedFiles::AnyUntouched() const {
  return absl::c_any_of(fates_, [](const auto& entry) {
    return entry.second == Fate::kUntouched;
  });
}

bool PlacedFiles::KernelsUntouched() const {
  const std::string kernels = library_ + "/library";
  bool untouched = absl::c_linear_search(folders_, kernels);
  WalkFolder(program_ / kernels,
             [&](const std::string& inner, const FileInfo& info) {
               untouched &= info.type == FileType::kFolder ||
                            fates_.contains(absl::StrCat(kernels, "/", inner));
               return true;
             });
  return untouched && absl::c_all_of(fates_, [](const auto& entry) {
           return IsBinary(entry.first) || entry.second == Fate::kUntouched;
         });
}

bool PlacedFiles::IsOurs(const std::string& path) const {
  return Has(path, Fate::kUntouched) || Has(path, Fate::kRewritten);
}

bool PlacedFiles::Has(const std::string& path, Fate fate) const {
  return fates_.contains(path) && fates_.at(path) == fate;
}

bool PlacedFiles::HasBinary() const {
  return absl::c_any_of(
      fates_, [](const auto& entry) { return IsBinary(entry.first); });
}

absl::Status Adopt(const Root& root, v1::PlacedLibrary& placed) {
  const Path program = HomeOf(root, NameOf(placed));
  if (placed.beside()) {
    placed.set_binaries_mark(MarkOfBinaries(root, NameOf(placed)));
  }
  ASSIGN_OR_RETURN(const artifact::Cut cut, PlacedCut(root, placed));
  TimeSpan written;
  for (const artifact::CutEntry& entry : cut.entries) {
    if (root.owner()) {
      HandOver(*root.owner(), program, entry.path, /*deep=*/false);
    }
    const absl::StatusOr<FileInfo> info = ExamineEntry(program / entry.path);
    if (!info.ok() || entry.kind == Kind::kFolder) continue;
    written = {std::min(written.first, info->modified),
               std::max(written.last, info->modified)};
  }
  if (written.first <= written.last) {
    SetExactTime(written.first, *placed.mutable_first_write_time());
    SetExactTime(written.last, *placed.mutable_last_write_time());
  }
  ASSIGN_OR_RETURN(*placed.mutable_files_stamp(),
                   StampOf(root, NameOf(placed)));
  return absl::OkStatus();
}

absl::StatusOr<std::string> StampOf(const Root& root,
                                    const std::string& library) {
  const Path program = HomeOf(root, library);
  ASSIGN_OR_RETURN(const Entries entries, EntriesOf(program, library));
  std::string stamp = FilesStamp(program, entries);
  if (library != artifact::kKpackUnit) return stamp;
  return stamp + FilesStamp(*root.program_folder(), BinariesFor(root, library));
}

}  // namespace gfxdepot::agent
