#include "agent/host/companions.h"

#include <algorithm>
#include <string>

#include "agent/host/library_file.h"
#include "agent/host/platform.h"
#include "agent/host/runtimes.h"
#include "artifact/formats/names.h"
#include "base/version.h"
#include "gpu/tables.h"
#include "os/lookup.h"

namespace gfxdepot::agent {
namespace {

// A library's own file has its whole version in its name.
Version VersionOf(const Path& file) {
  return Version(RealOrSame(file).filename().string());
}

class Search {
 public:
  Search(int hip_major, const Variables& variables,
         const std::vector<Path>& callers, Companions& companions)
      : hip_(LibraryFileName(kHipLibrary, hip_major)),
        by_loader_(LoaderLibraries(variables)),
        callers_(callers),
        companions_(companions) {}

  // `homes` are the folders with that HIP, outside the loader's search.
  void Run(std::vector<std::string> needed, std::vector<Path> homes) {
    const bool loader_has_hip = by_loader_.contains(hip_);
    if (loader_has_hip) {
      const Path& file = by_loader_.at(hip_);
      homes.insert(homes.begin(), RealOrSame(file).parent_path());
    }
    if (homes.empty()) return;
    needed.insert(needed.begin(), hip_);
    for (const std::string& name : needed) {
      // The name is the artifact's word, and must not lead out of a folder.
      if (Path(name).filename() != Path(name) || IsCLibrary(name)) continue;
      if (by_loader_.contains(name)) {
        // Those of one release belong together, whatever else the system has.
        if (!loader_has_hip && artifact::IsNamedAsOfRocm(name)) {
          Take(name, homes.front(), true);
        }
        continue;
      }
      for (const Path& home : homes) {
        if (Take(name, home, home == homes.front())) break;
      }
    }
  }

 private:
  // Whether the release in `home` has the library.
  bool Take(const std::string& name, const Path& home, bool chosen) {
    for (const Path& folder : CompanionFolders(home)) {
      if (!ExamineTarget(folder / name).ok()) continue;
      if (std::ranges::count(companions_.folders, folder) > 0) return true;
      const bool serves_whole = (chosen || folder != home) &&
                                !HoldsLanguageRuntime(folder) &&
                                !HidesCallers(folder);
      if ((serves_whole || !kThisSystem.has_links) &&
          FitsLibraryPath(folder.string())) {
        companions_.folders.push_back(folder);
      } else {
        Link(folder / name, chosen);
      }
      return true;
    }
    return false;
  }

  bool HidesCallers(const Path& folder) const {
    return std::ranges::any_of(callers_, [&](const Path& theirs) {
      return std::ranges::any_of(NamesIn(theirs), [&](const std::string& name) {
        return artifact::IsSharedLibraryName(name) && Exists(folder / name);
      });
    });
  }

  // Through a link, a library no longer finds what lies beside its file. So all
  // that it takes from there is linked too.
  void Link(const Path& file, bool chosen) {
    const std::string name = file.filename().string();
    if (!companions_.links.emplace(name, file).second) return;
    const Path folder = file.parent_path();
    for (const std::string& needed : NeededBy(file)) {
      if (Prefers(folder / needed, chosen)) Link(folder / needed, chosen);
    }
    for (const gpu::KnownLibrary& known : gpu::KnownLibraries()) {
      if (!known.kernels_folder.empty() && MajorInName(known.name, name) &&
          IsFolder(folder / known.kernels_folder)) {
        companions_.links.emplace(known.kernels_folder,
                                  folder / known.kernels_folder);
      }
    }
    if (name != hip_) return;
    // HIP may open its compiler by name, in place of linking it.
    for (const std::string& other : NamesIn(folder)) {
      if (MajorInName("amd_comgr", other)) Link(folder / other, chosen);
    }
  }

  // Whether the file is better than what the loader has under its name. Of two
  // with one name, the newer serves the users of both.
  bool Prefers(const Path& file, bool chosen) const {
    const std::string name = file.filename().string();
    if (IsCLibrary(name) || !ExamineTarget(file).ok()) return false;
    if (!by_loader_.contains(name)) return true;
    return chosen && (artifact::IsNamedAsOfRocm(name) ||
                      VersionOf(by_loader_.at(name)) < VersionOf(file));
  }

  const std::string hip_;
  const LibraryFiles by_loader_;
  const std::vector<Path>& callers_;
  Companions& companions_;
};

}  // namespace

void AddCompanions(const v1::RuntimeNeeds& needs, const Variables& variables,
                   const std::vector<Path>& known,
                   const std::vector<Path>& callers, Companions& companions) {
  // Kernels alone link nothing, and a bundled HIP has its release with it.
  if (needs.hip_major() == 0 || !needs.bundled_hip_path().empty()) return;
  const int major = HipMajorOf(needs);
  Search(major, variables, callers, companions)
      .Run({needs.libraries().begin(), needs.libraries().end()},
           FoldersWithHip(major, variables, known));
}

}  // namespace gfxdepot::agent
