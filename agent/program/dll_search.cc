#include "agent/program/dll_search.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "agent/host/loader.h"
#include "os/lookup.h"

namespace gfxdepot::agent {
namespace {

// The nearest above its engine. Ollama's was two folders above its back ends
// until they got a server of their own. Empty if there is none.
Path ExecutableOf(const Path& engines, const Path& top,
                  const gpu::KnownProgram* known) {
  int steps_above = 0;
  for (Path folder = engines; folder.has_filename() && steps_above <= 2;
       folder = folder.parent_path()) {
    if (known != nullptr) {
      for (const std::string& name : known->commands) {
        if (Exists(folder / (name + ".exe"))) return folder / (name + ".exe");
      }
    }
    if (steps_above == 0) {
      const std::vector<Path> files = PathsLike(folder, "*.exe");
      if (!files.empty()) return files[0];
    }
    if (steps_above > 0 || !LiesIn(folder.parent_path(), top)) ++steps_above;
  }
  return {};
}

Path SdkInUse(const Variables& variables) {
  std::vector<Path> folders = NamedRocmFolders(variables);
  std::ranges::move(UsualRocmFolders(variables), std::back_inserter(folders));
  for (const Path& folder : folders) {
    if (Exists(folder / "rocblas.dll")) return RealOrSame(folder);
  }
  return {};
}

}  // namespace

void AddWindowsSearch(const Path& top, const gpu::KnownProgram* known,
                      const Variables& variables, Outline& outline) {
  if (outline.uses_sdk) {
    const Path sdk = SdkInUse(variables);
    if (!sdk.empty()) outline.search.first.push_back(sdk);
    return;
  }
  // Python's packages open their libraries by their paths.
  if (outline.site_packages.empty() &&
      !PathsLike(outline.folder, "*.dll").empty()) {
    outline.search.executable = ExecutableOf(outline.folder, top, known);
  }
}

}  // namespace gfxdepot::agent
