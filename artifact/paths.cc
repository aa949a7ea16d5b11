#include "artifact/paths.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "artifact/formats/names.h"
#include "artifact/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "os/unicode.h"

namespace gfxdepot::artifact {
namespace {

constexpr int kMaxLinkHops = 16;

// Moves `path`, which holds no link, along `target`.
bool Walk(absl::string_view target, FindEntry find, std::string& path,
          int& hops) {
  if (++hops > kMaxLinkHops) return false;
  for (const absl::string_view part :
       absl::StrSplit(target, '/', absl::SkipEmpty())) {
    if (part == ".") continue;
    if (part == "..") {
      path.resize(FolderOf(path).size());
      continue;
    }
    const v1::FileEntry* next = find(JoinPath(path, part));
    if (next == nullptr) return false;
    if (next->kind() != v1::FileEntry::LINK) {
      path = next->path();
    } else if (!Walk(next->link_target(), find, path, hops)) {
      return false;
    }
  }
  return true;
}

absl::Status CheckText(absl::string_view path, absl::string_view text) {
  if (text.size() > kMaxPathSize) {
    return OverLimit(
        absl::StrCat("the path ", Printable(text.substr(0, 60)), "..."),
        kMaxPathSize, "bytes");
  }
  if (std::ranges::any_of(text, absl::ascii_iscntrl)) {
    return UnsafePath(path, "has a control character in a name");
  }
  return ValidUtf8(text) == text
             ? absl::OkStatus()
             : UnsafePath(path, "has a name that is not UTF-8");
}

bool IsAbsolute(absl::string_view path) {
  return absl::StartsWith(path, "/") || absl::StartsWith(path, "\\") ||
         (path.size() > 1 && path[1] == ':' && absl::ascii_isalpha(path[0]));
}

bool IsFolder(const FileIndex& index, absl::string_view path) {
  const v1::FileEntry* entry = index.Find(path);
  return path.empty() ||
         (entry != nullptr && entry->kind() == v1::FileEntry::FOLDER);
}

// ".." may only leave a real folder that is reached without a link. Then no
// chain of links leaves the tree, whichever entries a cut drops.
absl::Status CheckLink(const v1::FileEntry& link, const FileIndex& index) {
  const std::string& target = link.link_target();
  RETURN_IF_ERROR(CheckText(link.path(), target));
  if (target.empty()) return UnsafePath(link.path(), "is a link to nothing");
  const auto leaves = [&] {
    return UnsafePath(link.path(), absl::StrCat("is a link to ", target,
                                                ", which may leave the tree"));
  };
  if (IsAbsolute(target) || absl::StrContains(target, '\\')) return leaves();
  std::string path(FolderOf(link.path()));
  for (const absl::string_view part :
       absl::StrSplit(target, '/', absl::SkipEmpty())) {
    if (part == ".") continue;
    if (part != "..") {
      path = JoinPath(path, part);
    } else if (path.empty() || !IsFolder(index, path)) {
      return leaves();
    } else {
      path.resize(FolderOf(path).size());
    }
  }
  return absl::OkStatus();
}

absl::Status CheckEntry(const v1::FileEntry& entry, const FileIndex& index) {
  const std::string& path = entry.path();
  ASSIGN_OR_RETURN(const std::string clean, CleanPath(path));
  if (path.empty() || clean != path) {
    return UnsafePath(path, "is not in its shortest form");
  }
  if (!IsFolder(index, FolderOf(path))) {
    return UnsafePath(path, absl::StrCat("lies beneath ", FolderOf(path),
                                         ", which is a link or no folder"));
  }
  if ((entry.mode() & ~0775U) != 0) {
    return UnsafePath(path, "is setuid, setgid, sticky or writable by all");
  }
  if (entry.kind() != v1::FileEntry::FILE &&
      (entry.size() != 0 || !entry.pieces().empty() || entry.has_facts())) {
    return UnsafePath(path, "is no file, but has content");
  }
  switch (entry.kind()) {
    case v1::FileEntry::LINK:
      return CheckLink(entry, index);
    case v1::FileEntry::FILE:
    case v1::FileEntry::FOLDER: {
      const uint32_t needed = entry.kind() == v1::FileEntry::FILE ? 0400 : 0700;
      return (entry.mode() & needed) == needed
                 ? absl::OkStatus()
                 : UnsafePath(path, "is closed to its owner");
    }
    default:
      return UnsafePath(path, "is no file, folder or link");
  }
}

// Windows ignores letter case, and dots and spaces at the end of a name.
std::u32string WindowsName(absl::string_view name) {
  return UpperCase(name.substr(0, name.find_last_not_of(". ") + 1));
}

}  // namespace

absl::Status UnsafePath(absl::string_view path, absl::string_view why) {
  return WithReason(absl::DataLossError(Printable(
                        absl::StrCat("unsafe path: ", path, " ", why))),
                    "UNSAFE_PATH");
}

absl::StatusOr<std::string> CleanPath(absl::string_view name) {
  RETURN_IF_ERROR(CheckText(name, name));
  std::vector<absl::string_view> parts;
  for (const absl::string_view part :
       absl::StrSplit(name, absl::ByAnyChar("/\\"), absl::SkipEmpty())) {
    if (part == "..") return UnsafePath(name, "climbs out with \"..\"");
    if (part.size() > kMaxFileNameSize) {
      return OverLimit(absl::StrCat("a name in ", name), kMaxFileNameSize,
                       "bytes");
    }
    if (part != ".") parts.push_back(part);
  }
  std::string path = absl::StrJoin(parts, "/");
  if (IsAbsolute(name) || IsAbsolute(path)) {
    return UnsafePath(name, "is absolute");
  }
  return path;
}

absl::Status CheckEntries(const Files& files) {
  if (static_cast<size_t>(files.size()) > kMaxEntries) {
    return OverLimit("the number of files", kMaxEntries, "entries");
  }
  for (int i = 1; i < files.size(); ++i) {
    const int order = files[i - 1].path().compare(files[i].path());
    if (order == 0) return UnsafePath(files[i].path(), "is a duplicate name");
    if (order > 0) return UnsafePath(files[i].path(), "is out of order");
  }
  const FileIndex index(files);
  for (const v1::FileEntry& entry : files) {
    RETURN_IF_ERROR(CheckEntry(entry, index));
  }
  return absl::OkStatus();
}

absl::Status CheckDistinctOnWindows(absl::Span<const std::string> paths) {
  // Folders are entries too, so it is enough that each one's names differ.
  absl::flat_hash_map<std::pair<absl::string_view, std::u32string>,
                      absl::string_view>
      seen;
  for (const std::string& path : paths) {
    const auto [first, is_new] = seen.emplace(
        std::pair(FolderOf(path), WindowsName(NameOf(path))), path);
    if (!is_new) {
      return UnsafePath(path,
                        absl::StrCat("is a duplicate of ", first->second,
                                     " on Windows, which ignores letter case"));
    }
  }
  return absl::OkStatus();
}

std::vector<std::string> PathsOf(const Files& files) {
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const v1::FileEntry& entry : files) paths.push_back(entry.path());
  return paths;
}

absl::Status CheckNamesOnWindows(absl::Span<const std::string> paths) {
  static const RE2& device = *new RE2(
      R"((?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?)");
  for (const std::string& path : paths) {
    const std::string name(NameOf(path));
    const char* fault = nullptr;
    if (name.ends_with('.') || name.ends_with(' ')) {
      fault = "ends in a dot or a space, which Windows drops";
    }
    if (name.find_first_of(R"(<>:"|?*)") != std::string::npos) {
      fault = R"(has one of <>:"|?*, which no name on Windows can have)";
    }
    if (RE2::FullMatch(name, device)) fault = "is a device's name on Windows";
    if (fault != nullptr) {
      return UnsafePath(path, absl::StrCat(fault, "; rename it"));
    }
  }
  return absl::OkStatus();
}

FileIndex::FileIndex(const Files& files) {
  by_path_.reserve(files.size());
  for (const v1::FileEntry& entry : files) {
    by_path_.emplace(entry.path(), &entry);
  }
}

const v1::FileEntry* FileIndex::Find(absl::string_view path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? nullptr : found->second;
}

const v1::FileEntry* FileIndex::Follow(const v1::FileEntry& entry) const {
  if (entry.kind() != v1::FileEntry::LINK) return &entry;
  const auto end =
      FollowLink(entry, [this](const std::string& path) { return Find(path); });
  return end ? Find(*end) : nullptr;
}

std::optional<std::string> FollowLink(const v1::FileEntry& link,
                                      FindEntry find) {
  std::string path(FolderOf(link.path()));
  int hops = 0;
  if (!Walk(link.link_target(), find, path, hops)) return std::nullopt;
  return path;
}

}  // namespace gfxdepot::artifact
