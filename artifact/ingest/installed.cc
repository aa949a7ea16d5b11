#include "artifact/ingest/installed.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scan.h"
#include "artifact/ingest/summary/summarize.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

// Adds `file`, or what it leads to, under `path`.
absl::Status AddFile(const Path& file, const std::string& path,
                     v1::ManifestData& data) {
  ASSIGN_OR_RETURN(const File opened, File::Open(file, OpenMode::kReadAtOnce));
  ASSIGN_OR_RETURN(const uint64_t size, opened.Size());
  FileBytes bytes(opened, size);
  v1::FileEntry& entry = *data.add_files();
  entry.set_path(ValidUtf8(path));
  entry.set_kind(v1::FileEntry::FILE);
  entry.set_size(size);
  ASSIGN_OR_RETURN(*entry.mutable_facts(),
                   ScanFile(path, bytes, Depth::kHeaders));
  return absl::OkStatus();
}

absl::Status AddKernels(const Path& folder, const std::string& path,
                        bool is_top, v1::ManifestData& data) {
  ASSIGN_OR_RETURN(const auto names, ListFolder(folder));
  for (const std::string& name : names) {
    const absl::StatusOr<FileInfo> info = ExamineTarget(folder / name);
    if (!info.ok()) continue;
    if (info->type == FileType::kRegular) {
      RETURN_IF_ERROR(AddFile(folder / name, JoinPath(path, name), data));
    } else if (is_top && info->type == FileType::kFolder && ParseTarget(name)) {
      v1::FileEntry& entry = *data.add_files();
      entry.set_path(JoinPath(path, name));
      entry.set_kind(v1::FileEntry::FOLDER);
      RETURN_IF_ERROR(AddKernels(folder / name, entry.path(), false, data));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<InstalledLibrary> ReadInstalledLibrary(const Path& binary,
                                                      const Path& kernels) {
  v1::ManifestData data;
  RETURN_IF_ERROR(AddFile(binary, binary.filename().string(), data));
  const v1::FileFacts& facts = data.files(0).facts();
  if (!facts.has_binary()) {
    return absl::DataLossError(
        absl::StrCat(binary.string(),
                     facts.fault().empty() ? " is no library" : " is damaged: ",
                     facts.fault()));
  }
  const v1::HostBinary& host = facts.binary();
  InstalledLibrary library;
  library.name = LibraryNameOf(
      host.soname().empty() ? binary.filename().string() : host.soname());
  library.os = host.os();
  library.cpu = host.cpu();
  library.soname = host.soname();
  for (const std::string& name : host.needed()) {
    library.hip_major = std::max(library.hip_major, HipMajorOf(name));
  }
  if (!kernels.empty()) {
    RETURN_IF_ERROR(AddKernels(kernels, library.name + "/library", true, data));
  }
  AddGenericMembers(data);
  ASSIGN_OR_RETURN(const v1::ArtifactSummary summary, Summarize(data));
  for (const v1::Problem& problem : summary.problems()) {
    // A library need not have device code, nor the caller ask about a pack.
    if (problem.severity() == v1::Problem::FATAL) continue;
    if (problem.reason() == "MISSING_PACK" && kernels.empty()) continue;
    library.problems.push_back(problem);
  }
  for (const v1::Library& found : summary.libraries()) {
    if (found.binary_path() != data.files(0).path() ||
        found.kernels_path().empty() != kernels.empty()) {
      continue;
    }
    for (const v1::TargetCode& code : found.targets()) {
      library.targets.push_back(code.id());
    }
  }
  return library;
}

}  // namespace gfxdepot::artifact
