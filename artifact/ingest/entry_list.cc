#include "artifact/ingest/entry_list.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scan.h"
#include "artifact/limits.h"
#include "base/status.h"

namespace gfxdepot::artifact {
namespace {

// An archive made on Windows has no modes, or lets everyone write.
uint32_t UsableMode(uint32_t mode, bool is_folder) {
  mode &= 0777;
  if (mode == 0) return is_folder ? 0755 : 0644;
  if ((mode & 0002) != 0) mode &= 0755;
  return mode | (is_folder ? 0700 : 0400);
}

bool HaveSameContent(const v1::FileEntry& a, const v1::FileEntry& b) {
  const auto same = [](const v1::FilePiece& one, const v1::FilePiece& other) {
    return one.size() == other.size() && one.digest() == other.digest();
  };
  return a.kind() == b.kind() && a.link_target() == b.link_target() &&
         std::ranges::equal(a.pieces(), b.pieces(), same);
}

// The way from `folder` to `path`, both from the top.
std::string RelativeTo(absl::string_view folder, absl::string_view path) {
  std::string up;
  for (; !absl::StartsWith(path, JoinPath(folder, ""));
       folder = FolderOf(folder)) {
    up += "../";
  }
  return absl::StrCat(up, path.substr(JoinPath(folder, "").size()));
}

}  // namespace

absl::StatusOr<v1::FileEntry*> EntryList::NewEntry(const std::string& path,
                                                   v1::FileEntry::Kind kind) {
  const auto add = [this](absl::string_view name, v1::FileEntry::Kind as) {
    auto entry = std::make_unique<v1::FileEntry>();
    entry->set_path(std::string(name));
    entry->set_kind(as);
    if (as == v1::FileEntry::FOLDER) entry->set_mode(UsableMode(0, true));
    return entries_.emplace(name, std::move(entry)).first->second.get();
  };
  if (const auto found = entries_.find(path); found != entries_.end()) {
    const bool was_folder = found->second->kind() == v1::FileEntry::FOLDER;
    if (was_folder && kind == v1::FileEntry::FOLDER) return found->second.get();
    if (was_folder && kind == v1::FileEntry::LINK) {
      return UnsafePath(path, "is a link with entries beneath it");
    }
    v1::FileEntry& repeat = repeats_.emplace_back().entry;
    repeat.set_path(path);
    repeat.set_kind(kind);
    return &repeat;
  }
  for (absl::string_view folder = FolderOf(path);
       !folder.empty() && !entries_.contains(folder);
       folder = FolderOf(folder)) {
    add(folder, v1::FileEntry::FOLDER);
  }
  RETURN_IF_ERROR(CheckTotals(entries_.size() + 1, 0, 0));
  return add(path, kind);
}

absl::Status EntryList::LeaveOutVersionControl(const Member& member,
                                               const std::string& folder) {
  left_out_.emplace(folder, Omission::kVersionControl);
  if (member.kind == MemberKind::kFile && !member.link_target.empty()) {
    hard_links_[CleanPath(member.link_target).value_or("")] = folder;
  }
  // An archive need not list the folder above it, which stays.
  const std::string above(FolderOf(folder));
  return above.empty() ? absl::OkStatus()
                       : NewEntry(above, v1::FileEntry::FOLDER).status();
}

absl::StatusOr<v1::FileEntry*> EntryList::Add(const Member& member) {
  if (const std::string folder = screen_.VersionControlOf(
          member.name, member.kind == MemberKind::kFolder);
      !folder.empty()) {
    RETURN_IF_ERROR(LeaveOutVersionControl(member, folder));
    return nullptr;
  }
  ASSIGN_OR_RETURN(const std::string path, CleanPath(member.name));
  if (member.kind == MemberKind::kSpecial) {
    return UnsafePath(path, "is a device file, a pipe or a socket");
  }
  if (member.kind == MemberKind::kFolder) {
    if (path.empty()) return nullptr;
    ASSIGN_OR_RETURN(auto* folder, NewEntry(path, v1::FileEntry::FOLDER));
    folder->set_mode(UsableMode(member.mode, true));
    return nullptr;
  }
  if (path.empty()) return UnsafePath(member.name, "is a file with no name");
  if (member.kind != MemberKind::kLink) return AddFile(member, path);
  ASSIGN_OR_RETURN(auto* link, NewEntry(path, v1::FileEntry::LINK));
  link->set_link_target(member.link_target.substr(0, kMaxPathSize + 1));
  return nullptr;
}

absl::StatusOr<v1::FileEntry*> EntryList::AddFile(const Member& member,
                                                  const std::string& path) {
  if ((member.mode & 06000) != 0) {
    return UnsafePath(path, "has the setuid or setgid bit");
  }
  const bool is_repeat = entries_.contains(path);
  ASSIGN_OR_RETURN(auto* file, NewEntry(path, v1::FileEntry::FILE));
  file->set_mode(UsableMode(member.mode, false));
  ASSIGN_OR_RETURN(const std::string other, CleanPath(member.link_target));
  if (member.kind == MemberKind::kHardLink) {
    (is_repeat ? repeats_.back().source : hard_links_[path]) = other;
    return nullptr;
  }
  if (!other.empty() && !is_repeat) hard_links_[other] = path;
  file->set_size(member.size);
  return file;
}

bool EntryList::Any(absl::FunctionRef<bool(const v1::FileEntry&)> holds) const {
  return std::ranges::any_of(
      entries_, [&](const auto& named) { return holds(*named.second); });
}

bool EntryList::IsLeftOut(absl::string_view path) const {
  for (; !path.empty(); path = FolderOf(path)) {
    if (left_out_.contains(path)) return true;
  }
  return false;
}

EntryList::Way EntryList::Follow(const v1::FileEntry& link) const {
  Way way;
  way.ends =
      FollowLink(link, [&](const std::string& path) -> const v1::FileEntry* {
        if (const auto omitted = left_out_.find(path);
            omitted != left_out_.end()) {
          way.omission = omitted->second;
          return nullptr;
        }
        const auto entry = entries_.find(path);
        return entry == entries_.end() ? nullptr : entry->second.get();
      }).has_value();
  return way;
}

void EntryList::RemoveOmissions() {
  if (left_out_.empty()) return;
  for (const auto& [path, entry] : entries_) {
    if (entry->kind() != v1::FileEntry::LINK) continue;
    if (const std::optional<Omission> met = Follow(*entry).omission) {
      left_out_.emplace(
          path, met == Omission::kAbsoluteLink ? *met : Omission::kLink);
    }
  }
  for (const auto& [path, why] : left_out_) entries_.erase(path);
}

std::vector<v1::Problem> EntryList::Omissions() const {
  std::vector<v1::Problem> problems;
  problems.reserve(left_out_.size());
  for (const auto& [path, why] : left_out_) {
    problems.push_back(OmissionProblem(path, why));
  }
  return problems;
}

absl::Status EntryList::FillHardLinks(const SecretsByPath& secrets) {
  for (const auto& [path, secret] : secrets) {
    if (!screen_.Allows(path)) left_out_.emplace(path, secret);
  }
  // Copies could otherwise multiply a large file's records without bound.
  size_t copied = 0;
  const absl::btree_map<std::string, std::string> sorted(hard_links_.begin(),
                                                         hard_links_.end());
  for (auto [path, source] : sorted) {
    if (hard_links_.contains(source)) source = hard_links_[source];
    if (IsLeftOut(path)) continue;
    const auto secret = secrets.find(source);
    if (secret != secrets.end() && !screen_.Allows(path)) {
      left_out_.emplace(path, secret->second);
      continue;
    }
    if (IsLeftOut(source)) {
      left_out_.emplace(path, Omission::kLink);
      continue;
    }
    const auto from = entries_.find(source);
    const auto to = entries_.find(path);
    if (from == entries_.end() || to == entries_.end() ||
        hard_links_.contains(source) ||
        from->second->kind() == v1::FileEntry::FOLDER ||
        to->second->kind() != v1::FileEntry::FILE) {
      return UnsafePath(path,
                        absl::StrCat("is a hard link to ", source,
                                     ", which is no file of the archive"));
    }
    copied += from->second->ByteSizeLong();
    if (copied > kMaxManifestSize) {
      return OverLimit("the manifest", kMaxManifestSize, "bytes");
    }
    *to->second = *from->second;
    to->second->set_path(path);
    if (!IsScannedAlike(path, source)) to->second->clear_facts();
  }
  return absl::OkStatus();
}

// `find | tar -T -` names most files several times. Of two that differ, tools
// disagree on which counts.
absl::Status EntryList::CheckRepeats() const {
  for (const auto& [repeat, source] : repeats_) {
    const std::string& path = repeat.path();
    if (IsLeftOut(path)) continue;
    const auto linked = entries_.find(source);
    if (!HaveSameContent(*entries_.at(path),
                         linked != entries_.end() ? *linked->second : repeat)) {
      return UnsafePath(path,
                        "is a duplicate name, with other content; extract the "
                        "archive and give the folder");
    }
  }
  return absl::OkStatus();
}

// A package is unpacked at "/", so such a link may mean one of its own files.
void EntryList::MendAbsoluteLinks() {
  std::vector<const v1::FileEntry*> mended;
  for (const auto& [path, entry] : entries_) {
    const absl::string_view target = entry->link_target();
    if (!absl::StartsWith(target, "/")) continue;
    const std::string inner = CleanPath(absl::StrCat(".", target)).value_or("");
    if (inner.empty()) {
      left_out_.emplace(path, Omission::kAbsoluteLink);
    } else {
      entry->set_link_target(RelativeTo(FolderOf(path), inner));
      mended.push_back(entry.get());
    }
  }
  for (const v1::FileEntry* link : mended) {
    const Way way = Follow(*link);
    if (!way.ends && !way.omission) {
      left_out_.emplace(link->path(), Omission::kAbsoluteLink);
    }
  }
}

absl::Status EntryList::Settle(const SecretsByPath& secrets) {
  RETURN_IF_ERROR(FillHardLinks(secrets));
  return CheckRepeats();
}

absl::Status EntryList::Absorb(EntryList other, const std::string& archive) {
  for (auto& [path, entry] : other.entries_) {
    std::unique_ptr<v1::FileEntry>& known = entries_[path];
    if (known == nullptr) {
      known = std::move(entry);
      origins_[known.get()] = archives_.size();
    } else if (HaveSameContent(*known, *entry)) {
      known->set_mode(known->mode() | entry->mode());
    } else {
      return WithReason(
          absl::DataLossError(absl::StrCat(
              path, " differs between ", archives_[origins_[known.get()]],
              " and ", archive,
              "; leave one of them out, or upload them under two names")),
          "CONFLICTING_FILES");
    }
  }
  archives_.push_back(archive);
  left_out_.merge(other.left_out_);
  const uint64_t size = Size();
  return CheckTotals(entries_.size(), size, size);
}

uint64_t EntryList::Size() const {
  uint64_t size = 0;
  for (const auto& [path, entry] : entries_) size += entry->size();
  return size;
}

Files EntryList::Finish() {
  MendAbsoluteLinks();
  RemoveOmissions();
  Files files;
  for (auto& [path, entry] : entries_) files.AddAllocated(entry.release());
  entries_.clear();
  return files;
}

}  // namespace gfxdepot::artifact
