#include "artifact/ingest/installed.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/elf_layout.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scan.h"
#include "artifact/ingest/summary/libraries.h"
#include "artifact/ingest/summary/summarize.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/tables.h"

namespace gfxdepot::artifact {
namespace {

using Processors = std::set<gpu::Processor>;

// `file`, or what it leads to, as an entry at `path`.
absl::StatusOr<v1::FileEntry> EntryOf(const Path& file, const std::string& path,
                                      Depth depth) {
  ASSIGN_OR_RETURN(const File opened, File::Open(file, OpenMode::kReadAtOnce));
  ASSIGN_OR_RETURN(const uint64_t size, opened.Size());
  FileBytes bytes(opened, size);
  v1::FileEntry entry;
  entry.set_path(ValidUtf8(path));
  entry.set_kind(v1::FileEntry::FILE);
  entry.set_size(size);
  ASSIGN_OR_RETURN(*entry.mutable_facts(), ScanFile(path, bytes, depth));
  return entry;
}

absl::Status AddKernels(const Path& folder, const std::string& path,
                        bool is_top, Depth depth, v1::ManifestData& data) {
  ASSIGN_OR_RETURN(const auto names, ListFolder(folder));
  for (const std::string& name : names) {
    const absl::StatusOr<FileInfo> info = ExamineTarget(folder / name);
    if (!info.ok()) continue;
    if (info->type == FileType::kRegular && RoleOf(name) != Role::kNone) {
      ASSIGN_OR_RETURN(*data.add_files(),
                       EntryOf(folder / name, JoinPath(path, name), depth));
    } else if (is_top && info->type == FileType::kFolder && ParseTarget(name)) {
      v1::FileEntry& entry = *data.add_files();
      entry.set_path(JoinPath(path, name));
      entry.set_kind(v1::FileEntry::FOLDER);
      RETURN_IF_ERROR(
          AddKernels(folder / name, entry.path(), false, depth, data));
    }
  }
  return absl::OkStatus();
}

Processors ProcessorsIn(absl::Span<const Requirement> bundles) {
  Processors processors;
  for (const Requirement& bundle : bundles) {
    for (const Code& code : bundle.codes) {
      processors.insert(code.target.processor());
    }
  }
  return processors;
}

bool HasMatrixCores(const gpu::Processor& processor) {
  const gpu::ProcessorInfo* info = gpu::Tables::Builtin().Find(processor);
  return info != nullptr && (absl::c_linear_search(info->capabilities, "mfma") ||
                             absl::c_linear_search(info->capabilities, "wmma"));
}

// Programs have kernels for a few processors beside the general ones, and
// choose as they run. Such a bundle has fewer processors than its file; and
// those all have matrix cores, or it is one of a few in a file that is not
// ROCm's own. Returns whether there were any.
bool DropSpecialised(bool of_rocm, std::vector<Requirement>& bundles) {
  const size_t all = ProcessorsIn(bundles).size();
  const auto narrow = [&](const Requirement& bundle) {
    return ProcessorsIn({&bundle, 1}).size() < all;
  };
  const auto count = std::ranges::count_if(bundles, narrow);
  if (count == std::ssize(bundles)) return false;
  const bool few = !of_rocm && 2 * count < std::ssize(bundles);
  return std::erase_if(bundles, [&](const Requirement& bundle) {
           return narrow(bundle) &&
                  (few ||
                   absl::c_all_of(ProcessorsIn({&bundle, 1}), HasMatrixCores));
         }) > 0;
}

void AddTargets(const std::vector<Requirement>& bundles, v1::Library& library) {
  Generics generics;
  for (const auto& [processor, info] : gpu::Tables::Builtin().processors()) {
    if (info.generic) generics.emplace(processor, *info.generic);
  }
  std::vector<const Requirement*> all;
  all.reserve(bundles.size());
  for (const Requirement& bundle : bundles) all.push_back(&bundle);
  for (const gpu::Processor& processor : ProcessorsIn(bundles)) {
    for (auto& code : CompleteTargets(gpu::Target(processor), all, generics)) {
      *library.add_targets() = std::move(code);
    }
  }
}

}  // namespace

absl::StatusOr<InstalledBinary> ReadInstalledBinary(const Path& file) {
  ASSIGN_OR_RETURN(const File opened, File::Open(file, OpenMode::kReadAtOnce));
  FileBytes bytes(opened, opened.Size().value_or(0));
  const std::string start = bytes.ReadUpTo(0, elf::kMagic.size()).value_or("");
  std::optional<HostLayout> layout;
  if (start == elf::kMagic) {
    ASSIGN_OR_RETURN(layout, ReadElf(bytes));
  } else if (start.starts_with("MZ")) {
    ASSIGN_OR_RETURN(layout, ReadPe(bytes));
  } else if (IsSharedLibraryName(file.filename().string())) {
    return absl::DataLossError("it is no library");
  }
  if (!layout) return absl::NotFoundError("it is for another kind of machine");
  const std::string& soname = layout->binary.soname();
  const std::string own = soname.empty() ? file.filename().string() : soname;
  InstalledBinary binary = {LibraryNameOf(own), *layout, HipMajorOf(own)};
  for (const std::string& name : layout->binary.needed()) {
    binary.hip_major = std::max(binary.hip_major, HipMajorOf(name));
  }
  return binary;
}

absl::StatusOr<InstalledCode> InstalledCodeReader::ReadCode(
    const Path& binary, const std::string& name,
    const std::vector<Path>& archives) {
  ASSIGN_OR_RETURN(const v1::FileEntry file,
                   EntryOf(binary, binary.filename().string(), depth_));
  if (!file.facts().fault().empty()) {
    return absl::DataLossError(file.facts().fault());
  }
  const std::string& moved = file.facts().binary().kpack_name();
  std::map<std::string, Requirement> in_archives;
  for (const Path& path : archives) {
    const auto [archive, is_new] = archives_.try_emplace(path);
    if (is_new) {
      archive->second = EntryOf(path, path.filename().string(), depth_)
                            .value_or(v1::FileEntry());
    }
    for (const v1::CodeUnit& unit : archive->second.facts().units()) {
      if (BinaryOfKpackUnit(unit.kpack_name()) != moved) continue;
      in_archives[unit.kpack_name()].Add(unit);
    }
  }
  std::vector<Requirement> bundles = BundlesOf(file);
  for (const auto& [unit, bundle] : in_archives) {
    if (!bundle.codes.empty()) bundles.push_back(bundle);
  }
  InstalledCode code;
  code.library.set_name(name);
  code.library.set_in_kpack(!moved.empty());
  code.for_gpu = !bundles.empty() || !moved.empty();
  code.specialised =
      DropSpecialised(gpu::FindKnownLibrary(name) != nullptr, bundles);
  AddTargets(bundles, code.library);
  return code;
}

absl::StatusOr<v1::Library> InstalledCodeReader::ReadKernels(
    const Path& folder, const std::string& name) const {
  v1::Library library;
  library.set_name(name);
  library.set_kernels_path(name + "/library");
  v1::ManifestData data;
  RETURN_IF_ERROR(
      AddKernels(folder, library.kernels_path(), true, depth_, data));
  std::ranges::sort(*data.mutable_files(), {}, &v1::FileEntry::path);
  AddGenericMembers(data);
  ASSIGN_OR_RETURN(const v1::ArtifactSummary summary, Summarize(data));
  for (const v1::Library& found : summary.libraries()) {
    if (found.kernels_path() != library.kernels_path()) continue;
    *library.mutable_targets() = found.targets();
  }
  return library;
}

}  // namespace gfxdepot::artifact
