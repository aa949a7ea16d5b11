#include <zip.h>

#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "artifact/formats/decompressor.h"
#include "artifact/ingest/archive.h"
#include "artifact/limits.h"
#include "base/status.h"
#include "os/file.h"

namespace gfxdepot::artifact {
namespace {

absl::Status ZipError(zip_error_t* error) {
  switch (zip_error_code_zip(error)) {
    case ZIP_ER_NOPASSWD:
    case ZIP_ER_ENCRNOTSUPP:
      return EncryptedArchive();
    case ZIP_ER_MULTIDISK:
      return VolumeOfArchive();
    case ZIP_ER_COMPNOTSUPP:
      return UnsupportedArchive(zip_error_strerror(error));
    case ZIP_ER_MEMORY:
      return NoMemoryToDecompress();
    case ZIP_ER_NOZIP:
      return DamagedArchive("the zip's list of files is missing from its end");
    default:
      return DamagedArchive(zip_error_strerror(error));
  }
}

// Only a zip made on Unix has kinds and modes.
Member Describe(zip_t* zip, const zip_stat_t& info) {
  zip_uint8_t system = 0;
  zip_uint32_t attributes = 0;
  zip_file_get_external_attributes(zip, info.index, 0, &system, &attributes);
  const uint32_t mode = system == ZIP_OPSYS_UNIX || system == ZIP_OPSYS_OS_X
                            ? attributes >> 16
                            : 0;
  Member member{.name = info.name, .mode = mode & 07777, .size = info.size};
  const uint32_t type = mode & kUnixTypeMask;
  if (type == UnixTypeBits(FileType::kFolder) ||
      absl::EndsWith(member.name, "/") || absl::EndsWith(member.name, "\\")) {
    member.kind = MemberKind::kFolder;
  } else if (type == UnixTypeBits(FileType::kLink)) {
    member.kind = MemberKind::kLink;
  } else if (type != 0 && type != UnixTypeBits(FileType::kRegular)) {
    member.kind = MemberKind::kSpecial;
  }
  return member;
}

absl::Status ReadMember(zip_t* zip, const zip_stat_t& info,
                        const Advance& advance, VisitMember visit) {
  Member member = Describe(zip, info);
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(zip, info.index, 0), zip_fclose);
  if (file == nullptr) return ZipError(zip_get_error(zip));
  uint64_t done = 0;
  member.read = [&](char* out, size_t size) -> absl::StatusOr<size_t> {
    const zip_int64_t got = zip_fread(file.get(), out, size);
    if (got < 0) return ZipError(zip_file_get_error(file.get()));
    done += got;
    advance(static_cast<uint64_t>(static_cast<double>(done) * info.comp_size /
                                  std::max({info.size, done, uint64_t{1}})));
    return got;
  };
  if (member.kind == MemberKind::kLink) {
    ASSIGN_OR_RETURN(member.link_target,
                     ReadStart(member.read, kMaxPathSize + 1));
  }
  return visit(member);
}

}  // namespace

absl::Status ReadZip(const Path& path, uint64_t size, const Advance& advance,
                     VisitMember visit) {
  int code = 0;
  const std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
      zip_open(NameForLibraries(path).c_str(), ZIP_RDONLY, &code), zip_discard);
  if (zip == nullptr) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    absl::Status status = ZipError(&error);
    zip_error_fini(&error);
    return status;
  }
  const uint64_t count = zip_get_num_entries(zip.get(), 0);
  zip_stat_t info;
  uint64_t unpacked = 0;
  for (uint64_t i = 0; i < count; ++i) {
    if (zip_stat_index(zip.get(), i, 0, &info) != 0) {
      return ZipError(zip_get_error(zip.get()));
    }
    if (info.encryption_method != ZIP_EM_NONE) return EncryptedArchive();
    // Some builds of libzip have other methods, with no limit on their memory.
    if (info.comp_method != ZIP_CM_STORE &&
        info.comp_method != ZIP_CM_DEFLATE &&
        info.comp_method != ZIP_CM_BZIP2) {
      return UnsupportedArchive("its compression is not Deflate or bzip2");
    }
    unpacked += std::min(info.size, kMaxUnpackedSize + 1);
    RETURN_IF_ERROR(CheckTotals(count, unpacked, size));
  }
  uint64_t position = 0;
  for (uint64_t i = 0; i < count; ++i) {
    zip_stat_index(zip.get(), i, 0, &info);
    RETURN_IF_ERROR(ReadMember(
        zip.get(), info, [&](uint64_t done) { advance(position + done); },
        visit));
    position += info.comp_size;
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::artifact
