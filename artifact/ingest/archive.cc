#include "artifact/ingest/archive.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/decompressor.h"
#include "artifact/formats/scan.h"
#include "artifact/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

// No archive that holds a file is smaller.
constexpr uint64_t kSmallestArchive = 64;

absl::StatusOr<Member> Examine(const Path& path, std::string name) {
  ASSIGN_OR_RETURN(const FileInfo info, ExamineEntry(path));
  Member member{.name = std::move(name), .mode = info.mode};
  if (info.type == FileType::kRegular) {
    member.size = info.size;
  } else if (info.type == FileType::kFolder) {
    member.kind = MemberKind::kFolder;
  } else if (info.type == FileType::kLink) {
    member.kind = MemberKind::kLink;
    ASSIGN_OR_RETURN(member.link_target, ReadLink(path));
  } else {
    member.kind = MemberKind::kSpecial;
  }
  return member;
}

// Lists everything first, so that a limit is met before any file is read.
absl::Status ReadFolder(const Path& root, const Progress& progress,
                        SkipFolder skips, VisitMember visit) {
  std::vector<Member> members;
  uint64_t total = 0;
  for (std::vector<std::string> pending = {""}; !pending.empty();) {
    const std::string prefix = std::move(pending.back());
    pending.pop_back();
    ASSIGN_OR_RETURN(const auto names, ListFolder(root / prefix));
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(Member member,
                       Examine(root / prefix / name, prefix + name));
      if (member.kind == MemberKind::kFolder &&
          member.name.size() <= kMaxPathSize && !skips(member.name)) {
        pending.push_back(member.name + "/");
      }
      total += member.size;
      members.push_back(std::move(member));
      RETURN_IF_ERROR(CheckTotals(members.size(), total, total));
    }
  }
  uint64_t done = 0;
  for (Member& listed : members) {
    Member member = std::move(listed);
    member.on_disk = root / member.name;
    RETURN_IF_ERROR(visit(member));
    done += member.size;
    if (progress) progress(done, total);
  }
  return absl::OkStatus();
}

absl::Status CheckIsNoStandIn(absl::string_view start, uint64_t size) {
  if (const std::string what = StandInOf(start); !what.empty()) {
    return NotAnArchive(what);
  }
  if (size < kSmallestArchive && !absl::StartsWith(start, "PK\5\6")) {
    return NotAnArchive(absl::StrCat(
        "it has only ", Count(size, "byte"),
        ", too few for an archive; it is truncated or a placeholder, so "
        "download it again"));
  }
  return absl::OkStatus();
}

// a.7z.001, a.z01, a.r00. Most such volumes have no mark of their own.
bool IsNamedAsVolume(const Path& path) {
  static const RE2& ending =
      *new RE2(R"((?i)\.(\d{3}|[rz]\d\d|part-?[a-z]{2})$)");
  return RE2::PartialMatch(path.filename().string(), ending);
}

absl::StatusOr<std::string> ReadArchive(const Path& path, const FileInfo& info,
                                        const Progress& progress,
                                        VisitMember visit) {
  const uint64_t size = info.size;
  ASSIGN_OR_RETURN(const File file, File::Open(path, OpenMode::kRead));
  FileBytes bytes(file, size);
  ASSIGN_OR_RETURN(const std::string start, bytes.ReadUpTo(0, 4096));
  RETURN_IF_ERROR(CheckIsNoStandIn(start, size));

  uint64_t members = 0;
  uint64_t unpacked = 0;
  const auto visit_within_limits = [&](const Member& member) {
    unpacked += std::min(member.size, kMaxUnpackedSize + 1);
    RETURN_IF_ERROR(CheckTotals(++members, unpacked, size));
    return visit(member);
  };
  const Advance advance = [&](uint64_t position) {
    if (progress) progress(std::min(position, size), size);
  };
  const ReadSome input = [&, read = bytes.Stream(), position = uint64_t{0}](
                             char* out, size_t room) mutable {
    absl::StatusOr<size_t> got = read(out, room);
    advance(position += got.value_or(0));
    return got;
  };

  std::string version;
  const bool is_tar = start.size() > 262 && start.substr(257, 5) == "ustar";
  if (is_tar) {
    RETURN_IF_ERROR(ReadTar(input, visit_within_limits));
  } else if (StartsAsBinary(start)) {
    RETURN_IF_ERROR(visit_within_limits({.name = path.filename().string(),
                                         .mode = info.mode,
                                         .size = size,
                                         .on_disk = path}));
  } else if (absl::StartsWith(start, "PK")) {
    RETURN_IF_ERROR(ReadZip(path, size, advance, visit_within_limits));
  } else if (absl::StartsWith(start, "7z\xBC\xAF") ||
             absl::StartsWith(start, "Rar!")) {
    RETURN_IF_ERROR(ReadSeekable(file, advance, visit_within_limits));
  } else if (absl::StartsWith(start, "!<arch>\ndebian-binary")) {
    ASSIGN_OR_RETURN(version, ReadDeb(input, visit_within_limits));
  } else {
    RETURN_IF_ERROR(ReadTar(input, visit_within_limits));
  }
  advance(size);
  return version;
}

}  // namespace

bool StartsAsArchive(absl::string_view start) {
  static const RE2& marks = *new RE2(
      R"((?s)^(?:PK\x03\x04|7z\xBC\xAF|Rar!|!<arch>\ndebian|\xED\xAB\xEE\xDB|)"
      R"(BZh|.{257}ustar))",
      RE2::Latin1);
  return Decompressor::MethodOf(start) ||
         RE2::PartialMatch({start.data(), start.size()}, marks);
}

absl::Status DamagedArchive(absl::string_view cause) {
  return WithReason(absl::DataLossError(absl::StrCat(
                        "the archive is damaged or truncated: ", cause,
                        "; download it again")),
                    "DAMAGED_ARCHIVE");
}

absl::Status EncryptedArchive() {
  return WithReason(
      absl::DataLossError("the archive is encrypted; extract it with its "
                          "password and give the folder"),
      "ENCRYPTED_ARCHIVE");
}

absl::Status UnsupportedArchive(absl::string_view cause) {
  return WithReason(absl::DataLossError(
                        absl::StrCat("the archive cannot be read here (", cause,
                                     "); extract it and give the folder")),
                    "UNSUPPORTED_ARCHIVE");
}

absl::Status VolumeOfArchive() {
  return WithReason(
      absl::DataLossError("the file is one volume of an archive that has "
                          "several; with all of them in one folder, extract "
                          "it and give the result"),
      "UNSUPPORTED_ARCHIVE");
}

absl::Status NotAnArchive(absl::string_view cause) {
  return WithReason(
      absl::DataLossError(absl::StrCat("the file is not an archive: ", cause)),
      "NOT_AN_ARCHIVE");
}

absl::Status CheckTotals(uint64_t members, uint64_t unpacked, uint64_t packed) {
  if (members > kMaxEntries) {
    return OverLimit("the number of files", kMaxEntries, "entries");
  }
  if (unpacked > kMaxUnpackedSize) {
    return OverLimit("the unpacked size", kMaxUnpackedSize >> 30, "GiB");
  }
  if (unpacked > kFreeExpansionSize && unpacked / kMaxExpansionRatio > packed) {
    return OverLimit(absl::StrCat("its expansion to more than ",
                                  kFreeExpansionSize >> 30, " GiB"),
                     kMaxExpansionRatio, "times the archive's size");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadMembers(const Path& path,
                                        const Progress& progress,
                                        SkipFolder skips, VisitMember visit) {
  ASSIGN_OR_RETURN(const FileInfo info, ExamineTarget(path, "open"));
  if (info.type == FileType::kRegular) {
    absl::StatusOr<std::string> version =
        ReadArchive(path, info, progress, visit);
    const std::string reason(ReasonOf(version.status()));
    return (reason == "DAMAGED_ARCHIVE" || reason == "NOT_AN_ARCHIVE") &&
                   IsNamedAsVolume(path)
               ? VolumeOfArchive()
               : version;
  }
  if (info.type != FileType::kFolder) {
    return absl::InvalidArgumentError(absl::StrCat(
        path.string(), " is a pipe or a device; give a file or a folder"));
  }
  RETURN_IF_ERROR(ReadFolder(path, progress, skips, visit));
  return "";
}

}  // namespace gfxdepot::artifact
