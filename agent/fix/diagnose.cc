#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/fix/doctor.h"
#include "agent/fix/lines.h"
#include "agent/fix/per_system.h"
#include "agent/fix/prescription.h"
#include "agent/program/outline.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

void Describe(const Patient& program, v1::Diagnosis& diagnosis) {
  v1::DiagnosedProgram& described = *diagnosis.add_programs();
  described.set_path(ValidUtf8(program.place.path.string()));
  if (program.place.service) {
    described.set_service(ValidUtf8(program.place.service->name));
  }
  if (program.back_ends.empty()) return;
  const BackEnd& best = program.best();
  described.set_hip_version(best.hip_version);
  for (const GpuFile& file : best.gpu_files) {
    described.add_gpu_files(ValidUtf8(file.path.string()));
  }
  for (const BackEnd& back_end : program.mended) {
    for (const GpuFile& file : back_end.gpu_files) {
      if (!IsRocmLibrary(file.name())) continue;
      AddLines({file.path.parent_path()}, *diagnosis.mutable_folders());
    }
  }
  std::vector<std::string> notes = program.notes;
  if (program.mended.size() > 1) {
    notes.push_back(absl::StrCat(
        described.path(), " has ", program.mended.size(),
        " back ends. The one in ", best.folder.string(), " does best."));
  }
  notes.insert(notes.end(), best.notes.begin(), best.notes.end());
  if (program.verdict.works) {
    const std::vector<std::string> lacks = ShortfallsOf(program.verdict);
    notes.insert(notes.end(), lacks.begin(), lacks.end());
  } else {
    const std::vector<std::string> opt_ins = OptInsFor(program);
    notes.insert(notes.end(), opt_ins.begin(), opt_ins.end());
  }
  if (!program.place.is_rocm && !HasEngine(best)) {
    notes.push_back(described.path() +
                    " has no GPU code of its own, so only ROCm's was judged.");
  }
  AddLines(notes, *diagnosis.mutable_notes());
}

}  // namespace

v1::Finding MakeFinding(const char* reason, const std::string& message,
                        const std::string& fix) {
  v1::Finding finding;
  finding.set_reason(reason);
  finding.set_message(ValidUtf8(message));
  finding.set_fix(ValidUtf8(fix));
  return finding;
}

std::string NameOf(const v1::Device& device) {
  const std::string name =
      device.processor().empty() ? "the GPU" : device.processor();
  return device.pci_address().empty()
             ? name
             : absl::StrCat(name, " (", device.pci_address(), ")");
}

v1::Diagnosis Diagnose(const Symptoms& symptoms) {
  v1::Diagnosis diagnosis;
  std::set<std::string> said;
  const auto add = [&](const std::vector<v1::Finding>& findings) {
    for (const v1::Finding& finding : findings) {
      if (said.insert(finding.message()).second) {
        *diagnosis.add_findings() = finding;
      }
    }
  };
  add(HostFindings(symptoms));
  if (!symptoms.named) add(SteeringFindings(symptoms, nullptr));
  for (const Patient& program : symptoms.programs) {
    add(SteeringFindings(symptoms, &program));
  }
  for (const Patient& program : symptoms.programs) {
    add(ProgramFindings(symptoms, program));
    Describe(program, diagnosis);
  }
  const std::vector<v1::Device>& devices = symptoms.host.devices;
  diagnosis.mutable_devices()->Add(devices.begin(), devices.end());
  return diagnosis;
}

}  // namespace gfxdepot::agent
