#include <archive.h>
#include <archive_entry.h>
#include <re2/re2.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/decompressor.h"
#include "artifact/formats/rar.h"
#include "artifact/formats/seven_zip.h"
#include "artifact/ingest/archive.h"
#include "artifact/limits.h"
#include "base/status.h"
#include "os/unicode.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kBlockSize = size_t{256} << 10;
constexpr int kTarBlock = 512;
// What may follow the end of a tar inside its compressed stream.
constexpr uint64_t kMaxTrailerSize = uint64_t{1} << 30;

// For a decoder's limit.
absl::Status WithNextStep(const absl::Status& over_limit) {
  constexpr absl::string_view kStep = "; extract it and give the folder";
  if (absl::EndsWith(over_limit.message(), kStep)) return over_limit;
  return WithReason(
      absl::OutOfRangeError(absl::StrCat(over_limit.message(), kStep)),
      ReasonOf(over_limit));
}

absl::Status DoubtfulArchive() {
  return WithReason(
      absl::DataLossError(
          "the archive cannot be read here, though it is all there; if another "
          "tool reads it, extract it and give the folder, and otherwise "
          "download it again"),
      "UNSUPPORTED_ARCHIVE");
}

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

  // `blames_archive` unless libarchive is known to fail on sound ones like it.
  absl::Status Open(const File& file, uint64_t size, Advance advance,
                    bool blames_archive) {
    blames_archive_ = blames_archive;
    advance_ = std::move(advance);
    size_ = size;
    archive_read_set_seek_callback(handle_, Seek);
    return Open(
        [this, &file](char* out, size_t room) -> absl::StatusOr<size_t> {
          room = std::min<uint64_t>(room, size_ - std::min(position_, size_));
          RETURN_IF_ERROR(file.ReadAt(position_, out, room));
          position_ += room;
          return room;
        },
        /*is_known=*/true);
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

  static la_int64_t Seek(archive* /*handle*/, void* self, la_int64_t offset,
                         int from) {
    ArchivePass& reader = *static_cast<ArchivePass*>(self);
    uint64_t position = offset;
    if (from != SEEK_SET) {
      position += from == SEEK_END ? reader.size_ : reader.position_;
    }
    if (position > INT64_MAX) return ARCHIVE_FATAL;
    return reader.position_ = position;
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
    if (absl::StrContains(lower, "declared dictionary size")) {
      return WithNextStep(OverLimit("the memory to decompress it",
                                    kMaxRarDictionary >> 20, "MiB"));
    }
    if (std::errc{archive_errno(handle_)} == std::errc::not_enough_memory ||
        absl::StrContains(lower, "allocate memory")) {
      return NoMemoryToDecompress();
    }
    // Solid RAR 4, and codecs that libarchive lacks.
    if (absl::StrContains(lower, "support") ||
        absl::StrContains(lower, "codec")) {
      return UnsupportedArchive(cause);
    }
    return blames_archive_ ? DamagedArchive(cause) : DoubtfulArchive();
  }

  // libarchive drops names that the thread's character set cannot hold.
  const Utf8Scope utf8_;
  archive* const handle_;
  ReadSome input_;
  absl::Status input_status_;
  std::unique_ptr<char[]> block_;
  Advance advance_;
  // Of an input that can be read anywhere.
  uint64_t size_ = 0;
  uint64_t position_ = 0;
  bool blames_archive_ = true;
};

// Gives a decoder's complaint the words and the reason of an archive's.
absl::Status AsArchiveError(const absl::Status& status) {
  if (absl::IsOutOfRange(status)) return WithNextStep(status);
  if (absl::IsUnimplemented(status)) {
    return absl::StrContains(status.message(), "encrypt")
               ? EncryptedArchive()
               : UnsupportedArchive(status.message());
  }
  return absl::IsDataLoss(status) && ReasonOf(status) == "DATA_LOSS"
             ? DamagedArchive(status.message())
             : status;
}

absl::Status SkipRpmPart(const ReadSome& input, uint64_t size) {
  while (size > 0) {
    ASSIGN_OR_RETURN(const std::string part,
                     ReadStart(input, std::min<uint64_t>(size, kBlockSize)));
    if (part.empty()) return DamagedArchive("the rpm ends in its header");
    size -= part.size();
  }
  return absl::OkStatus();
}

// Before its payload an rpm has a lead, a padded signature and a header. The
// last two start with the number of their entries and the size of their data.
absl::Status SkipRpmHeaders(const ReadSome& input) {
  constexpr size_t kLeadSize = 96;
  constexpr size_t kEntrySize = 16;
  RETURN_IF_ERROR(SkipRpmPart(input, kLeadSize));
  for (const uint64_t padding : {8, 1}) {
    ASSIGN_OR_RETURN(const std::string start, ReadStart(input, kEntrySize));
    if (start.size() < kEntrySize || !absl::StartsWith(start, "\x8E\xAD\xE8")) {
      return DamagedArchive("the rpm's header is malformed");
    }
    const auto number_at = [&](size_t offset) {
      uint64_t number = 0;
      for (const uint8_t byte : start.substr(offset, 4)) {
        number = number << 8 | byte;
      }
      return number;
    };
    const uint64_t size = number_at(8) * kEntrySize + number_at(12);
    RETURN_IF_ERROR(
        SkipRpmPart(input, (size + padding - 1) / padding * padding));
  }
  return absl::OkStatus();
}

// Takes off one layer after another, down to a tar or a cpio archive.
// libarchive undoes bzip2 alone, which needs 4 MB at most. Its other filters
// have no limit on memory, check no gzip checksum, and stop before those of xz
// and zstd.
absl::Status ReadLayers(const ReadSome& input, int layers, bool is_known,
                        VisitMember visit) {
  static const RE2& bzip2 = *new RE2("^BZh[1-9]1AY&SY", RE2::Latin1);
  if (layers > kMaxCompressionLayers) {
    return WithNextStep(
        OverLimit("its compression", kMaxCompressionLayers, "layers"));
  }
  ASSIGN_OR_RETURN(const std::string start, ReadStart(input, 16));
  const ReadSome whole = Prepend(start, input);
  if (absl::StartsWith(start, "\xED\xAB\xEE\xDB")) {
    RETURN_IF_ERROR(SkipRpmHeaders(whole));
    return ReadLayers(whole, layers + 1, /*is_known=*/true, visit);
  }
  if (const auto method = Decompressor::MethodOf(start)) {
    Decompressor expander(*method, whole, Decompressor::Streams::kMany);
    RETURN_IF_ERROR(ReadLayers(
        [&](char* out, size_t room) -> absl::StatusOr<size_t> {
          const absl::StatusOr<size_t> got = expander.Read(out, room);
          return got.ok() ? got : AsArchiveError(got.status());
        },
        layers + 1, is_known, visit));
    return AsArchiveError(expander.Drain(kMaxTrailerSize));
  }
  ArchivePass reader;
  if (RE2::PartialMatch(start, bzip2)) {
    archive_read_support_filter_bzip2(reader.handle());
    archive_read_support_format_raw(reader.handle());
    RETURN_IF_ERROR(reader.Open(whole, /*is_known=*/true));
    return reader.VisitAll([&](const Member& expanded) {
      return ReadLayers(expanded.read, layers + 1, /*is_known=*/true, visit);
    });
  }
  archive_read_support_format_tar(reader.handle());
  archive_read_support_format_cpio(reader.handle());
  RETURN_IF_ERROR(reader.Open(whole, is_known));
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
  ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  FileBytes bytes(file, size);
  ASSIGN_OR_RETURN(const std::string start, bytes.ReadUpTo(0, 2));
  ArchivePass reader;
  bool blames_archive = false;
  if (start == "7z") {
    const absl::StatusOr<bool> is_everyday = ExamineSevenZip(bytes);
    if (!is_everyday.ok()) return AsArchiveError(is_everyday.status());
    blames_archive = *is_everyday;
    archive_read_support_format_7zip(reader.handle());
  } else {
    const absl::StatusOr<RarKind> kind = ExamineRar(bytes);
    if (!kind.ok()) return AsArchiveError(kind.status());
    if (*kind == RarKind::kVolume) return VolumeOfArchive();
    if (*kind == RarKind::kEncrypted) return EncryptedArchive();
    archive_read_support_format_rar(reader.handle());
    archive_read_support_format_rar5(reader.handle());
  }
  RETURN_IF_ERROR(reader.Open(file, size, advance, blames_archive));
  return reader.VisitAll(visit);
}

absl::Status ReadTar(const ReadSome& input, VisitMember visit) {
  return ReadLayers(input, /*layers=*/0, /*is_known=*/false, visit);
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
