#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "artifact/formats/elf_layout.h"
#include "artifact/formats/scanners.h"
#include "artifact/limits.h"
#include "base/version.h"

namespace gfxdepot::artifact {
namespace {

constexpr uint64_t kMostDynamicEntries = 16 * kMaxImports;

std::string CpuName(uint16_t machine) {
  switch (machine) {
    case elf::kX8664:
      return "x86_64";
    case elf::kAarch64:
      return "aarch64";
    case elf::kPpc64:
      return "ppc64le";
    case elf::kRiscv:
      return "riscv64";
    case elf::kLoongArch:
      return "loongarch64";
    default:
      return "";
  }
}

// Raises `highest` if `name` is PREFIX and a higher number.
void NoteVersion(absl::string_view name, absl::string_view prefix,
                 std::string& highest) {
  if (absl::ConsumePrefix(&name, prefix) && !name.empty() &&
      absl::ascii_isdigit(name[0]) && Version(highest) < Version(name)) {
    highest = std::string(name);
  }
}

// A build system's list of folders can be far longer than any name.
std::string ReadRunPath(Bytes& names, uint64_t offset) {
  constexpr uint64_t kLongest = 1 << 16;
  const std::string text = names.ReadUpTo(offset, kLongest).value_or("");
  return text.substr(0, text.find('\0'));
}

absl::Status ReadDynamic(Bytes& section, Bytes& names, HostLayout& layout) {
  v1::HostBinary& binary = layout.binary;
  ASSIGN_OR_RETURN(const auto entries,
                   section.GetArray<elf::DynamicEntry>(
                       0, std::min(section.size() / sizeof(elf::DynamicEntry),
                                   kMostDynamicEntries)));
  for (const elf::DynamicEntry& entry : entries) {
    if (entry.tag == elf::kEndTag) break;
    if (entry.tag == elf::kFlags1Tag && (entry.value & elf::kPieFlag) != 0) {
      binary.set_shared(false);
    } else if (entry.tag == elf::kSonameTag && binary.soname().empty()) {
      ASSIGN_OR_RETURN(*binary.mutable_soname(), names.ReadName(entry.value));
    } else if (entry.tag == elf::kRpathTag && layout.rpath.empty()) {
      layout.rpath = ReadRunPath(names, entry.value);
    } else if (entry.tag == elf::kRunpathTag && layout.runpath.empty()) {
      layout.runpath = ReadRunPath(names, entry.value);
    } else if (entry.tag == elf::kNeededTag) {
      if (binary.needed_size() == kMaxImports) return TooManyImports();
      ASSIGN_OR_RETURN(*binary.add_needed(), names.ReadName(entry.value));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadVersionNeeds(Bytes& section, Bytes& names,
                              HostLayout& layout) {
  v1::HostBinary& binary = layout.binary;
  std::vector<uint32_t> wanted;
  uint64_t offset = 0;
  for (int files = 0; files < kMaxImports; ++files) {
    ASSIGN_OR_RETURN(const auto file, section.Get<elf::NeededFile>(offset));
    uint64_t position = offset + file.first;
    for (int i = 0; i < file.count; ++i) {
      if (wanted.size() == kMaxImports) return TooManyImports();
      ASSIGN_OR_RETURN(const auto need,
                       section.Get<elf::NeededVersion>(position));
      if ((need.flags & elf::kWeakFlag) == 0) wanted.push_back(need.name);
      if (need.next == 0) break;
      position += need.next;
    }
    if (file.next == 0) break;
    offset += file.next;
  }
  for (const uint32_t name_offset : wanted) {
    ASSIGN_OR_RETURN(const std::string name, names.ReadName(name_offset));
    NoteVersion(name, "GLIBC_", *binary.mutable_glibc());
    NoteVersion(name, "GLIBCXX_", *binary.mutable_libstdcxx());
  }
  return absl::OkStatus();
}

class Sections {
 public:
  static absl::StatusOr<Sections> Read(Bytes& file, const elf::Header& header) {
    Sections sections;
    ASSIGN_OR_RETURN(sections.all_,
                     file.GetArray<elf::SectionHeader>(header.sections_offset,
                                                       header.section_count));
    for (elf::SectionHeader& section : sections.all_) {
      if (section.type == elf::kNoBitsSection || section.size == 0) {
        section = {};
      }
      RETURN_IF_ERROR(file.CheckRange(section.offset, section.size));
    }
    const elf::SectionHeader names = sections.At(header.names_section);
    ASSIGN_OR_RETURN(sections.names_, file.Read(names.offset, names.size));
    return sections;
  }

  // These give an empty section if there is none.
  elf::SectionHeader At(size_t index) const {
    return index < all_.size() ? all_[index] : elf::SectionHeader{};
  }
  elf::SectionHeader OfType(uint32_t type) const {
    return At(std::ranges::find(all_, type, &elf::SectionHeader::type) -
              all_.begin());
  }
  Range Named(const char* name) const {
    for (const elf::SectionHeader& section : all_) {
      if (section.name < names_.size() &&
          std::strcmp(names_.c_str() + section.name, name) == 0) {
        return {section.offset, section.size};
      }
    }
    return {};
  }

 private:
  std::vector<elf::SectionHeader> all_;
  std::string names_;
};

}  // namespace

absl::StatusOr<std::optional<HostLayout>> ReadElf(Bytes& bytes) {
  ASSIGN_OR_RETURN(const auto header, bytes.Get<elf::Header>(0));
  if (header.word_size != elf::k64Bit ||
      header.byte_order != elf::kLittleEndian ||
      (header.type != elf::kSharedObject && header.type != elf::kExecutable) ||
      CpuName(header.machine).empty()) {
    return std::nullopt;
  }
  HostLayout layout;
  layout.binary.set_os("linux");
  layout.binary.set_cpu(CpuName(header.machine));
  ASSIGN_OR_RETURN(const Sections sections, Sections::Read(bytes, header));
  // A file of debug symbols is a shared object too, but has no dynamic section.
  layout.binary.set_shared(header.type == elf::kSharedObject &&
                           sections.OfType(elf::kDynamicSection).size > 0);
  for (const auto& [type, read] :
       {std::pair(elf::kDynamicSection, &ReadDynamic),
        {elf::kVersionNeedsSection, &ReadVersionNeeds}}) {
    const elf::SectionHeader section = sections.OfType(type);
    if (section.size == 0) continue;
    const elf::SectionHeader strings = sections.At(section.link);
    Slice content(bytes, section.offset, section.size);
    Slice names(bytes, strings.offset, strings.size);
    RETURN_IF_ERROR(read(content, names, layout));
  }
  layout.bundles = sections.Named(".hip_fatbin");
  layout.kpack_marker = sections.Named(".rocm_kpack_ref");
  return layout;
}

}  // namespace gfxdepot::artifact
