#include "artifact/formats/scan.h"

#include <re2/re2.h>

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
constexpr absl::string_view kLfsMark = "version https://git-lfs.";
constexpr size_t kStartSize = 512;

absl::StatusOr<std::optional<HostLayout>> ReadLayout(absl::string_view start,
                                                     Bytes& bytes) {
  if (absl::StartsWith(start, elf::kMagic)) return ReadElf(bytes);
  if (absl::StartsWith(start, kPeMagic)) return ReadPe(bytes);
  return std::nullopt;
}

absl::Status ScanHostBinary(absl::string_view start, Bytes& bytes, Depth depth,
                            Divider* divider, v1::FileFacts& facts) {
  ASSIGN_OR_RETURN(std::optional<HostLayout> layout, ReadLayout(start, bytes));
  if (!layout) return absl::OkStatus();
  *facts.mutable_binary() = std::move(layout->binary);
  if (const Range range = layout->kpack_marker; range.size > 0) {
    Slice marker(bytes, range.offset, range.size);
    ASSIGN_OR_RETURN(*facts.mutable_binary()->mutable_kpack_name(),
                     ReadKpackMarker(marker));
  } else if (layout->bundles.size > 0) {
    RETURN_IF_ERROR(ReadBundles(bytes, layout->bundles.offset,
                                layout->bundles.size, depth,
                                layout->is_signed ? nullptr : divider, facts));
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
                  Divider* divider, v1::FileFacts& facts) {
  ASSIGN_OR_RETURN(const std::string start, bytes.ReadUpTo(0, kStartSize));
  // An empty file or a page may be meant, unless its name promises more.
  if (absl::StartsWith(start, kLfsMark) || RoleOf(path) != Role::kNone ||
      IsSharedLibraryName(NameOf(path))) {
    const std::string stand_in = StandInOf(start);
    if (!stand_in.empty()) return absl::DataLossError(stand_in);
  }
  if (const Role role = DataRole(path); role != Role::kNone) {
    ASSIGN_OR_RETURN(*facts.mutable_tensile(),
                     ReadTensileData(bytes, role, depth));
    return absl::OkStatus();
  }
  if (StartsAsCodeObject(start)) {
    ASSIGN_OR_RETURN(*facts.add_units()->add_entries(),
                     ReadCodeObject(bytes, depth));
    return absl::OkStatus();
  }
  if (StartsAsBundle(start)) {
    return ReadBundles(bytes, 0, bytes.size(), depth, divider, facts);
  }
  if (StartsAsKpack(start)) {
    return ReadKpack(bytes, depth, divider != nullptr, facts);
  }
  return ScanHostBinary(start, bytes, depth, divider, facts);
}

// Without what only an upload finds, and without the wording of faults.
std::string Comparable(v1::FileFacts facts) {
  for (v1::CodeUnit& unit : *facts.mutable_units()) {
    for (v1::CodeEntry& entry : *unit.mutable_entries()) {
      entry.clear_frames();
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

bool HasCompressedBundles(Bytes& bytes) {
  const std::string start = bytes.ReadUpTo(0, kStartSize).value_or("");
  const std::optional<HostLayout> layout =
      ReadLayout(start, bytes).value_or(std::nullopt);
  return layout && layout->bundles.size > 0 &&
         StartsAsCompressedBundle(
             bytes.ReadUpTo(layout->bundles.offset, kStartSize).value_or(""));
}

std::string StandInOf(absl::string_view start) {
  static const RE2& web_page = *new RE2(
      R"((?is)^(\xEF\xBB\xBF)?\s*(<!--.*-->\s*)?<(!doctype|html|head|body|\?xml))",
      RE2::Latin1);
  if (start.empty()) return "it is empty (0 bytes); download it again";
  if (absl::StartsWith(start, kLfsMark)) {
    return "it is a Git LFS pointer, not the file that it stands for; run `git "
           "lfs pull`, or download the file itself";
  }
  return RE2::PartialMatch({start.data(), start.size()}, web_page)
             ? "it is a saved HTML page; open its address in a browser and use "
               "the page's download link"
             : "";
}

bool IsScannedAlike(absl::string_view path, absl::string_view other) {
  return DataRole(path) == DataRole(other);
}

bool FactsAgree(const v1::FileFacts& a, const v1::FileFacts& b) {
  return Comparable(a) == Comparable(b);
}

absl::StatusOr<v1::FileFacts> ScanFile(absl::string_view path, Bytes& bytes,
                                       Depth depth, Divider* divider) {
  v1::FileFacts facts;
  const absl::Status status = Scan(path, bytes, depth, divider, facts);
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
