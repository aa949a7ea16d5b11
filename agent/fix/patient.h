// A program in the environment that it starts in, and what other paths would do
// for it.

#ifndef GFXDEPOT_AGENT_FIX_PATIENT_H_
#define GFXDEPOT_AGENT_FIX_PATIENT_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/host/probe.h"
#include "agent/program/program.h"

namespace gfxdepot::agent {

// A device file that a user cannot open.
struct DeniedDevice {
  Path path;
  // The group that may. Empty if none may, or if the user is in it.
  std::string group = {};
  // The user has been added to it since this login.
  bool joined = false;
};

struct Patient {
  ProgramPlace place;
  Variables variables = {};
  // For each of those that steers devices, the files that set it.
  std::map<std::string, std::vector<Path>> settings = {};
  // None if it has no GPU code.
  std::vector<BackEnd> back_ends = {};
  // Changes that help it find its libraries and their kernels, in the form of
  // agent/root/environment.h, and the back ends under them.
  Variables paths = {};
  std::vector<BackEnd> mended = {};
  // Of `mended`, on the GPUs that `variables` leave in sight.
  policy::ProgramVerdict verdict = {};
  // The files that keep it from working and are a package manager's.
  std::set<Path> packaged = {};
  // To the user of its service.
  std::vector<DeniedDevice> denied = {};
  std::vector<std::string> notes = {};

  // The one of the verdict. There must be any.
  const BackEnd& best() const { return mended[verdict.back_end]; }
};

struct Assessing {
  const gpu::Tables* tables = &gpu::Tables::Builtin();
  // See ExamineProgram and SpareAllBut.
  bool counts_kernels = false;
  std::set<std::string> renewed = {};
};

absl::StatusOr<Patient> Assess(const ProgramPlace& place,
                               const Variables& variables,
                               const HostFacts& host,
                               const Assessing& how = {});

// Whether the variable bears on what a program loads, or on its GPUs.
bool BearsOnGpu(const std::string& name);

// The host's devices that the program sees, in its order. This machine's
// variables say nothing of a program for another system.
std::vector<v1::Device> SeenBy(const Patient& program, const HostFacts& host);

// The setting without which the program would pass over its only GPU, an
// integrated one. Empty if it has none, or the user has set it. Pure.
Variables AdmissionFor(const Patient& program);

// Whether the variable is such a setting, which no other program reads. Pure.
bool IsOwnSetting(const BackEnd& back_end, const std::string& name);

// The files of the verdict's back end that lack code for a GPU in sight, or
// their kernels. Pure.
std::vector<const GpuFile*> LackingFiles(const Patient& program);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_PATIENT_H_
