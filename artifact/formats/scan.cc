#include "artifact/formats/scan.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "artifact/formats/code_file.h"
#include "artifact/formats/elf_layout.h"
#include "artifact/formats/names.h"
#include "base/message.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

constexpr absl::string_view kPeMagic = "MZ";

absl::Status ScanHostBinary(Bytes& bytes, bool is_elf, Depth depth,
                            v1::FileFacts& facts) {
  ASSIGN_OR_RETURN(std::optional<HostLayout> layout,
                   is_elf ? ReadElf(bytes) : ReadPe(bytes));
  if (!layout) return absl::OkStatus();
  *facts.mutable_binary() = std::move(layout->binary);
  if (const Range range = layout->kpack_marker; range.size > 0) {
    Slice marker(bytes, range.offset, range.size);
    ASSIGN_OR_RETURN(*facts.mutable_binary()->mutable_kpack_name(),
                     ReadKpackMarker(marker));
  } else if (layout->bundles.size > 0) {
    RETURN_IF_ERROR(ReadBundles(bytes, layout->bundles.offset,
                                layout->bundles.size, depth, facts));
  }
  if (layout->is_signed) {
    for (v1::CodeUnit& unit : *facts.mutable_units()) unit.set_divisible(false);
  }
  return absl::OkStatus();
}

// kNone for a file that is known by its content.
Role DataRole(absl::string_view path) {
  const Role role = RoleOf(path);
  return role == Role::kCode || IsYaml(path) ? Role::kNone : role;
}

absl::Status Scan(absl::string_view path, Bytes& bytes, Depth depth,
                  v1::FileFacts& facts) {
  if (const Role role = DataRole(path); role != Role::kNone) {
    ASSIGN_OR_RETURN(*facts.mutable_tensile(),
                     ReadTensileData(bytes, role, depth));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::string start, bytes.ReadUpTo(0, 32));
  if (StartsAsCodeObject(start)) {
    ASSIGN_OR_RETURN(*facts.add_units()->add_entries(),
                     ReadCodeObject(bytes, depth));
    return absl::OkStatus();
  }
  if (StartsAsBundle(start)) {
    return ReadBundles(bytes, 0, bytes.size(), depth, facts);
  }
  if (StartsAsKpack(start)) return ReadKpack(bytes, depth, facts);
  if (!StartsAsBinary(start)) return absl::OkStatus();
  return ScanHostBinary(bytes, absl::StartsWith(start, elf::kMagic), depth,
                        facts);
}

// Without what only a full scan finds, and without the wording of faults.
std::string Comparable(v1::FileFacts facts) {
  for (v1::CodeUnit& unit : *facts.mutable_units()) {
    for (v1::CodeEntry& entry : *unit.mutable_entries()) {
      entry.clear_kernel_count();
      entry.clear_oversized_kernel_count();
      entry.clear_oversized_kernel_names();
      if (!entry.fault().empty()) entry.set_fault("fault");
    }
  }
  return StableBytes(facts);
}

}  // namespace

bool StartsAsBinary(absl::string_view start) {
  return absl::StartsWith(start, elf::kMagic) ||
         absl::StartsWith(start, kPeMagic) || StartsAsBundle(start) ||
         StartsAsKpack(start);
}

bool IsScannedAlike(absl::string_view path, absl::string_view other) {
  return DataRole(path) == DataRole(other);
}

bool FactsAgree(const v1::FileFacts& a, const v1::FileFacts& b) {
  return Comparable(a) == Comparable(b);
}

absl::StatusOr<v1::FileFacts> ScanFile(absl::string_view path, Bytes& bytes,
                                       Depth depth) {
  v1::FileFacts facts;
  const absl::Status status = Scan(path, bytes, depth, facts);
  if (absl::IsDataLoss(status)) {
    facts.clear_units();
    facts.set_fault(ValidUtf8(status.message()));
  } else if (!status.ok()) {
    return Annotate(status, path);
  }
  return facts;
}

absl::StatusOr<v1::FileFacts> ScanFileAt(const Path& path) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, OpenMode::kRead));
  ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  FileBytes bytes(file, size);
  return ScanFile(path.filename().string(), bytes, Depth::kHeaders);
}

}  // namespace gfxdepot::artifact
