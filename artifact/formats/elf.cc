#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "artifact/formats/host_binary.h"
#include "artifact/limits.h"
#include "base/version.h"

namespace gfxdepot::artifact {
namespace {

constexpr uint64_t kMostDynamicEntries = 16 * kMaxImports;

std::string CpuName(uint16_t machine) {
  switch (machine) {
    case EM_X86_64:
      return "x86_64";
    case EM_AARCH64:
      return "aarch64";
    case EM_PPC64:
      return "ppc64le";
    case EM_RISCV:
      return "riscv64";
    case EM_LOONGARCH:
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

absl::Status ReadDynamic(Bytes& section, Bytes& names, v1::HostBinary& binary) {
  ASSIGN_OR_RETURN(const auto entries,
                   section.GetArray<Elf64_Dyn>(
                       0, std::min(section.size() / sizeof(Elf64_Dyn),
                                   kMostDynamicEntries)));
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE) != 0) {
      binary.set_shared(false);
    } else if (entry.d_tag == DT_SONAME && binary.soname().empty()) {
      ASSIGN_OR_RETURN(*binary.mutable_soname(),
                       names.ReadName(entry.d_un.d_val));
    } else if (entry.d_tag == DT_NEEDED) {
      if (binary.needed_size() == kMaxImports) return TooManyImports();
      ASSIGN_OR_RETURN(*binary.add_needed(), names.ReadName(entry.d_un.d_val));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadVersionNeeds(Bytes& section, Bytes& names,
                              v1::HostBinary& binary) {
  std::vector<uint32_t> wanted;
  uint64_t offset = 0;
  for (int files = 0; files < kMaxImports; ++files) {
    ASSIGN_OR_RETURN(const auto file, section.Get<Elf64_Verneed>(offset));
    uint64_t position = offset + file.vn_aux;
    for (int i = 0; i < file.vn_cnt; ++i) {
      if (wanted.size() == kMaxImports) return TooManyImports();
      ASSIGN_OR_RETURN(const auto need, section.Get<Elf64_Vernaux>(position));
      if ((need.vna_flags & VER_FLG_WEAK) == 0) wanted.push_back(need.vna_name);
      if (need.vna_next == 0) break;
      position += need.vna_next;
    }
    if (file.vn_next == 0) break;
    offset += file.vn_next;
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
  static absl::StatusOr<Sections> Read(Bytes& file, const Elf64_Ehdr& header) {
    Sections sections;
    ASSIGN_OR_RETURN(sections.all_,
                     file.GetArray<Elf64_Shdr>(header.e_shoff, header.e_shnum));
    for (Elf64_Shdr& section : sections.all_) {
      if (section.sh_type == SHT_NOBITS || section.sh_size == 0) section = {};
      RETURN_IF_ERROR(file.CheckRange(section.sh_offset, section.sh_size));
    }
    const Elf64_Shdr names = sections.At(header.e_shstrndx);
    ASSIGN_OR_RETURN(sections.names_,
                     file.Read(names.sh_offset, names.sh_size));
    return sections;
  }

  // These give an empty section if there is none.
  Elf64_Shdr At(size_t index) const {
    return index < all_.size() ? all_[index] : Elf64_Shdr{};
  }
  Elf64_Shdr OfType(uint32_t type) const {
    return At(std::ranges::find(all_, type, &Elf64_Shdr::sh_type) -
              all_.begin());
  }
  Range Named(const char* name) const {
    for (const Elf64_Shdr& section : all_) {
      if (section.sh_name < names_.size() &&
          std::strcmp(names_.c_str() + section.sh_name, name) == 0) {
        return {section.sh_offset, section.sh_size};
      }
    }
    return {};
  }

 private:
  std::vector<Elf64_Shdr> all_;
  std::string names_;
};

}  // namespace

absl::StatusOr<std::optional<HostLayout>> ReadElf(Bytes& bytes) {
  ASSIGN_OR_RETURN(const auto header, bytes.Get<Elf64_Ehdr>(0));
  if (header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB ||
      (header.e_type != ET_DYN && header.e_type != ET_EXEC) ||
      CpuName(header.e_machine).empty()) {
    return std::nullopt;
  }
  HostLayout layout;
  layout.binary.set_os("linux");
  layout.binary.set_cpu(CpuName(header.e_machine));
  ASSIGN_OR_RETURN(const Sections sections, Sections::Read(bytes, header));
  // A file of debug symbols is ET_DYN too, but has no dynamic section.
  layout.binary.set_shared(header.e_type == ET_DYN &&
                           sections.OfType(SHT_DYNAMIC).sh_size > 0);
  for (const auto& [type, read] : {std::pair(SHT_DYNAMIC, &ReadDynamic),
                                   {SHT_GNU_verneed, &ReadVersionNeeds}}) {
    const Elf64_Shdr section = sections.OfType(type);
    if (section.sh_size == 0) continue;
    const Elf64_Shdr strings = sections.At(section.sh_link);
    Slice content(bytes, section.sh_offset, section.sh_size);
    Slice names(bytes, strings.sh_offset, strings.sh_size);
    RETURN_IF_ERROR(read(content, names, layout.binary));
  }
  layout.bundles = sections.Named(".hip_fatbin");
  layout.kpack_marker = sections.Named(".rocm_kpack_ref");
  return layout;
}

}  // namespace gfxdepot::artifact
