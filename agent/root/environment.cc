#include "agent/root/environment.h"

#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/tables.h"

namespace gfxdepot::agent {
namespace {

constexpr char kVisibleDevices[] = "ROCR_VISIBLE_DEVICES";

absl::StatusOr<std::string> PathIn(const Path& tree, const Path& inner) {
  if (!FitsLibraryPath(inner.string())) {
    return absl::DataLossError(
        absl::StrCat("a library path cannot hold its folder \"", inner.string(),
                     "\". Rename it"));
  }
  return (inner.empty() || inner == "." ? tree : tree / inner).string();
}

// With no `kernels`, the library must find them by itself.
void AddTensilePaths(const std::string& library, const Path& kernels,
                     Variables& variables) {
  const gpu::KnownLibrary* known = gpu::FindKnownLibrary(library);
  if (known == nullptr || known->kernels_variable.empty()) return;
  variables.emplace(known->kernels_variable, kernels.string());
  if (known->file.empty()) return;
  const Path file = kernels / known->file;
  variables.emplace(known->file_variable,
                    !kernels.empty() && Exists(file) ? file.string() : "");
}

std::string SystemdWord(absl::string_view text) {
  return absl::StrCat(
      "\"",
      absl::StrReplaceAll(
          text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"`", "\\`"}, {"$", "\\$"}}),
      "\"");
}

std::string Assignment(const std::string& name, const std::string& value,
                       absl::string_view format) {
  const bool extends = name == kLibraryPath;
  if (format == "sh") {
    return absl::StrCat("export ", name, "=", ShellWord(value),
                        extends ? absl::StrCat("\"${", name, ":+",
                                               kPathSeparator, "$", name, "}\"")
                                : "");
  }
  if (format == "fish") {
    // An empty element would put the working folder on the path.
    return absl::StrCat(
        "set -gx ", name, " ", FishWord(value),
        extends ? " (string match -v '' -- $" + name + ")" : "");
  }
  // Docker takes the rest of the line as it is.
  return absl::StrCat(name, "=",
                      format == "systemd" ? SystemdWord(value) : value);
}

}  // namespace

absl::StatusOr<Variables> VariablesFor(const Root& root,
                                       absl::Span<const v1::Install> installs) {
  Variables variables;
  std::vector<std::string> folders;
  for (const v1::Install& install : installs) {
    variables.merge(EnvironmentOf(install));
    const Path tree = root.TreeFolder(install.tree());
    std::vector<Path> binaries;
    for (const v1::Library& library : install.artifact().libraries()) {
      binaries.emplace_back(library.binary_path());
      if (library.kernels_path().empty()) continue;
      if (root.program_folder() && !library.binary_path().empty()) {
        AddTensilePaths(library.name(), "", variables);
        continue;
      }
      ASSIGN_OR_RETURN(const auto kernels,
                       PathIn(tree, library.kernels_path()));
      AddTensilePaths(library.name(), kernels, variables);
    }
    binaries.emplace_back(install.artifact().needs().bundled_hip_path());
    for (const Path& binary : binaries) {
      if (binary.empty()) continue;
      ASSIGN_OR_RETURN(const auto folder, PathIn(tree, binary.parent_path()));
      if (!absl::c_linear_search(folders, folder)) folders.push_back(folder);
    }
  }
  if (root.program_folder()) folders.push_back(root.program_folder()->string());
  if (!folders.empty()) {
    variables[kLibraryPath] = absl::StrJoin(folders, kPathSeparator);
  }
  return variables;
}

absl::StatusOr<Variables> CurrentVariables(const Root& root) {
  ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
  const std::vector<v1::Install> installs = CurrentInstalls(state);
  if (installs.empty()) return NothingInstalled(root);
  if (!root.program_folder()) return VariablesFor(root, installs);
  Variables variables = EnvironmentOf(installs[0]);
  for (const v1::PlacedLibrary& placed : state.placed()) {
    AddTensilePaths(placed.tree().libraries(0), "", variables);
  }
  return variables;
}

std::vector<std::string> StaleVariables(const Variables& ours,
                                        const Variables& inherited) {
  std::vector<std::string> stale;
  for (const auto& [name, value] : inherited) {
    const size_t end = name.find_last_not_of("_0123456789") + 1;
    if (ours.contains(name)
            ? ours.at(name).empty()
            : name.substr(0, end) == "HSA_OVERRIDE_GFX_VERSION") {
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
  const auto theirs = inherited.find(kLibraryPath);
  if (ours.contains(kLibraryPath) && theirs != inherited.end() &&
      !theirs->second.empty()) {
    absl::StrAppend(&*changes[kLibraryPath], kPathSeparator, theirs->second);
  }
  return changes;
}

Variables WithinVisibleDevices(Variables ours, const Variables& inherited) {
  if (!ours.contains(kVisibleDevices) || !inherited.contains(kVisibleDevices)) {
    return ours;
  }
  const std::set<std::string> covered =
      absl::StrSplit(ours[kVisibleDevices], ',');
  std::vector<std::string> shown =
      absl::StrSplit(inherited.at(kVisibleDevices), ',');
  // A device that is named by its UUID was chosen on purpose.
  std::erase_if(shown, [&](const std::string& device) {
    return !covered.contains(device) && !absl::StartsWith(device, "GPU-");
  });
  ours[kVisibleDevices] = shown.empty() ? "-1" : absl::StrJoin(shown, ",");
  return ours;
}

std::vector<std::string> FormatVariables(const Variables& ours,
                                         const Variables& inherited,
                                         absl::string_view format) {
  std::vector<std::string> lines;
  if (format == "sh" || format == "fish") {
    for (const std::string& name : StaleVariables(ours, inherited)) {
      lines.push_back((format == "sh" ? "unset " : "set -e ") + name);
    }
  }
  for (const auto& [name, value] : ours) {
    if (!value.empty()) lines.push_back(Assignment(name, value, format));
  }
  return lines;
}

}  // namespace gfxdepot::agent
