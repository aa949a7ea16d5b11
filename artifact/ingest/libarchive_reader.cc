#include <archive.h>
#include <archive_entry.h>
#include <re2/re2.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "artifact/formats/decompressor.h"
#include "artifact/ingest/archive.h"
#include "base/status.h"
#include "os/unicode.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kBlockSize = size_t{256} << 10;
constexpr int kTarBlock = 512;
// What may follow the end of a tar inside its compressed stream.
constexpr uint64_t kMaxTrailerSize = uint64_t{1} << 30;

// One pass over one archive.
class ArchivePass {
 public:
  ArchivePass() : handle_(archive_read_new()) {}
  ~ArchivePass() { archive_read_free(handle_); }

  archive* handle() const { return handle_; }

  // `is_known` if its first bytes show that it is meant to be an archive.
  absl::Status Open(ReadSome input, bool is_known) {
    input_ = std::move(input);
    block_ = std::make_unique_for_overwrite<char[]>(kBlockSize);
    const int result =
        archive_read_open(handle_, this, nullptr, Supply, nullptr);
    if (result == ARCHIVE_OK || !input_status_.ok()) return input_status_;
    if (is_known) return Error();
    return NotAnArchive(
        "it is no zip, 7z, rar, tar, deb or rpm, and no library or code "
        "object; if it is another kind of archive, extract it and give the "
        "folder");
  }

  absl::Status Open(const File& file, Advance advance) {
    advance_ = std::move(advance);
    return archive_read_open_fd(handle_, file.descriptor(), kBlockSize) ==
                   ARCHIVE_OK
               ? absl::OkStatus()
               : Error();
  }

  absl::Status VisitAll(VisitMember visit) {
    while (true) {
      archive_entry* entry = nullptr;
      const int result = archive_read_next_header(handle_, &entry);
      if (result == ARCHIVE_EOF) return CheckEnd();
      if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return Error();
      if (archive_entry_is_encrypted(entry) != 0) return EncryptedArchive();
      if (archive_entry_pathname(entry) == nullptr) return Error();
      RETURN_IF_ERROR(visit(Describe(entry)));
    }
  }

 private:
  static la_ssize_t Supply(archive* /*handle*/, void* self,
                           const void** block) {
    ArchivePass& reader = *static_cast<ArchivePass*>(self);
    *block = reader.block_.get();
    const absl::StatusOr<size_t> got =
        reader.input_(reader.block_.get(), kBlockSize);
    reader.input_status_.Update(got.status());
    return got.ok() ? static_cast<la_ssize_t>(*got) : ARCHIVE_FATAL;
  }

  Member Describe(archive_entry* entry) {
    Member member{.name = archive_entry_pathname(entry),
                  .mode = archive_entry_perm(entry),
                  .size = static_cast<uint64_t>(archive_entry_size(entry))};
    const mode_t type = archive_entry_filetype(entry);
    if (const char* first = archive_entry_hardlink(entry); first != nullptr) {
      member.link_target = first;
      if (member.size == 0) member.kind = MemberKind::kHardLink;
    } else if (type == AE_IFDIR) {
      member.kind = MemberKind::kFolder;
    } else if (type == AE_IFLNK) {
      member.kind = MemberKind::kLink;
      const char* target = archive_entry_symlink(entry);
      member.link_target = target != nullptr ? target : "";
    } else if (type != AE_IFREG) {
      member.kind = MemberKind::kSpecial;
    }
    member.read = [this](char* out, size_t size) -> absl::StatusOr<size_t> {
      const la_ssize_t got = archive_read_data(handle_, out, size);
      if (got < 0) return Error();
      if (advance_) advance_(archive_filter_bytes(handle_, -1));
      return got;
    };
    return member;
  }

  // libarchive takes a tar that stops between two members for a whole one.
  absl::Status CheckEnd() const {
    const bool is_tar = (archive_format(handle_) & ARCHIVE_FORMAT_BASE_MASK) ==
                        ARCHIVE_FORMAT_TAR;
    const int64_t mark = archive_filter_bytes(handle_, 0) -
                         archive_read_header_position(handle_);
    return is_tar && mark < kTarBlock
               ? DamagedArchive("the tar has no end mark")
               : input_status_;
  }

  absl::Status Error() const {
    if (!input_status_.ok()) return input_status_;
    const char* text = archive_error_string(handle_);
    const std::string cause = text != nullptr ? text : "it ends early";
    const std::string lower = absl::AsciiStrToLower(cause);
    if (archive_read_has_encrypted_entries(handle_) > 0 ||
        absl::StrContains(lower, "encrypt")) {
      return EncryptedArchive();
    }
    // Solid RAR 4, and codecs that libarchive lacks.
    return absl::StrContains(lower, "support") ? UnsupportedArchive(cause)
                                               : DamagedArchive(cause);
  }

  // libarchive drops names that the thread's character set cannot hold.
  const Utf8Scope utf8_;
  archive* const handle_;
  ReadSome input_;
  absl::Status input_status_;
  std::unique_ptr<char[]> block_;
  Advance advance_;
};

std::optional<Decompressor::Method> CompressionOf(absl::string_view start) {
  if (absl::StartsWith(start, "\x1F\x8B")) return Decompressor::Method::kZlib;
  if (absl::StartsWith(start,
                       "\xFD"
                       "7zXZ")) {
    return Decompressor::Method::kXz;
  }
  if (absl::StartsWith(start, "\x28\xB5\x2F\xFD")) {
    return Decompressor::Method::kZstd;
  }
  return std::nullopt;
}

// Gives a decompressor's complaint the words and the reason of an archive's.
absl::Status AsArchiveError(const absl::Status& status) {
  return absl::IsDataLoss(status) && ReasonOf(status) == "DATA_LOSS"
             ? DamagedArchive(status.message())
             : status;
}

absl::Status ReadExpandedTar(ReadSome input, bool is_known, VisitMember visit) {
  ArchivePass reader;
  for (const auto support :
       {archive_read_support_format_tar, archive_read_support_format_cpio,
        archive_read_support_filter_rpm, archive_read_support_filter_gzip,
        archive_read_support_filter_bzip2, archive_read_support_filter_xz,
        archive_read_support_filter_lzma, archive_read_support_filter_zstd}) {
    support(reader.handle());
  }
  RETURN_IF_ERROR(reader.Open(std::move(input), is_known));
  return reader.VisitAll(visit);
}

absl::Status ReadPackageVersion(const Member& member, std::string& version) {
  if (member.name != "./control" && member.name != "control") {
    return absl::OkStatus();
  }
  std::string text(kBlockSize, '\0');
  ASSIGN_OR_RETURN(const size_t size,
                   ReadFully(member.read, text.data(), text.size()));
  static const RE2& field = *new RE2(R"((?mi)^Version:[ \t]*(\S+))");
  RE2::PartialMatch({text.data(), size}, field, &version);
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadSeekable(const File& file, const Advance& advance,
                          VisitMember visit) {
  ArchivePass reader;
  archive_read_support_format_7zip(reader.handle());
  archive_read_support_format_rar(reader.handle());
  archive_read_support_format_rar5(reader.handle());
  RETURN_IF_ERROR(reader.Open(file, advance));
  return reader.VisitAll(visit);
}

// The common compressions are undone here: libarchive checks no gzip checksum,
// and stops reading before the checksums of the others.
absl::Status ReadTar(const ReadSome& input, VisitMember visit) {
  std::string start(8, '\0');
  ASSIGN_OR_RETURN(const size_t size,
                   ReadFully(input, start.data(), start.size()));
  start.resize(size);
  const std::optional<Decompressor::Method> method = CompressionOf(start);
  const ReadSome whole = [&](char* out, size_t room) -> absl::StatusOr<size_t> {
    if (start.empty()) return input(out, room);
    const size_t given = start.copy(out, room);
    start.erase(0, given);
    return given;
  };
  if (!method) {
    const bool is_bzip2_or_rpm = absl::StartsWith(start, "BZh") ||
                                 absl::StartsWith(start, "\xED\xAB\xEE\xDB");
    return ReadExpandedTar(whole, is_bzip2_or_rpm, visit);
  }

  Decompressor expander(*method, whole, Decompressor::Streams::kMany);
  RETURN_IF_ERROR(ReadExpandedTar(
      [&](char* out, size_t room) -> absl::StatusOr<size_t> {
        const absl::StatusOr<size_t> got = expander.Read(out, room);
        return got.ok() ? got : AsArchiveError(got.status());
      },
      /*is_known=*/false, visit));
  return AsArchiveError(expander.Drain(kMaxTrailerSize));
}

absl::StatusOr<std::string> ReadDeb(const ReadSome& input, VisitMember visit) {
  ArchivePass reader;
  archive_read_support_format_ar(reader.handle());
  RETURN_IF_ERROR(reader.Open(input, /*is_known=*/true));
  std::string version;
  bool has_data = false;
  RETURN_IF_ERROR(reader.VisitAll([&](const Member& part) {
    if (absl::StartsWith(part.name, "control.tar")) {
      return ReadTar(part.read, [&](const Member& member) {
        RETURN_IF_ERROR(CheckTotals(0, member.size, part.size));
        return ReadPackageVersion(member, version);
      });
    }
    if (!absl::StartsWith(part.name, "data.tar")) return absl::OkStatus();
    has_data = true;
    return ReadTar(part.read, visit);
  }));
  if (!has_data) return DamagedArchive("the package has no data.tar");
  return version;
}

}  // namespace gfxdepot::artifact
