#include "agent/program/program.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "agent/program/outline.h"
#include "base/digest.h"
#include "base/text.h"
#include "os/lookup.h"

namespace gfxdepot::agent {

policy::BackEnd Judged(const BackEnd& back_end) {
  policy::BackEnd judged = {
      .os = back_end.os,
      .hip_version = back_end.hip_version,
      .reads_kpack = back_end.reads_kpack,
      .reads_only_plain_override = back_end.known != nullptr &&
                                   back_end.known->reads_only_plain_override,
      .unmet = back_end.unmet};
  for (const GpuFile& file : back_end.gpu_files) {
    // Ollama has one for rocBLAS to link, which then uses its own kernels.
    if (file.lost_kernels() && file.name() == "hipblaslt") continue;
    const std::string path = ValidUtf8(file.path.string());
    if (file.code.for_gpu) {
      judged.code.push_back({path, file.code.library, file.expendable});
    }
    if (!file.kernels) continue;
    judged.code.push_back(
        {file.lost_kernels() ? path : ValidUtf8(file.kernels_folder.string()),
         *file.kernels, file.expendable});
  }
  return judged;
}

std::vector<policy::BackEnd> Judged(absl::Span<const BackEnd> back_ends) {
  std::vector<policy::BackEnd> judged;
  for (const BackEnd& back_end : back_ends) judged.push_back(Judged(back_end));
  return judged;
}

bool HasEngine(const BackEnd& back_end) {
  return !std::ranges::all_of(back_end.gpu_files, IsRocmLibrary,
                              &GpuFile::name);
}

void SpareAllBut(const std::set<std::string>& renewed, BackEnd& back_end) {
  if (HasEngine(back_end)) return;
  for (GpuFile& file : back_end.gpu_files) {
    file.expendable = !renewed.contains(file.name());
  }
}

std::vector<std::string> WatchedPaths(const ProgramPlace& place,
                                      absl::Span<const BackEnd> back_ends) {
  std::set<std::string> paths = {place.path, place.top, place.binary};
  for (const BackEnd& back_end : back_ends) {
    paths.insert({back_end.folder, back_end.hip});
    paths.insert(back_end.own_folders.begin(), back_end.own_folders.end());
    for (const GpuFile& file : back_end.gpu_files) {
      paths.insert({file.path, file.path.parent_path(), file.kernels_folder});
      paths.insert(file.archives.begin(), file.archives.end());
    }
  }
  paths.erase("");
  return {paths.begin(), paths.end()};
}

std::string StampOfPaths(absl::Span<const std::string> paths) {
  std::string text;
  for (const std::string& path : paths) {
    const absl::StatusOr<FileInfo> info = ExamineTarget(path);
    absl::StrAppend(&text, path, " ", info.ok() ? ChangeStamp(*info) : "",
                    "\n");
  }
  return ShortId(Digest::Of(text).hex());
}

}  // namespace gfxdepot::agent
