#include "agent/fix/patient.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/fix/hook.h"
#include "agent/fix/per_system.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "agent/program/gpu_file.h"
#include "base/status.h"
#include "gpu/program_releases.h"
#include "gpu/programs.h"

namespace gfxdepot::agent {
namespace {

// Each folder that is added may bring needs of its own.
constexpr int kMostAddedFolders = 6;

// Where a library lies that the loader does not find. Empty if nowhere, or only
// beside a C or C++ runtime that would shadow the system's.
Path FolderWith(const std::string& name, const BackEnd& back_end,
                const Variables& variables) {
  std::vector<Path> homes = {back_end.folder,
                             back_end.folder.parent_path() / "lib"};
  std::ranges::copy(back_end.own_folders, std::back_inserter(homes));
  if (!back_end.hip.empty()) homes.push_back(back_end.hip.parent_path());
  std::ranges::move(NamedRocmFolders(variables), std::back_inserter(homes));
  std::ranges::move(UsualRocmFolders(variables), std::back_inserter(homes));
  for (const Path& home : homes) {
    for (const Path& folder : CompanionFolders(home)) {
      if (ExamineTarget(folder / name).ok() && !HoldsLanguageRuntime(folder) &&
          FitsLibraryPath(folder.string())) {
        return folder;
      }
    }
  }
  return {};
}

// Greater is better.
auto MeritOf(const Patient& program) {
  const policy::ProgramVerdict& verdict = program.verdict;
  const auto lost =
      std::ranges::count_if(program.best().gpu_files, &GpuFile::lost_kernels);
  return std::tuple(verdict.works, verdict.cards, verdict.integrated, -lost,
                    -std::ssize(LackingFiles(program)));
}

class Assessor {
 public:
  Assessor(const HostFacts& host, const Assessing& how)
      : host_(host), how_(how) {}

  // Gives the program these paths, and its verdict under them.
  absl::Status Try(const Variables& paths, Patient& program) const {
    program.paths = paths;
    ASSIGN_OR_RETURN(
        program.mended,
        ExamineProgram(program.place,
                       paths.empty() ? program.variables
                                     : VariablesUnder(paths, program.variables),
                       how_.counts_kernels));
    if (program.mended.empty()) return absl::OkStatus();
    for (BackEnd& back_end : program.mended) {
      if (!how_.renewed.empty()) SpareAllBut(how_.renewed, back_end);
    }
    std::vector<int> visible;
    for (const v1::Device& device : SeenBy(program, host_)) {
      visible.push_back(std::ranges::find(host_.usable_devices, device.node(),
                                          &v1::Device::node) -
                        host_.usable_devices.begin());
    }
    ASSIGN_OR_RETURN(program.verdict,
                     policy::JudgeProgram(Judged(program.mended), host_.profile,
                                          *how_.tables, visible));
    return absl::OkStatus();
  }

  absl::Status AddFolders(Patient& program) const {
    std::vector<std::string> folders;
    while (std::ssize(folders) < kMostAddedFolders) {
      const BackEnd& back_end = program.best();
      Path folder;
      for (const policy::UnmetNeed& need : back_end.unmet) {
        if (folder.empty() && need.fault.empty() && IsNative(back_end.os)) {
          folder = FolderWith(need.name, back_end, program.variables);
        }
      }
      if (folder.empty() || absl::c_linear_search(folders, folder.string())) {
        break;
      }
      folders.push_back(folder);
      Patient wider = program;
      wider.paths[kLibraryPath] = absl::StrJoin(folders, kPathSeparator);
      RETURN_IF_ERROR(Try(Variables(wider.paths), wider));
      if (wider.mended.empty()) break;
      program = std::move(wider);
    }
    return absl::OkStatus();
  }

  // The caller's library path may lead it past its own libraries.
  absl::Status PutOwnFirst(Patient& program) const {
    const BackEnd back_end = program.best();
    if (!back_end.shares_rocm || !program.variables.contains(kLibraryPath)) {
      return absl::OkStatus();
    }
    for (const GpuFile& file : back_end.gpu_files) {
      const Path own = FolderWith(file.soname, back_end, {});
      if (file.soname.empty() || !LiesIn(own, back_end.folder.parent_path())) {
        continue;
      }
      RETURN_IF_ERROR(TryToBetter(kLibraryPath, own, program));
    }
    return absl::OkStatus();
  }

  absl::Status DropCodePaths(Patient& program) const {
    for (const std::string& name : CodePathVariables()) {
      if (!program.variables.contains(name)) continue;
      RETURN_IF_ERROR(TryToBetter(name, "", program));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status TryToBetter(const std::string& name, const std::string& value,
                           Patient& program) const {
    Patient other = program;
    Variables paths = program.paths;
    paths.emplace(name, value);
    RETURN_IF_ERROR(Try(paths, other));
    if (!other.mended.empty() && MeritOf(other) > MeritOf(program)) {
      program = std::move(other);
    }
    return absl::OkStatus();
  }

  const HostFacts& host_;
  const Assessing& how_;
};

}  // namespace

absl::StatusOr<Patient> Assess(const ProgramPlace& place,
                               const Variables& variables,
                               const HostFacts& host, const Assessing& how) {
  Patient program = {place, variables};
  const Assessor assessor(host, how);
  RETURN_IF_ERROR(assessor.Try({}, program));
  program.back_ends = program.mended;
  if (program.back_ends.empty()) return program;
  RETURN_IF_ERROR(assessor.AddFolders(program));
  RETURN_IF_ERROR(assessor.PutOwnFirst(program));
  RETURN_IF_ERROR(assessor.DropCodePaths(program));
  for (const GpuFile* file : LackingFiles(program)) {
    if (IsPackaged(file->path)) program.packaged.insert(file->path);
  }
  const Path& copy = program.best().copy;
  if (!copy.empty() && program.packaged.empty() && !program.verdict.works &&
      IsClosedToChanges(copy)) {
    program.notes.push_back(absl::StrCat("It takes an administrator to change ",
                                         copy.string(), "."));
  }
  return program;
}

bool BearsOnGpu(const std::string& name) {
  return IsSteering(name) || name == kLibraryPath || name == "ROCM_PATH" ||
         absl::c_linear_search(CodePathVariables(), name) ||
         absl::c_any_of(gpu::KnownPrograms(), [&](const auto& known) {
           return absl::c_linear_search(known.plug_ins, "$" + name);
         });
}

std::vector<v1::Device> SeenBy(const Patient& program, const HostFacts& host) {
  const bool foreign =
      !program.mended.empty() && program.mended[0].os != host.profile.os();
  return VisibleDevices(host.usable_devices,
                        foreign ? Variables() : program.variables);
}

Variables AdmissionFor(const Patient& program) {
  const BackEnd& back_end = program.best();
  if (back_end.known == nullptr || !IsNative(back_end.os) ||
      program.verdict.cards > 0 ||
      absl::c_all_of(program.verdict.devices, [&](const v1::DeviceFit& fit) {
        return fit.code_target().empty() ||
               absl::c_linear_search(back_end.known->admitted, fit.processor());
      })) {
    return {};
  }
  for (const gpu::ProgramRelease& release :
       gpu::ReleasesOf(back_end.known->commands[0], back_end.os)) {
    const std::pair<std::string, std::string> setting =
        absl::StrSplit(release.integrated_setting, '=');
    if (!setting.first.empty() && !program.variables.contains(setting.first) &&
        Path(release.folder).filename() == back_end.folder.filename()) {
      return {setting};
    }
  }
  return {};
}

bool IsOwnSetting(const BackEnd& back_end, const std::string& name) {
  return back_end.known != nullptr && !back_end.known->commands.empty() &&
         absl::c_any_of(
             gpu::ReleasesOf(back_end.known->commands[0], back_end.os),
             [&](const gpu::ProgramRelease& release) {
               return release.integrated_setting.starts_with(name + "=");
             });
}

std::vector<const GpuFile*> LackingFiles(const Patient& program) {
  std::set<std::string> names;
  for (const std::vector<policy::Gap>& gaps : program.verdict.gaps) {
    for (const policy::Gap& gap : gaps) {
      if (gap.fatal) names.insert(gap.library);
    }
  }
  std::vector<const GpuFile*> files;
  for (const GpuFile& file : program.best().gpu_files) {
    if (names.contains(file.name())) files.push_back(&file);
  }
  return files;
}

}  // namespace gfxdepot::agent
