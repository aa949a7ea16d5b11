#include "agent/root/environment.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "agent/host/checker.h"
#include "agent/host/companions.h"
#include "agent/host/runtimes.h"
#include "agent/host/steering.h"
#include "agent/root/kernel_paths.h"
#include "agent/root/link_folder.h"
#include "base/status.h"
#include "gpu/target.h"

namespace gfxdepot::agent {
namespace {

constexpr char kHipDevices[] = "HIP_VISIBLE_DEVICES";
constexpr char kCudaDevices[] = "CUDA_VISIBLE_DEVICES";
constexpr char kToolPath[] = "PATH";
constexpr char kCmakePath[] = "CMAKE_PREFIX_PATH";
constexpr char kRocmPath[] = "ROCM_PATH";
constexpr char kHipPath[] = "HIP_PATH";

// Adds a folder of the tree to a search path that lacks it.
void Extend(const char* name, const Path& tree, const Path& inner,
            Variables& variables) {
  const std::string folder = inner.empty() ? tree : tree / inner;
  std::string& path = variables[name];
  if (!absl::c_linear_search(absl::StrSplit(path, kPathSeparator), folder)) {
    absl::StrAppend(&path, path.empty() ? "" : kPathSeparator, folder);
  }
}

void AddContents(const Path& tree, const v1::TreeContents& contents,
                 Variables& variables) {
  for (const std::string& inner : contents.library_folders()) {
    Extend(kLibraryPath, tree, inner, variables);
  }
  for (const std::string& inner : contents.tool_folders()) {
    Extend(kToolPath, tree, inner, variables);
  }
  for (const std::string& inner : contents.sdk_folders()) {
    Extend(kCmakePath, tree, inner, variables);
  }
  if (contents.has_hip_sdk_folder() && !variables.contains(kRocmPath)) {
    Extend(kRocmPath, tree, contents.hip_sdk_folder(), variables);
  }
}

// Those of its libraries and of its own HIP, within its tree.
std::vector<Path> BinaryFolders(const v1::ArtifactSummary& artifact) {
  std::vector<Path> folders;
  const auto add = [&](const Path& binary) {
    if (!binary.empty()) folders.push_back(binary.parent_path());
  };
  for (const v1::Library& library : artifact.libraries()) {
    add(library.binary_path());
  }
  add(artifact.needs().bundled_hip_path());
  return folders;
}

// Debian's HIP 6.4 gives the first compressed bundle's code for later ones, out
// of its cache. Validation never uses that cache.
bool MayMixUpBundles(const v1::ArtifactSummary& artifact) {
  return HipMajorOf(artifact.needs()) == 6 &&
         std::ranges::any_of(artifact.targets(),
                             &v1::TargetCode::compressed_bundle_version);
}

// The folders of the HIP runtimes that the installs were validated with.
std::vector<Path> ProvenHipFolders(absl::Span<const v1::Install> installs) {
  std::vector<Path> folders;
  for (const v1::Install& install : installs) {
    for (const v1::ValidationResult& result : install.results()) {
      for (const Path file : result.loaded_files()) {
        if (IsRuntimeFile(file)) folders.push_back(file.parent_path());
      }
    }
  }
  return folders;
}

// Puts what the installs need of HIP's release after their own folders.
absl::Status AddCompanionFolders(const Root& root,
                                 absl::Span<const v1::Install> installs,
                                 const std::vector<Path>& known,
                                 Variables inherited, Variables& variables) {
  const std::vector<Path> callers = LoaderPaths(inherited);
  std::string& path = inherited[kLibraryPath];
  path = absl::StrCat(variables[kLibraryPath], kPathSeparator, path);
  Companions companions;
  for (const v1::Install& install : installs) {
    AddCompanions(install.artifact().needs(), inherited, known, callers,
                  companions);
  }
  if (!companions.links.empty()) {
    ASSIGN_OR_RETURN(companions.folders.emplace_back(),
                     LinkFolder(root, companions.links));
  }
  for (const Path& folder : companions.folders) {
    Extend(kLibraryPath, folder, "", variables);
  }
  return absl::OkStatus();
}

absl::StatusOr<Variables> VariablesWith(const Root& root,
                                        absl::Span<const v1::Install> installs,
                                        const Variables& inherited,
                                        const std::vector<Path>& known_hip) {
  ASSIGN_OR_RETURN(Variables variables, TreeVariables(root, installs));
  if (root.program_folder()) {
    // Its program starts without our variables, so it gets no more than this.
    Extend(kLibraryPath, *root.program_folder(), "", variables);
  } else if (variables.contains(kLibraryPath)) {
    RETURN_IF_ERROR(
        AddCompanionFolders(root, installs, known_hip, inherited, variables));
  }
  // HIP's tools would go by that one first.
  if (variables.contains(kRocmPath) && inherited.contains(kHipPath)) {
    variables[kHipPath] = variables.at(kRocmPath);
  }
  // With no PATH, a system has a default, which ours alone would replace.
  return inherited.contains(kToolPath) ? variables : WithoutToolPath(variables);
}

}  // namespace

absl::Status CheckFolderNames(const v1::ArtifactSummary& artifact) {
  std::vector<Path> folders = BinaryFolders(artifact);
  for (const v1::Library& library : artifact.libraries()) {
    folders.emplace_back(library.kernels_path());
  }
  for (const Path& folder : folders) {
    if (FitsLibraryPath(folder.string())) continue;
    return absl::DataLossError(
        absl::StrCat("a library path cannot hold its folder \"",
                     folder.string(), "\". Rename it"));
  }
  return absl::OkStatus();
}

absl::StatusOr<Variables> TreeVariables(
    const Root& root, absl::Span<const v1::Install> installs) {
  Variables variables;
  for (const v1::Install& install : installs) {
    RETURN_IF_ERROR(CheckFolderNames(install.artifact()));
    variables.merge(EnvironmentOf(install));
    if (MayMixUpBundles(install.artifact())) variables[kCodeCache] = "0";
    const Path tree = root.TreeFolder(install.tree());
    for (const v1::Library& library : install.artifact().libraries()) {
      if (!root.program_folder() || library.binary_path().empty()) {
        AddKernelPaths(tree, install, library, variables);
      } else {
        // A program's folder has the kernels where the binary looks.
        v1::Library binary = library;
        binary.clear_kernels_path();
        AddKernelPaths(tree, install, binary, variables);
        ClearTensilePaths(library.name(), variables);
      }
    }
    for (const Path& inner : BinaryFolders(install.artifact())) {
      Extend(kLibraryPath, tree, inner, variables);
    }
    AddContents(tree, install.contents(), variables);
  }
  return variables;
}

absl::StatusOr<Variables> VariablesInService(
    const Root& root, absl::Span<const v1::Install> installs,
    const Variables& inherited) {
  return VariablesWith(root, installs, inherited, ProvenHipFolders(installs));
}

absl::StatusOr<Variables> VariablesFor(const Root& root,
                                       absl::Span<const v1::Install> installs,
                                       const Variables& inherited) {
  return VariablesWith(root, installs, inherited, {});
}

absl::StatusOr<Variables> CurrentVariables(const Root& root,
                                           const Variables& inherited) {
  ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
  const std::vector<v1::Install> installs = CurrentInstalls(state);
  if (installs.empty()) return NothingInstalled(root);
  if (!root.program_folder()) {
    return VariablesInService(root, installs, inherited);
  }
  Variables variables = EnvironmentOf(installs[0]);
  if (std::ranges::any_of(installs, MayMixUpBundles, &v1::Install::artifact)) {
    variables[kCodeCache] = "0";
  }
  for (const v1::PlacedLibrary& placed : state.placed()) {
    ClearTensilePaths(placed.tree().libraries(0), variables);
  }
  return variables;
}

bool IsSearchPath(absl::string_view name) {
  return name == kLibraryPath || name == kToolPath || name == kCmakePath;
}

bool IsSdkVariable(absl::string_view name) {
  return name != kLibraryPath && (name == kToolPath || name == kCmakePath ||
                                  name == kRocmPath || name == kHipPath);
}

Variables WithoutToolPath(Variables ours) {
  if (IsSdkVariable(kToolPath)) ours.erase(kToolPath);
  return ours;
}

std::vector<std::string> StaleVariables(const Variables& ours,
                                        const Variables& inherited) {
  std::vector<std::string> stale;
  for (const auto& [name, value] : inherited) {
    const size_t end = name.find_last_not_of("_0123456789") + 1;
    if (ours.contains(name) ? ours.at(name).empty()
                            : name.substr(0, end) == gpu::kOverride) {
      stale.push_back(name);
    }
  }
  return stale;
}

EnvironmentChanges ChangesFor(const Variables& ours,
                              const Variables& inherited) {
  EnvironmentChanges changes;
  for (const auto& [name, value] : ours) {
    if (!value.empty()) changes[name] = value;
  }
  for (const std::string& name : StaleVariables(ours, inherited)) {
    changes[name] = std::nullopt;
  }
  for (const auto& [name, theirs] : inherited) {
    if (IsSearchPath(name) && ours.contains(name) && !ours.at(name).empty() &&
        !theirs.empty()) {
      changes[name] = absl::StrCat(ours.at(name), kPathSeparator, theirs);
    }
  }
  return changes;
}

Variables WithinVisibleDevices(Variables ours, const Variables& inherited) {
  const std::string outer = kDriver.device_list;
  if (!ours.contains(outer)) return ours;
  using List = std::vector<std::string>;
  const auto join = [](const List& list) {
    return list.empty() ? "-1" : absl::StrJoin(list, ",");
  };
  const auto list_of = [](const std::string& text) {
    return List(absl::StrSplit(absl::StrReplaceAll(text, {{" ", ""}}), ','));
  };
  // A device that is named by its UUID was chosen on purpose.
  const auto is_uuid = [](const std::string& device) {
    return absl::StartsWith(device, "GPU-");
  };
  const List covered = list_of(ours[outer]);
  const std::vector<std::string> filters = DeviceFilters(inherited);
  const bool narrowed =
      HasRocrList() ? inherited.contains(outer) : !filters.empty();
  const List theirs = narrowed ? list_of(inherited.at(filters[0])) : covered;
  List shown = theirs;
  std::erase_if(shown, [&](const std::string& device) {
    return !absl::c_linear_search(covered, device) && !is_uuid(device);
  });
  ours[outer] = join(shown);
  if (!HasRocrList()) return ours;

  // HIP's own lists count within what is shown, so they are numbered anew.
  const auto renumbered = [&](const std::string& text) {
    List positions;
    for (std::string device : list_of(text)) {
      size_t index = 0;
      if (is_uuid(device)) {
        positions.push_back(device);
        continue;
      }
      if (!absl::SimpleAtoi(device, &index)) break;
      if (narrowed && index >= theirs.size()) break;
      if (narrowed) device = theirs[index];
      const auto found = absl::c_find(shown, device);
      if (found == shown.end()) continue;
      positions.push_back(absl::StrCat(found - shown.begin()));
    }
    return join(positions);
  };
  for (const char* name : {kCudaDevices, kHipDevices}) {
    if (!inherited.contains(name)) continue;
    ours[kHipDevices] = ours[name] = renumbered(inherited.at(name));
  }
  // Ray refuses to start with the first list and without this one.
  List all;
  while (all.size() < shown.size()) all.push_back(absl::StrCat(all.size()));
  ours.emplace(kHipDevices, join(all));
  return ours;
}

}  // namespace gfxdepot::agent
