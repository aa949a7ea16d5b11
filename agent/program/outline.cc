// An *engine* is a file with GPU code that is not one of ROCm's, and a *copy* a
// folder with some that are. The engines of one folder, or of one Python's
// packages, are a *group*. Groups that could not share a process are
// alternatives, and each takes the copy that suits it best.

#include "agent/program/outline.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/host/platform.h"
#include "agent/program/inventory.h"
#include "artifact/formats/names.h"
#include "base/text.h"
#include "base/version.h"
#include "gpu/programs.h"
#include "gpu/tables.h"

namespace gfxdepot::agent {
namespace {

using artifact::InstalledBinary;

struct Group {
  // The largest first, which is the one that the others serve.
  std::vector<Found> engines;
  // Of all GPU code in its folders.
  std::set<std::string> names;
};

bool IsOfRocm(const Found& file) { return IsRocmLibrary(file.binary->name); }

bool IsHip(const Found& file) {
  return file.binary->name.starts_with("amdhip64");
}

bool IsEngine(const Found& file) {
  return file.binary->may_hold_code() && !IsOfRocm(file) && !IsHip(file);
}

Path SitePackagesOf(const Path& folder) {
  std::string site;
  RE2::PartialMatch(folder.string(), "^(.*/(?:site|dist)-packages)(?:/|$)",
                    &site);
  return site;
}

// The shortest name of each, which is the one that a loader asks for.
std::vector<Path> RocmLibrariesOf(const std::vector<Found>& files) {
  std::map<std::string, Path> by_soname;
  for (const Found& file : files) {
    if (!IsOfRocm(file) || !file.facts().shared() ||
        !artifact::IsSharedLibraryName(file.path.filename().string())) {
      continue;
    }
    by_soname.emplace(file.binary->name + file.facts().soname(), file.path);
  }
  std::vector<Path> paths;
  paths.reserve(by_soname.size());
  for (const auto& [soname, path] : by_soname) paths.push_back(path);
  // Of two releases side by side, the newer counts.
  std::ranges::reverse(paths);
  return paths;
}

bool HipsDiffer(const InstalledBinary& a, const InstalledBinary& b) {
  return a.layout.binary.os() != b.layout.binary.os() ||
         (a.hip_major != 0 && b.hip_major != 0 && a.hip_major != b.hip_major);
}

bool AreRivals(const Group& a, const Group& b) {
  return &a != &b && (HipsDiffer(*a.engines[0].binary, *b.engines[0].binary) ||
                      absl::c_any_of(a.names, [&](const std::string& name) {
                        return b.names.contains(name);
                      }));
}

class Outliner {
 public:
  Outliner(const ProgramPlace& place, const Inventory& inventory)
      : top_(place.top),
        folders_(inventory.folders()),
        damaged_(inventory.damaged()) {
    for (const auto& [folder, files] : folders_) {
      if (absl::c_any_of(files, IsOfRocm) || absl::c_any_of(files, IsHip)) {
        copies_.push_back(folder);
      }
      if (place.is_rocm || absl::c_none_of(files, IsEngine)) continue;
      Group& group = groups_[GroupOf(folder)];
      for (const Found& file : files) {
        if (IsEngine(file)) group.engines.push_back(file);
        if (IsEngine(file) || IsOfRocm(file)) {
          group.names.insert(file.binary->name);
        }
      }
      std::ranges::sort(group.engines, {}, &Found::rank);
    }
  }

  std::vector<Outline> Run() const {
    std::vector<const Group*> alternatives;
    std::vector<const Group*> common;
    for (const auto& [folder, group] : groups_) {
      const bool has_rival = absl::c_any_of(groups_, [&](const auto& other) {
        return AreRivals(group, other.second);
      });
      (has_rival ? alternatives : common).push_back(&group);
    }
    std::ranges::sort(common, {}, [](const Group* group) {
      return group->engines[0].rank();
    });
    if (alternatives.empty() && !common.empty()) {
      alternatives.push_back(common.front());
      common.erase(common.begin());
    }
    std::vector<Outline> outlines;
    outlines.reserve(alternatives.size());
    for (const Group* group : alternatives) {
      outlines.push_back(OutlineOf(*group, common));
    }
    if (!outlines.empty()) return outlines;
    for (const Path& copy : copies_) {
      std::vector<Path> libraries = RocmLibrariesOf(folders_.at(copy));
      if (libraries.empty() || OnlyLinksToAnother(copy)) continue;
      Outline& outline = outlines.emplace_back(Around(copy, copy));
      outline.extras = std::move(libraries);
      outline.damaged = damaged_;
      AddCommands(nullptr, outline);
      AddLostEngine(outline);
    }
    if (outlines.empty() && IsNative("windows")) return OutlinesOfCallers();
    return outlines;
  }

 private:
  static Path GroupOf(const Path& folder) {
    const Path site = SitePackagesOf(folder);
    return site.empty() ? folder : site;
  }

  // For a program with no GPU code at all, which may still call rocBLAS: ZLUDA
  // stands in for NVIDIA's libraries, and compiles the program's own kernels.
  std::vector<Outline> OutlinesOfCallers() const {
    for (const auto& [folder, files] : folders_) {
      Outline outline = Around(folder, {});
      for (const Found& file : files) {
        if (std::ranges::count(file.facts().needed(), "rocblas",
                               artifact::LibraryNameOf) > 0) {
          outline.roots.push_back(file.path);
          outline.uses_sdk |= file.binary->name.starts_with("cublas");
        }
      }
      if (!outline.roots.empty()) return {outline};
    }
    return {};
  }

  // As TheRock's folder for developers does.
  bool OnlyLinksToAnother(const Path& copy) const {
    return absl::c_all_of(folders_.at(copy), [&](const Found& file) {
      const Path home = RealOrSame(file.path).parent_path();
      return !IsOfRocm(file) ||
             (!LiesIn(home, copy) && absl::c_linear_search(copies_, home));
    });
  }

  // How well the copy suits the group; nothing if it is another's.
  auto MeritOf(const Path& copy, const Group& group) const {
    const Found& engine = group.engines[0];
    const Path home = engine.path.parent_path();
    const std::vector<Found>& files = folders_.at(copy);
    const auto rival = groups_.find(GroupOf(copy));
    const bool suits =
        copy == home ||
        ((rival == groups_.end() || !AreRivals(group, rival->second)) &&
         absl::c_none_of(files, [&](const Found& file) {
           return (IsOfRocm(file) || IsHip(file)) &&
                  HipsDiffer(*file.binary, *engine.binary);
         }));
    // LM Studio says there which of its vendors' folders a back end takes.
    const std::string manifest =
        ReadFile(home / "backend-manifest.json", 1 << 20).value_or("");
    const bool named = absl::c_any_of(
        std::vector{copy, copy.parent_path()}, [&](const Path& folder) {
          return absl::StrContains(
              manifest, absl::StrCat("\"", folder.filename().string(), "\""));
        });
    const auto supplied = absl::c_count_if(
        engine.facts().needed(),
        [&](const std::string& name) { return Exists(copy / name); });
    const auto nearness =
        std::ranges::mismatch(copy.string(), home.string()).in1 -
        copy.string().begin();
    const bool is_others =
        copy != home && !named &&
        RE2::PartialMatch(manifest,
                          R"re("vendor_lib_package_names"\s*:\s*\[\s*")re");
    return std::tuple(suits && !is_others, !OnlyLinksToAnother(copy),
                      copy == home, named, supplied, nearness,
                      Version(copy.string()));
  }

  Outline Around(const Path& folder, const Path& copy) const {
    Outline outline = {folder, copy, SitePackagesOf(folder)};
    std::vector<Path>& first = outline.search.first;
    const auto add = [&](const Path& one) {
      if (folders_.contains(one) && !absl::c_linear_search(first, one)) {
        first.push_back(one);
      }
    };
    add(folder);
    if (!copy.empty()) std::ranges::for_each(CompanionFolders(copy), add);
    for (Path up = folder.parent_path();
         up.string().starts_with(top_.string()) && up.has_filename();
         up = up.parent_path()) {
      add(up);
      add(up / "lib");
    }
    outline.search.top = top_;
    const Path& site = outline.site_packages;
    if (site.empty()) return outline;
    for (const Path& other : copies_) {
      if (SitePackagesOf(other) == site) add(other);
    }
    // conda's Python has its own libraries in its run path.
    const Path prefix = PythonEnvironmentOf(site);
    if (!prefix.empty() && Exists(prefix / "conda-meta")) {
      first.push_back(prefix / "lib");
    }
    for (const auto& [other, files] : folders_) {
      if (SitePackagesOf(other) == site) outline.search.last.push_back(other);
    }
    return outline;
  }

  Outline OutlineOf(const Group& group,
                    const std::vector<const Group*>& common) const {
    const Found& main = group.engines[0];
    const Path home = main.path.parent_path();
    Path copy;
    if (!copies_.empty()) {
      copy = std::ranges::max(
          copies_, {}, [&](const Path& one) { return MeritOf(one, group); });
      if (!std::get<0>(MeritOf(copy, group))) copy = {};
    }
    Outline outline = Around(home, copy);
    std::vector<Found> engines = group.engines;
    for (const Group* other : common) {
      std::ranges::copy(other->engines, std::back_inserter(engines));
    }
    const bool in_python = !outline.site_packages.empty();
    for (const Found& engine : engines) {
      const Path folder = engine.path.parent_path();
      if (HipsDiffer(*engine.binary, *main.binary)) {
        outline.notes.push_back(absl::StrCat(
            engine.path.string(), " is for another HIP, and was left out."));
      } else if (in_python && folder != home) {
        outline.extras.push_back(engine.path);
      } else {
        outline.roots.push_back(engine.path);
        outline.search.last.push_back(folder);
      }
    }
    if (!copy.empty()) {
      std::ranges::move(RocmLibrariesOf(folders_.at(copy)),
                        std::back_inserter(outline.extras));
    }
    if (!in_python) AddCommands(&group, outline);
    for (const Path& file : damaged_) {
      if (file.parent_path() == home || file.parent_path() == copy) {
        outline.damaged.push_back(file);
      }
    }
    return outline;
  }

  // A program that opens its engines by name starts without one, on the CPU.
  void AddLostEngine(Outline& outline) const {
    for (const auto& [folder, files] : folders_) {
      for (const Found& file : files) {
        for (const gpu::KnownProgram& known : gpu::KnownPrograms()) {
          if (!damaged_.empty() ||
              file.binary->name != known.opener + "-base") {
            continue;
          }
          const bool windows = file.facts().os() == "windows";
          outline.unmet = {{absl::StrCat(windows ? "" : "lib", known.opener,
                                         "-hip", windows ? ".dll" : ".so"),
                            ValidUtf8(top_.string())}};
        }
      }
    }
  }

  // `group` is null for a copy by itself.
  void AddCommands(const Group* group, Outline& outline) const {
    for (const auto& [folder, files] : folders_) {
      const auto owner = groups_.find(GroupOf(folder));
      if (owner != groups_.end() && AreRivals(*group, owner->second)) continue;
      for (const Found& file : files) {
        if (!file.facts().shared()) outline.commands.push_back(file.path);
      }
    }
  }

  const Path top_;
  const Folders& folders_;
  const std::vector<Path>& damaged_;
  std::vector<Path> copies_;
  std::map<Path, Group> groups_;
};

// The files that `opener` looks for: those that are named after it.
void AddPlugIns(const gpu::KnownProgram& known, const Path& opener,
                const Variables& variables, Inventory& inventory) {
  for (const std::string& place : known.plug_ins) {
    if (place.starts_with('$')) {
      const auto named = variables.find(place.substr(1));
      if (named != variables.end()) inventory.AddFile(named->second);
      continue;
    }
    for (const Path& file :
         PathsLike(opener.parent_path(),
                   absl::StrCat(place, "/lib", known.opener, "-*"))) {
      inventory.AddFile(NameOfPath(file));
    }
  }
}

}  // namespace

bool IsRocmLibrary(const std::string& name) {
  return gpu::FindKnownLibrary(name) != nullptr;
}

std::vector<Outline> OutlineFolder(const ProgramPlace& place,
                                   Binaries& binaries) {
  Inventory inventory(binaries);
  if (place.is_rocm) {
    // Such a folder may be the system's, with thousands of other libraries.
    for (const Path& folder :
         {place.top, place.top / "lib", place.top / "bin"}) {
      for (const std::string& name : NamesIn(folder)) {
        const auto* known =
            gpu::FindKnownLibrary(artifact::LibraryNameOf(name));
        if (known != nullptr && known->examined_by_doctor) {
          inventory.AddFile(folder / name);
        }
      }
    }
  } else {
    inventory.AddTree(place.top);
  }
  return Outliner(place, inventory).Run();
}

Outline OutlineCommand(const Path& command, const Variables& variables,
                       Binaries& binaries) {
  const Path home = RealOrSame(command).parent_path();
  Outline outline = {.folder = home, .roots = {command}};
  Linker linker(binaries, variables, {});
  linker.Load(command);
  Inventory inventory(binaries);
  inventory.AddFolder(home);
  const Folders& folders = inventory.folders();
  const std::vector<Found> beside =
      folders.contains(home) ? folders.at(home) : std::vector<Found>();
  if (absl::c_any_of(beside, IsOfRocm)) outline.copy = home;
  outline.extras = RocmLibrariesOf(beside);
  for (const gpu::KnownProgram& known : gpu::KnownPrograms()) {
    for (const Linker::Loaded& file : linker.files()) {
      if (file.binary->name != known.opener) continue;
      AddPlugIns(known, file.path, variables, inventory);
    }
  }
  outline.damaged = inventory.damaged();
  // Of two engines with one name, that beside the command is taken.
  std::set<std::string> names;
  for (const bool at_home : {true, false}) {
    for (const auto& [folder, files] : folders) {
      for (const Found& file : files) {
        if ((folder == home) == at_home && IsEngine(file) &&
            file.facts().shared() && names.insert(file.binary->name).second) {
          outline.roots.push_back(file.path);
        }
      }
    }
  }
  return outline;
}

}  // namespace gfxdepot::agent
