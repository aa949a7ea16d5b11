#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "agent/fix/doctor.h"
#include "agent/fix/hook.h"
#include "agent/fix/per_system.h"
#include "agent/fix/record.h"
#include "base/status.h"

namespace gfxdepot::agent {
namespace {

absl::StatusOr<Patient> AssessUnderItsFix(const ProgramPlace& place,
                                          const Symptoms& symptoms,
                                          const Surroundings& around,
                                          const Path& sysfs_root) {
  const std::optional<StoredFix> fix = place.is_rocm && !symptoms.named
                                           ? std::nullopt
                                           : FixInForce(place, around);
  if (!fix) return AssessAsStarted(place, std::nullopt, symptoms, sysfs_root);
  const v1::FixRecord& record = fix->record;
  ASSIGN_OR_RETURN(Patient program,
                   AssessAsStarted(place,
                                   Variables(record.variables().begin(),
                                             record.variables().end()),
                                   symptoms, sysfs_root));
  for (const auto& [name, value] : record.variables()) {
    if (!place.forced.contains(name) && !record.hooks().empty()) {
      program.settings[name] = {record.hooks(0)};
    }
  }
  if (!record.launcher().empty()) {
    program.notes.push_back(absl::StrCat(place.path.string(), " was judged as ",
                                         record.launcher(), " starts it."));
  }
  return program;
}

// Those that no program has loaded from.
void AddSharedRocm(const Path& sysfs_root, Symptoms& symptoms) {
  for (const Path& folder : SharedRocmFolders(symptoms.variables)) {
    const Path real = RealOrSame(folder);
    const auto uses_it = [&](const Patient& program) {
      return absl::c_any_of(program.best().gpu_files, [&](const GpuFile& file) {
        return RealPath(file.path.parent_path()).value_or("") == real;
      });
    };
    if (absl::c_any_of(symptoms.programs, uses_it)) continue;
    absl::StatusOr<Patient> rocm =
        AssessAsStarted({.path = real, .top = real, .is_rocm = true},
                        std::nullopt, symptoms, sysfs_root);
    if (rocm.ok() && !rocm->back_ends.empty()) {
      symptoms.programs.push_back(*std::move(rocm));
    }
  }
}

bool HoldsAnyProgram(const ProgramPlace& place) {
  if (!place.command.empty() || Exists(place.top / "pyvenv.cfg")) return true;
  bool holds = false;
  WalkFolder(place.top, [&](const std::string& inner, const FileInfo& info) {
    holds = holds || (info.type == FileType::kRegular &&
                      artifact::ReadInstalledBinary(place.top / inner).ok());
    return !holds;
  });
  return holds;
}

}  // namespace

absl::StatusOr<Symptoms> GatherHostSymptoms(
    ProbeOptions options, const std::vector<std::string>& names) {
  Symptoms symptoms;
  for (const std::string& name : names) {
    if (Exists(name)) options.programs.push_back(NameOfPath(name));
  }
  ASSIGN_OR_RETURN(symptoms.host, Probe(options));
  symptoms.variables = ChangedEnvironment(options.checker.environment);
  AddSystemSymptoms(options.sysfs_root, symptoms);
  return symptoms;
}

absl::StatusOr<Patient> AssessAsStarted(const ProgramPlace& place,
                                        const std::optional<Variables>& ours,
                                        const Symptoms& symptoms,
                                        const Path& sysfs_root,
                                        const Assessing& how) {
  Variables variables =
      place.service ? place.service->variables : symptoms.variables;
  if (ours) variables = VariablesUnder(*ours, variables);
  for (const auto& [name, value] : place.forced) variables[name] = value;
  ASSIGN_OR_RETURN(Patient program,
                   Assess(place, variables, symptoms.host, how));
  if (!place.service) program.settings = symptoms.settings;
  for (const auto& [name, value] : place.forced) {
    program.settings[name] = {place.service ? place.service->command
                                            : place.command};
  }
  if (!place.service) return program;
  for (const auto& [name, file] : place.service->origins) {
    program.settings[name] = {file};
  }
  program.denied = DeniedTo(*place.service, sysfs_root, symptoms.host);
  return program;
}

absl::StatusOr<Symptoms> GatherSymptoms(const ProbeOptions& options,
                                        const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(Symptoms symptoms, GatherHostSymptoms(options, names));
  symptoms.named = !names.empty();
  const Surroundings around =
      Surroundings::Of(options.sysfs_root, symptoms.variables);
  ASSIGN_OR_RETURN(const auto places,
                   ProgramsMeant(names, symptoms.variables, around));
  for (const ProgramPlace& place : places) {
    absl::StatusOr<Patient> program =
        AssessUnderItsFix(place, symptoms, around, options.sysfs_root);
    if (!symptoms.named && (!program.ok() || program->back_ends.empty())) {
      continue;
    }
    RETURN_IF_ERROR(program.status());
    if (program->back_ends.empty() && !HoldsAnyProgram(place)) {
      return absl::InvalidArgumentError(absl::StrCat(
          place.path.string(),
          " holds no ROCm library, and no program. Give a program's folder, "
          "its command or its virtual environment"));
    }
    symptoms.programs.push_back(*std::move(program));
  }
  if (!symptoms.named) AddSharedRocm(options.sysfs_root, symptoms);
  return symptoms;
}

}  // namespace gfxdepot::agent
