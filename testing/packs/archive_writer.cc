#include "testing/packs/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <clocale>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "testing/packs/library_writer.h"

namespace gfxdepot::fixtures {
namespace {

la_ssize_t Append(archive* /*writer*/, void* out, const void* data,
                  size_t size) {
  static_cast<std::string*>(out)->append(static_cast<const char*>(data), size);
  return size;
}

bool Add(archive* writer, const Member& member) {
  archive_entry* entry = archive_entry_new();
  archive_entry_set_pathname(entry, member.name.c_str());
  archive_entry_set_mode(entry, member.mode);
  const bool has_data = S_ISREG(member.mode) && !member.is_hard_link;
  archive_entry_set_size(entry, has_data ? member.content.size() : 0);
  if (S_ISLNK(member.mode)) {
    archive_entry_set_symlink(entry, member.content.c_str());
  }
  if (member.is_hard_link) {
    archive_entry_set_hardlink(entry, member.content.c_str());
  }
  const bool written =
      archive_write_header(writer, entry) >= ARCHIVE_WARN &&
      (!has_data || archive_write_data(writer, member.content.data(),
                                       member.content.size()) >= 0);
  archive_entry_free(entry);
  return written;
}

absl::StatusOr<std::string> Pack(const std::vector<Member>& members, int format,
                                 int filter = ARCHIVE_FILTER_NONE) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  std::string bytes;
  archive* writer = archive_write_new();
  archive_write_set_format(writer, format);
  archive_write_add_filter(writer, filter);
  archive_write_set_bytes_in_last_block(writer, 1);
  const bool written =
      archive_write_open(writer, &bytes, nullptr, Append, nullptr) ==
          ARCHIVE_OK &&
      std::ranges::all_of(
          members, [&](const Member& one) { return Add(writer, one); }) &&
      archive_write_close(writer) == ARCHIVE_OK;
  const absl::Status status =
      written ? absl::OkStatus()
              : absl::InternalError(archive_error_string(writer));
  archive_write_free(writer);
  uselocale(before);
  RETURN_IF_ERROR(status);
  return bytes;
}

absl::StatusOr<std::string> Deb(const std::vector<Member>& members) {
  ASSIGN_OR_RETURN(const std::string control,
                   Pack({{"./control", "Package: demo\nVersion: 1:2.3-4\n"}},
                        ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_GZIP));
  ASSIGN_OR_RETURN(const std::string data,
                   Pack(members, ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_XZ));
  std::string deb = "!<arch>\n";
  for (const Member& part : {Member{"debian-binary", "2.0\n"},
                             {"control.tar.gz", control},
                             {"data.tar.xz", data}}) {
    absl::StrAppendFormat(&deb, "%-16s%-12d%-6d%-6d%-8o%-10d`\n%s%s", part.name,
                          0, 0, 0, part.mode, part.content.size(), part.content,
                          part.content.size() % 2 == 0 ? "" : "\n");
  }
  return deb;
}

// A lead, an empty signature and an empty header, then the payload.
absl::StatusOr<std::string> Rpm(const std::vector<Member>& members) {
  std::string lead("\xED\xAB\xEE\xDB\3");
  lead.resize(96);
  std::string header("\x8E\xAD\xE8\1");
  header.resize(16);
  ASSIGN_OR_RETURN(
      const std::string payload,
      Pack(members, ARCHIVE_FORMAT_CPIO_SVR4_NOCRC, ARCHIVE_FILTER_ZSTD));
  return absl::StrCat(lead, header, header, payload);
}

std::string LittleEndian(uint64_t value, size_t size) {
  return {reinterpret_cast<const char*>(&value), size};
}

uint32_t Crc(const std::string& bytes) {
  return crc32(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string RarBlock(char type, uint16_t flags, const std::string& fields) {
  const std::string block = type + LittleEndian(flags, 2) +
                            LittleEndian(7 + fields.size(), 2) + fields;
  return LittleEndian(Crc(block), 2) + block;
}

// RAR 4 with no compression: no free program writes the format.
std::string Rar(const std::vector<Member>& members) {
  std::string rar =
      std::string("Rar!\x1A\7\0", 7) + RarBlock(0x73, 0, std::string(6, 0));
  for (const Member& member : members) {
    const std::string size = LittleEndian(member.content.size(), 4);
    rar += RarBlock(
        0x74, S_ISDIR(member.mode) ? 0x80E0 : 0x8000,
        absl::StrCat(size, size, "\3", LittleEndian(Crc(member.content), 4),
                     LittleEndian(0, 4), "\x14\x30",
                     LittleEndian(member.name.size(), 2),
                     LittleEndian(member.mode, 4), member.name));
    rar += member.content;
  }
  return rar + RarBlock(0x7B, 0x4000, "");
}

absl::StatusOr<std::string> BytesFor(const std::string& kind,
                                     const std::vector<Member>& members) {
  if (kind == ".zip" || kind == ".whl") {
    return Pack(members, ARCHIVE_FORMAT_ZIP);
  }
  if (kind == ".7z") return Pack(members, ARCHIVE_FORMAT_7ZIP);
  if (kind == ".deb") return Deb(members);
  if (kind == ".rpm") return Rpm(members);
  if (kind == ".rar") return Rar(members);
  const std::map<std::string, int> filters = {{".tar", ARCHIVE_FILTER_NONE},
                                              {".gz", ARCHIVE_FILTER_GZIP},
                                              {".bz2", ARCHIVE_FILTER_BZIP2},
                                              {".xz", ARCHIVE_FILTER_XZ},
                                              {".zst", ARCHIVE_FILTER_ZSTD}};
  return Pack(members, ARCHIVE_FORMAT_TAR_PAX_RESTRICTED, filters.at(kind));
}

}  // namespace

absl::StatusOr<std::vector<Member>> MembersOf(const Path& folder) {
  std::vector<Member> members;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder)) {
    struct stat info{};
    lstat(entry.path().c_str(), &info);
    Member member{.name = entry.path().lexically_relative(folder),
                  .mode = info.st_mode};
    if (S_ISLNK(info.st_mode)) {
      member.content = std::filesystem::read_symlink(entry);
    }
    if (S_ISREG(info.st_mode)) {
      ASSIGN_OR_RETURN(member.content, ReadFile(entry.path()));
    }
    members.push_back(std::move(member));
  }
  std::ranges::sort(members, {}, &Member::name);
  return members;
}

absl::Status WriteArchive(const Path& file,
                          const std::vector<Member>& members) {
  ASSIGN_OR_RETURN(const std::string bytes,
                   BytesFor(file.extension(), members));
  return Put(file, bytes);
}

}  // namespace gfxdepot::fixtures
