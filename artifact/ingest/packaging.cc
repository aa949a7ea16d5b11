#include "artifact/ingest/packaging.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/decompressor.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scan.h"
#include "artifact/ingest/member_content.h"
#include "artifact/paths.h"
#include "base/status.h"

namespace gfxdepot::artifact {
namespace {

bool IsNamedAsSideFile(absl::string_view name) {
  return absl::StartsWith(name, "._") || name == ".DS_Store";
}

// AppleDouble, or the Finder's own.
bool StartsAsSideFile(absl::string_view start) {
  return absl::StartsWith(start, {"\0\5\26\7", 4}) ||
         absl::StartsWith(start, {"\0\0\0\1Bud1", 8});
}

// An image's layers are named by digest. A conda package's second archive only
// describes it.
bool IsNamedAsArchive(absl::string_view name) {
  static const RE2& form = *new RE2(
      R"((?i).+\.(zip|7z|rar|deb|rpm|whl|conda|tar(\.\w+)?|t[gx]z|tbz2?|tzst))"
      R"(|[0-9a-f]{64})");
  static const RE2& description = *new RE2(R"(info-.+\.tar\.zst)");
  const re2::StringPiece text(name.data(), name.size());
  return RE2::FullMatch(text, form) && !RE2::FullMatch(text, description);
}

// Gives the member's first bytes, and leaves it as good as unread.
absl::StatusOr<std::string> Peek(Member& member) {
  if (member.on_disk.empty()) {
    ASSIGN_OR_RETURN(std::string start,
                     ReadStart(member.read, kArchiveMarkReach));
    member.read = Prepend(start, member.read);
    return start;
  }
  ASSIGN_OR_RETURN(const File file,
                   File::Open(member.on_disk, OpenMode::kRead));
  return FileBytes(file, member.size).ReadUpTo(0, kArchiveMarkReach);
}

}  // namespace

bool IsNamedAsPackage(absl::string_view name) {
  static const RE2& form = *new RE2(R"((?i)[^.].*\.(deb|rpm|whl|conda))");
  return RE2::FullMatch(std::string(NameOf(name)), form);
}

std::optional<PackageFolder> AsPackageFolder(const Path& folder) {
  PackageFolder found;
  WalkFolder(folder, [&](const std::string& inner, const FileInfo& info) {
    if (info.type == FileType::kFolder) return true;
    (IsNamedAsPackage(inner) ? found.packages : found.other_files)
        .push_back(inner);
    return false;
  });
  const auto is_binary = [&](const std::string& inner) {
    const std::optional<File> file = File::OpenRegular(folder / inner);
    return file && StartsAsBinary(FileBytes(*file, file->Size().value_or(0))
                                      .ReadUpTo(0, kArchiveMarkReach)
                                      .value_or(""));
  };
  if (found.packages.size() < 2 ||
      std::ranges::any_of(found.other_files, is_binary)) {
    return std::nullopt;
  }
  return found;
}

absl::Status Packaging::Sort(const Member& member, VisitMember visit) {
  // One that is not clean is refused further on.
  const std::string path = CleanPath(member.name).value_or("");
  const absl::string_view name = NameOf(path);
  if (member.kind == MemberKind::kFolder &&
      absl::StrContains(absl::StrCat("/", path, "/"), "/__MACOSX/")) {
    return absl::OkStatus();
  }
  const bool may_be_side_file = IsNamedAsSideFile(name);
  // GNU tar stores a repeat as a hard link to itself.
  if (member.kind == MemberKind::kHardLink &&
      (may_be_side_file ||
       (held_ && path == archives_[0] &&
        CleanPath(member.link_target).value_or("") == path))) {
    return absl::OkStatus();
  }
  if (member.kind != MemberKind::kFile ||
      (!may_be_side_file && !IsNamedAsArchive(name))) {
    return visit(member);
  }
  Member unread = member;
  ASSIGN_OR_RETURN(const std::string start, Peek(unread));
  if (may_be_side_file && StartsAsSideFile(start)) return absl::OkStatus();
  if (may_be_side_file || !StartsAsArchive(start)) return visit(unread);
  archives_.push_back(path);
  return held_ ? visit(unread) : Hold(std::move(unread));
}

absl::Status Packaging::Hold(Member member) {
  if (member.on_disk.empty()) {
    ASSIGN_OR_RETURN(folder_, TempFolder::Create());
    member.on_disk = folder_->path() / "inner";
    ASSIGN_OR_RETURN(const File copy,
                     File::Open(member.on_disk, OpenMode::kCreate));
    RETURN_IF_ERROR(CopyContent(member, copy));
    member.read = {};
  }
  held_ = std::move(member);
  return absl::OkStatus();
}

std::string Packaging::CondaVersion() const {
  static const RE2& form = *new RE2(R"(pkg-.+-([^-]+)-[^-]+\.tar\.zst)");
  std::string version;
  if (held_) RE2::FullMatch(archives_[0], form, &version);
  return version;
}

}  // namespace gfxdepot::artifact
