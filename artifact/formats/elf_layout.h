// The parts of 64-bit ELF that are read or written here, on any system.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_ELF_LAYOUT_H_
#define GFXDEPOT_ARTIFACT_FORMATS_ELF_LAYOUT_H_

#include <array>
#include <cstdint>

#include "absl/strings/string_view.h"

namespace gfxdepot::artifact::elf {

inline constexpr absl::string_view kMagic = "\177ELF";

struct Header {
  std::array<char, 4> magic;
  uint8_t word_size, byte_order, ident_version, os_abi, abi_version;
  std::array<uint8_t, 7> padding;
  uint16_t type, machine;
  uint32_t version;
  uint64_t entry, segments_offset, sections_offset;
  uint32_t flags;
  uint16_t size, segment_size, segment_count, section_size, section_count,
      names_section;
};
inline constexpr uint8_t k64Bit = 2, kLittleEndian = 1;
inline constexpr uint16_t kExecutable = 2, kSharedObject = 3;
inline constexpr uint16_t kPpc64 = 21, kX8664 = 62, kAarch64 = 183,
                          kAmdGpu = 224, kRiscv = 243, kLoongArch = 258;

struct Segment {
  uint32_t type, flags;
  uint64_t offset, address, physical_address, size, memory_size, alignment;
};
inline constexpr uint32_t kLoadSegment = 1, kNoteSegment = 4, kTableSegment = 6;

struct Note {
  uint32_t name_size, content_size, type;
};

struct SectionHeader {
  uint32_t name, type;
  uint64_t flags, address, offset, size;
  uint32_t link, info;
  uint64_t alignment, entry_size;
};
inline constexpr uint32_t kSymbolsSection = 2, kRelocationsSection = 4,
                          kDynamicSection = 6, kNoBitsSection = 8,
                          kDynamicSymbolsSection = 11,
                          kPackedRelocationsSection = 19,
                          kVersionNeedsSection = 0x6ffffffe;
inline constexpr uint64_t kLoadedFlag = 2;

struct Symbol {
  uint32_t name;
  uint8_t info, other;
  uint16_t section;
  uint64_t value, size;
};

struct Relocation {
  uint64_t address;
  uint32_t type, symbol;
  uint64_t addend;
};
// The types that add the addend to the library's own address.
inline constexpr uint32_t kX8664Relative = 8, kAarch64Relative = 1027;

struct DynamicEntry {
  uint64_t tag, value;
};
inline constexpr uint64_t kEndTag = 0, kNeededTag = 1, kSonameTag = 14,
                          kRpathTag = 15, kRunpathTag = 29,
                          kFlags1Tag = 0x6ffffffb, kPieFlag = 0x08000000;

// A file from which symbol versions are needed, and one such version.
struct NeededFile {
  uint16_t version, count;
  uint32_t name, first, next;
};
struct NeededVersion {
  uint32_t hash;
  uint16_t flags, index;
  uint32_t name, next;
};
inline constexpr uint16_t kWeakFlag = 2;

static_assert(sizeof(Header) == 64 && sizeof(Segment) == 56 &&
              sizeof(SectionHeader) == 64);

}  // namespace gfxdepot::artifact::elf

#endif  // GFXDEPOT_ARTIFACT_FORMATS_ELF_LAYOUT_H_
