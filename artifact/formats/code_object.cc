#include <algorithm>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "artifact/formats/elf_layout.h"
#include "artifact/formats/message_pack.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scanners.h"
#include "artifact/limits.h"
#include "base/text.h"
#include "gpu/tables.h"

namespace gfxdepot::artifact {
namespace {

constexpr uint32_t kMetadataNote = 32;
constexpr uint64_t kSmallRegisterFile = 1024;
constexpr size_t kLongestKernelName = 200;

uint64_t DivideUp(uint64_t value, uint64_t by) { return (value + by - 1) / by; }

struct Kernel {
  std::string name = {};
  uint64_t registers = 0;
  uint64_t threads = 0;
  uint64_t wave_size = 32;
  // A workgroup spreads over four SIMDs, or over two in CU mode.
  uint64_t simds = 4;
};

bool FitsSmallRegisterFile(const Kernel& kernel) {
  const uint64_t waves = DivideUp(kernel.threads, kernel.wave_size);
  const uint64_t per_wave =
      DivideUp(kernel.registers * (kernel.wave_size / 32), 16) * 16;
  return DivideUp(waves, kernel.simds) * per_wave <= kSmallRegisterFile;
}

// The function's own name in a mangled one, without scope or arguments.
std::string PlainName(absl::string_view mangled) {
  absl::string_view name = mangled;
  if (absl::ConsumePrefix(&mangled, "_Z")) {
    const bool nested = absl::ConsumePrefix(&mangled, "N");
    do {
      absl::ConsumePrefix(&mangled, "L");
      size_t size = 0;
      while (size < kMaxPathSize && !mangled.empty() &&
             absl::ascii_isdigit(mangled[0])) {
        size = 10 * size + (mangled[0] - '0');
        mangled.remove_prefix(1);
      }
      if (size == 0 || size > mangled.size()) break;
      name = mangled.substr(0, size);
      mangled.remove_prefix(size);
    } while (nested);
  }
  return ValidUtf8(name.substr(0, kLongestKernelName));
}

// Gathers what the metadata notes of one code object say.
class Metadata final : public MessagePackVisitor {
 public:
  Metadata(bool wants_target, bool wants_counts)
      : wants_target_(wants_target), wants_counts_(wants_counts) {}

  bool satisfied() const {
    return has_kernels_ && !wants_counts_ &&
           (!wants_target_ || !target_.empty());
  }
  bool empty() const { return has_list_ && !has_kernels_; }
  const std::string& target() const { return target_; }
  const v1::CodeEntry& counts() const { return counts_; }

  Next OnContainer(Keys keys, uint32_t size) override {
    if (keys.empty()) return Next::kEnter;
    if (keys[0] != "amdhsa.kernels" || keys.size() > 2) return Next::kSkip;
    if (keys.size() == 1) {
      has_list_ = true;
      has_kernels_ |= size > 0;
    }
    kernel_ = {};
    if (satisfied()) return Next::kStop;
    return wants_counts_ ? Next::kEnter : Next::kSkip;
  }

  void OnString(Keys keys, absl::string_view value) override {
    value = value.substr(0, kMaxPathSize);
    if (keys.back() == "amdhsa.target") target_ = std::string(value);
    if (keys.back() == ".name") kernel_.name = std::string(value);
  }

  void OnNumber(Keys keys, uint64_t value) override {
    value = std::min<uint64_t>(value, 1 << 20);
    const std::string& key = keys.back();
    if (key == ".vgpr_count") kernel_.registers = value;
    if (key == ".max_flat_workgroup_size") kernel_.threads = value;
    if (key == ".wavefront_size" && value == 64) kernel_.wave_size = 64;
    if (key == ".workgroup_processor_mode" && value == 0) kernel_.simds = 2;
  }

  void OnEnd(Keys keys) override {
    if (keys.size() != 2) return;
    counts_.set_kernel_count(counts_.kernel_count() + 1);
    if (FitsSmallRegisterFile(kernel_)) return;
    counts_.set_oversized_kernel_count(counts_.oversized_kernel_count() + 1);
    const std::string name = PlainName(kernel_.name);
    const auto& names = counts_.oversized_kernel_names();
    if (names.size() < kMaxKernelNames && !std::ranges::count(names, name)) {
      counts_.add_oversized_kernel_names(name);
    }
  }

 private:
  const bool wants_target_;
  const bool wants_counts_;
  bool has_list_ = false;
  bool has_kernels_ = false;
  std::string target_;
  Kernel kernel_;
  v1::CodeEntry counts_;
};

// An object that was linked from several has a note from each.
absl::Status ReadNotes(Bytes& notes, Metadata& metadata) {
  uint64_t offset = 0;
  while (notes.Holds(offset, sizeof(elf::Note)) && !metadata.satisfied()) {
    ASSIGN_OR_RETURN(const auto note, notes.Get<elf::Note>(offset));
    if (note.name_size == 0) break;
    offset += sizeof note + DivideUp(note.name_size, 4) * 4;
    RETURN_IF_ERROR(notes.CheckRange(offset, note.content_size));
    if (note.type == kMetadataNote) {
      Slice content(notes, offset, note.content_size);
      RETURN_IF_ERROR(WalkMessagePack(content.Stream(), metadata));
    }
    offset += DivideUp(note.content_size, 4) * 4;
  }
  return absl::OkStatus();
}

absl::StatusOr<elf::Header> ReadHeader(Bytes& bytes) {
  ASSIGN_OR_RETURN(const auto header, bytes.Get<elf::Header>(0));
  if (!StartsAsCodeObject(
          {reinterpret_cast<const char*>(&header), sizeof header})) {
    return absl::DataLossError("it is no AMD GPU code object");
  }
  return header;
}

// Checks that every segment is there, and returns the one with the notes.
absl::StatusOr<elf::Segment> FindNotes(Bytes& bytes,
                                       const elf::Header& header) {
  RETURN_IF_ERROR(
      bytes.CheckRange(header.sections_offset,
                       uint64_t{header.section_count} * header.section_size));
  ASSIGN_OR_RETURN(const auto segments,
                   bytes.GetArray<elf::Segment>(header.segments_offset,
                                                header.segment_count));
  elf::Segment notes{};
  for (const elf::Segment& segment : segments) {
    RETURN_IF_ERROR(bytes.CheckRange(segment.offset, segment.size));
    if (segment.type == elf::kNoteSegment && notes.size == 0) notes = segment;
  }
  return notes;
}

// RDNA3 and 3.5 have both sizes of register file, so only there can a
// substitute's kernel be too large.
bool MayBeOversized(const gpu::Processor& processor) {
  const gpu::ProcessorInfo* info = gpu::Tables::Builtin().Find(processor);
  return processor.generation() == 11 && info != nullptr &&
         std::cmp_greater(info->registers, kSmallRegisterFile);
}

gpu::Feature Stricter(gpu::Feature a, gpu::Feature b) {
  return a == gpu::Feature::kAny ? b : a;
}

}  // namespace

bool StartsAsCodeObject(absl::string_view start) {
  constexpr size_t kMachine = offsetof(elf::Header, machine);
  return absl::StartsWith(start, elf::kMagic) && start.size() > kMachine + 1 &&
         static_cast<uint8_t>(start[kMachine]) == elf::kAmdGpu &&
         start[kMachine + 1] == 0;
}

absl::StatusOr<gpu::Target> ReadFlaggedTarget(Bytes& bytes) {
  ASSIGN_OR_RETURN(const auto header, ReadHeader(bytes));
  return gpu::Tables::Builtin().TargetOfElf(header.abi_version, header.flags);
}

absl::StatusOr<v1::CodeEntry> ReadCodeObject(Bytes& bytes, Depth depth) {
  ASSIGN_OR_RETURN(const auto header, ReadHeader(bytes));
  const uint8_t abi = header.abi_version;
  const absl::StatusOr<gpu::Target> flagged =
      gpu::Tables::Builtin().TargetOfElf(abi, header.flags);
  if (absl::IsUnimplemented(flagged.status())) {
    return absl::DataLossError(flagged.status().message());
  }
  ASSIGN_OR_RETURN(const elf::Segment segment, FindNotes(bytes, header));

  Metadata metadata(!flagged.ok(), depth == Depth::kFull && flagged.ok() &&
                                       MayBeOversized(flagged->processor()));
  Slice notes(bytes, segment.offset, segment.size);
  // Metadata that cannot be read only leaves the counts unknown.
  absl::Status read = ReadNotes(notes, metadata);
  if (!read.ok() && !absl::IsDataLoss(read)) return read;
  const std::optional<gpu::Target> target =
      flagged.ok() ? *flagged : ParseTarget(metadata.target());
  if (!target) return absl::DataLossError(flagged.status().message());

  v1::CodeEntry entry = read.ok() ? metadata.counts() : v1::CodeEntry();
  entry.set_target(target->id());
  entry.set_code_object_version(abi + 2);
  entry.set_empty(metadata.empty());
  return entry;
}

absl::Status ReadLabelledCode(absl::string_view label, Bytes& bytes,
                              Depth depth, v1::CodeEntry& entry) {
  const std::optional<gpu::Target> named = ParseTarget(label);
  if (!named) return absl::OkStatus();
  entry.set_target(named->id());
  if (named->processor().spirv()) return absl::OkStatus();
  const absl::StatusOr<v1::CodeEntry> code = ReadCodeObject(bytes, depth);
  if (absl::IsDataLoss(code.status())) {
    entry.set_fault(std::string(code.status().message()));
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(code.status());
  const gpu::Target actual = *ParseTarget(code->target());
  if (actual.processor() != named->processor() ||
      !actual.FeaturesAgree(*named)) {
    entry.set_fault(absl::StrCat("it is really built for ", actual.id()));
    return absl::OkStatus();
  }
  entry.MergeFrom(*code);
  entry.set_target(gpu::Target(actual.processor(),
                               Stricter(actual.sramecc(), named->sramecc()),
                               Stricter(actual.xnack(), named->xnack()))
                       .id());
  return absl::OkStatus();
}

}  // namespace gfxdepot::artifact
