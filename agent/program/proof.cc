#include "agent/program/proof.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/host/library_file.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "agent/program/gpu_file.h"
#include "agent/program/outline.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/programs.h"

namespace gfxdepot::agent {
namespace {

// The program's file for a need, or empty.
Path FileFor(const BackEnd& back_end, const std::string& need) {
  if (back_end.loaded.contains(need)) return back_end.loaded.at(need);
  for (const Path& folder : back_end.own_folders) {
    Path file = FileForNeed(folder, need);
    if (!file.empty()) return file;
  }
  return {};
}

// What the tree needs of the program and would not find by name.
std::vector<Path> PreloadsFor(const BackEnd& back_end, const StagedTree& tree) {
  std::vector<std::string> needs;
  for (const v1::Library& library : tree.artifact.libraries()) {
    std::ranges::move(NeededBy(tree.folder / library.binary_path()),
                      std::back_inserter(needs));
  }
  // HIP opens its compiler by the soname, and does not link it.
  const auto compiler = artifact::ReadInstalledBinary(
      back_end.hip.parent_path() / LibraryFileName("amd_comgr"));
  if (!back_end.hip.empty() && compiler.ok()) {
    needs.push_back(compiler->layout.binary.soname());
  }
  std::vector<Path> files;
  for (const std::string& need : needs) {
    const Path file = FileFor(back_end, need);
    if (file.empty() || file == back_end.hip || Exists(tree.folder / need) ||
        Exists(file.parent_path() / need)) {
      continue;
    }
    // Its HIP comes first, or one of these might bring the system's.
    if (files.empty() && !back_end.hip.empty()) files.push_back(back_end.hip);
    files.push_back(file);
  }
  return files;
}

void AppendFolder(const Path& folder, Variables& variables) {
  std::string& path = variables[kLibraryPath];
  const auto framed = [](const std::string& text) {
    return absl::StrCat(kPathSeparator, text, kPathSeparator);
  };
  // The checker has a loader, and so a C library, of its own.
  if (absl::StrContains(framed(path), framed(folder)) ||
      !FitsLibraryPath(folder.string()) ||
      absl::c_any_of(NamesIn(folder), IsCLibrary)) {
    return;
  }
  absl::StrAppend(&path, path.empty() ? "" : kPathSeparator, folder.string());
}

// The nearest folder that holds the file and its kernels.
Path FolderOf(const GpuFile& file) {
  Path folder = RealOrSame(file.path).parent_path();
  while (!file.kernels_folder.empty() && !LiesIn(file.kernels_folder, folder) &&
         folder.has_filename()) {
    folder = folder.parent_path();
  }
  return folder;
}

// Of the GPUs that are served, those on which the program needs the file.
v1::Choice ChoiceFor(const GpuFile& file,
                     const policy::ProgramVerdict& verdict) {
  v1::Choice choice;
  for (size_t i = 0; i < verdict.devices.size(); ++i) {
    v1::DeviceFit& fit = *choice.add_devices() = verdict.devices[i];
    const auto seen = gpu::Processor::Parse(fit.effective_processor());
    if (!seen.ok() || !gpu::IsNeededOn(*seen, file.name()) ||
        std::ranges::count(verdict.gaps[i], file.name(),
                           &policy::Gap::library) > 0) {
      fit.clear_code_target();
    }
  }
  return choice;
}

StagedTree TreeOf(const GpuFile& file, const BackEnd& back_end,
                  const policy::ProgramVerdict& verdict,
                  const EnvironmentChanges& environment) {
  StagedTree tree = {FolderOf(file), {}, ChoiceFor(file, verdict), environment};
  tree.archives = file.archives;
  tree.artifact.set_os(back_end.os);
  tree.artifact.mutable_needs()->set_hip_major(back_end.hip_major);
  v1::Library& library = *tree.artifact.add_libraries() = file.code.library;
  library.set_binary_path(RealOrSame(file.path).string());
  if (file.kernels) {
    library.set_kernels_path(RealOrSame(file.kernels_folder).string());
  }
  return tree;
}

// gfxdepot's own kernels, for a program that has nothing which can be loaded.
absl::StatusOr<std::vector<v1::ValidationResult>> ValidateServed(
    absl::Span<const v1::Device> devices, const policy::ProgramVerdict& verdict,
    const EnvironmentChanges& environment, const CheckerOptions& options) {
  CheckerOptions steered = WithoutSteering(options);
  for (const auto& [name, value] : environment) {
    steered.environment[name] = value;
  }
  std::vector<v1::Device> served;
  for (size_t i = 0; i < devices.size(); ++i) {
    if (verdict.devices[i].code_target().empty()) continue;
    served.emplace_back(devices[i])
        .set_reported_target(verdict.devices[i].effective_processor());
  }
  return ValidateDevices(served, steered);
}

}  // namespace

void SetInProgram(const BackEnd& back_end, const Variables& inherited,
                  StagedTree& tree) {
  tree.hip = back_end.hip;
  for (const GpuFile& file : back_end.gpu_files) {
    tree.host_libraries.emplace(file.name(), file.path);
  }
  Variables variables = inherited;
  for (const auto& [name, value] : tree.environment) {
    variables[name] = value.value_or("");
  }
  const Variables before = variables;
  // Its run paths, and what it puts on the library path, are not the checker's.
  const LibraryFiles by_loader = LoaderLibraries(variables);
  for (const auto& [name, file] : back_end.loaded) {
    if (!by_loader.contains(name) ||
        RealOrSame(by_loader.at(name)) != RealOrSame(file)) {
      AppendFolder(file.parent_path(), variables);
    }
  }
  const std::vector<Path> preloaded = PreloadsFor(back_end, tree);
  for (const Path& file : preloaded) {
    AppendFolder(file.parent_path(), variables);
    Preload(file.filename(), variables);
  }
  for (const auto& [name, value] : variables) {
    if (!before.contains(name) || before.at(name) != value) {
      tree.environment[name] = value;
    }
  }
}

bool ProgramProof::passed() const {
  return !results.empty() && absl::c_all_of(results, [](const auto& result) {
    return result.outcome() == v1::OUTCOME_PASSED;
  });
}

absl::StatusOr<ProgramProof> ProveProgram(absl::Span<const v1::Device> devices,
                                          const BackEnd& back_end,
                                          const policy::ProgramVerdict& verdict,
                                          const EnvironmentChanges& environment,
                                          const CheckerOptions& options) {
  ProgramProof proof;
  const auto pass_over = [&](const GpuFile& file, absl::string_view why) {
    proof.unchecked.push_back(ValidUtf8(absl::StrCat(
        file.path.string(),
        " has code for the GPU, which was not loaded: ", why, ".")));
  };
  for (const GpuFile& file : back_end.gpu_files) {
    if (file.lost_kernels()) continue;
    if (!file.loadable || file.code.specialised) {
      pass_over(file, "only the program itself can load it");
      continue;
    }
    StagedTree tree = TreeOf(file, back_end, verdict, environment);
    SetInProgram(back_end, ChangedEnvironment(options.environment), tree);
    ASSIGN_OR_RETURN(auto results, ValidateTree(devices, tree, options));
    for (v1::ValidationResult& result : results) {
      // An engine may count on symbols of the command that opens it.
      if (result.outcome() == v1::OUTCOME_MISSING_DEPENDENCY &&
          result.depth() != v1::DEPTH_UNSPECIFIED &&
          !IsRocmLibrary(file.name())) {
        pass_over(file, result.evidence());
      } else {
        proof.results.push_back(std::move(result));
      }
    }
    // After a hang or a wrong result, the GPU is best left alone.
    if (!proof.results.empty() && !proof.passed()) return proof;
  }
  if (proof.results.empty()) {
    ASSIGN_OR_RETURN(proof.results,
                     ValidateServed(devices, verdict, environment, options));
  }
  return proof;
}

}  // namespace gfxdepot::agent
