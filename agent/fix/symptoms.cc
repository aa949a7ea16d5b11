#include <algorithm>
#include <utility>

#include "agent/fix/doctor.h"
#include "agent/fix/per_system.h"
#include "base/status.h"
#include "os/this_process.h"

namespace gfxdepot::agent {
namespace {

// From the top of a Python environment to its torch/lib, and one more.
constexpr int kSearchDepth = 6;

std::vector<Path> FoldersWithin(const Path& top) {
  std::vector<Path> folders = {top};
  WalkFolder(top, [&](const std::string& inner, const FileInfo& info) {
    const Path path = top / inner;
    // A hidden folder may hold the files that a swap has replaced.
    if (path.filename().string().starts_with(".gfx")) return false;
    if (info.type != FileType::kRegular && IsFolder(path)) {
      folders.push_back(path);
    }
    return std::ranges::count(inner, '/') < kSearchDepth;
  });
  return folders;
}

// Whether there was any.
bool AddCopies(const std::vector<Path>& folders, Symptoms& symptoms) {
  bool found = false;
  for (const Path& folder : folders) {
    const absl::StatusOr<Path> real = RealPath(folder);
    if (!real.ok()) continue;
    if (std::ranges::count(symptoms.copies, *real, &RocmCopy::folder) == 0) {
      RocmCopy copy = ExamineCopy(*real, symptoms.variables);
      if (copy.libraries.empty() && copy.without_kernels.empty()) continue;
      symptoms.copies.push_back(std::move(copy));
    }
    found = true;
  }
  return found;
}

}  // namespace

absl::StatusOr<Symptoms> GatherSymptoms(const ProbeOptions& options,
                                        const std::vector<Path>& folders) {
  Symptoms symptoms;
  ASSIGN_OR_RETURN(symptoms.host, Probe(options));
  symptoms.variables = ChangedEnvironment(options.checker.environment);
  AddSystemSymptoms(options.sysfs_root, symptoms);
  if (folders.empty()) AddCopies(UsualFolders(symptoms.variables), symptoms);
  for (const Path& folder : folders) {
    if (!AddCopies(FoldersWithin(folder), symptoms)) return NoCopyIn(folder);
  }
  return symptoms;
}

}  // namespace gfxdepot::agent
