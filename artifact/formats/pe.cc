#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "artifact/formats/scanners.h"
#include "artifact/limits.h"

namespace gfxdepot::artifact {
namespace {

constexpr uint64_t kHeaderPointer = 0x3C;
constexpr uint32_t kSignature = 0x4550;
constexpr uint16_t kAmd64 = 0x8664;
constexpr uint16_t kArm64 = 0xAA64;
constexpr uint16_t kIsDll = 0x2000;
// Within the optional header.
constexpr uint64_t kDirectoryCount = 108;
constexpr uint64_t kDirectories = 112;

enum DirectoryIndex { kImports = 1, kCertificates = 4, kDelayedImports = 13 };

struct FileHeader {
  uint32_t signature;
  uint16_t machine;
  uint16_t section_count;
  std::array<uint32_t, 3> unused;
  uint16_t optional_size;
  uint16_t characteristics;
};

struct Directory {
  uint32_t address;
  uint32_t size;
};

struct PeSection {
  std::array<char, 8> name;
  uint32_t memory_size;
  uint32_t address;
  uint32_t file_size;
  uint32_t offset;
  std::array<uint32_t, 4> unused;
};

// A list of the DLLs that a file imports from.
struct ImportList {
  DirectoryIndex directory;
  uint64_t row_size;
  uint64_t name_field;
};

Range Named(const std::vector<PeSection>& sections, const char* name) {
  for (const PeSection& section : sections) {
    if (std::strncmp(section.name.data(), name, section.name.size()) == 0) {
      return {section.offset, std::min(section.file_size, section.memory_size)};
    }
  }
  return {};
}

absl::StatusOr<uint64_t> OffsetOf(const std::vector<PeSection>& sections,
                                  uint32_t address) {
  for (const PeSection& section : sections) {
    if (address >= section.address &&
        address - section.address < section.file_size) {
      return uint64_t{section.offset} + (address - section.address);
    }
  }
  return absl::DataLossError("its imports lie outside its sections");
}

absl::Status ReadImports(Bytes& bytes, const std::vector<PeSection>& sections,
                         const ImportList& list, uint32_t address,
                         v1::HostBinary& binary) {
  ASSIGN_OR_RETURN(uint64_t row, OffsetOf(sections, address));
  for (;; row += list.row_size) {
    ASSIGN_OR_RETURN(const auto name,
                     bytes.Get<uint32_t>(row + list.name_field));
    if (name == 0) return absl::OkStatus();
    if (binary.needed_size() == kMaxImports) return TooManyImports();
    ASSIGN_OR_RETURN(const uint64_t offset, OffsetOf(sections, name));
    ASSIGN_OR_RETURN(*binary.add_needed(), bytes.ReadName(offset));
  }
}

// From VS_FIXEDFILEINFO, which starts with a signature. Empty if there is none.
absl::StatusOr<std::string> ReadFileVersion(Bytes& bytes, Range resources) {
  constexpr uint64_t kSearched = uint64_t{1} << 20;
  ASSIGN_OR_RETURN(
      const std::string data,
      bytes.Read(resources.offset, std::min(resources.size, kSearched)));
  const size_t start = data.find({"\xBD\x04\xEF\xFE\0\0\1\0", 8});
  std::array<uint16_t, 4> parts{};
  if (start == std::string::npos || data.size() - start < 8 + sizeof parts) {
    return "";
  }
  std::memcpy(parts.data(), data.data() + start + 8, sizeof parts);
  return absl::StrCat(parts[1], ".", parts[0], ".", parts[3], ".", parts[2]);
}

}  // namespace

absl::StatusOr<std::optional<HostLayout>> ReadPe(Bytes& bytes) {
  // Two letters are a weak sign, so a file without the next header is no PE.
  if (!bytes.Holds(kHeaderPointer, 4)) return std::nullopt;
  ASSIGN_OR_RETURN(const uint64_t start, bytes.Get<uint32_t>(kHeaderPointer));
  if (!bytes.Holds(start, sizeof(FileHeader))) return std::nullopt;
  ASSIGN_OR_RETURN(const auto header, bytes.Get<FileHeader>(start));
  if (header.signature != kSignature ||
      (header.machine != kAmd64 && header.machine != kArm64)) {
    return std::nullopt;
  }
  const uint64_t optional = start + sizeof header;
  ASSIGN_OR_RETURN(const auto count,
                   bytes.Get<uint32_t>(optional + kDirectoryCount));
  ASSIGN_OR_RETURN(
      auto directories,
      bytes.GetArray<Directory>(optional + kDirectories, std::min(count, 16U)));
  directories.resize(16);
  ASSIGN_OR_RETURN(const auto sections,
                   bytes.GetArray<PeSection>(optional + header.optional_size,
                                             header.section_count));
  for (const PeSection& section : sections) {
    if (section.file_size == 0) continue;
    RETURN_IF_ERROR(bytes.CheckRange(section.offset, section.file_size));
  }

  HostLayout layout{.binary = {},
                    .bundles = Named(sections, ".hip_fat"),
                    .kpack_marker = Named(sections, ".kpackrf"),
                    .is_signed = directories[kCertificates].size != 0};
  v1::HostBinary& binary = layout.binary;
  binary.set_os("windows");
  binary.set_cpu(header.machine == kAmd64 ? "x86_64" : "aarch64");
  binary.set_shared((header.characteristics & kIsDll) != 0);
  for (const ImportList& list :
       {ImportList{kImports, 20, 12}, ImportList{kDelayedImports, 32, 4}}) {
    const uint32_t address = directories[list.directory].address;
    if (address == 0) continue;
    RETURN_IF_ERROR(ReadImports(bytes, sections, list, address, binary));
  }
  ASSIGN_OR_RETURN(*binary.mutable_file_version(),
                   ReadFileVersion(bytes, Named(sections, ".rsrc")));
  return layout;
}

}  // namespace gfxdepot::artifact
