// What `doctor` looks at, and what it makes of that. It changes nothing and
// needs no server.

#ifndef GFXDEPOT_AGENT_FIX_DOCTOR_H_
#define GFXDEPOT_AGENT_FIX_DOCTOR_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/fix/patient.h"
#include "agent/host/probe.h"
#include "os/this_process.h"
#include "proto/probe.pb.h"

namespace gfxdepot::agent {

struct Symptoms {
  HostFacts host;
  // The caller's.
  Variables variables = {};
  // For each variable that steers devices, the start-up files that set it.
  std::map<std::string, std::vector<Path>> settings = {};
  std::vector<Patient> programs = {};
  // The user named them, so no other program matters.
  bool named = false;
  bool kfd_missing = false;
  std::vector<DeniedDevice> denied = {};
};

// Without programs, though the HIP of those that are named may be asked. Fails
// as Probe does.
absl::StatusOr<Symptoms> GatherHostSymptoms(
    ProbeOptions options, const std::vector<std::string>& names);

// A program as it starts without gfxdepot's help, but for `ours`: from the
// caller's shell, or as its service.
absl::StatusOr<Patient> AssessAsStarted(const ProgramPlace& place,
                                        const std::optional<Variables>& ours,
                                        const Symptoms& symptoms,
                                        const Path& sysfs_root,
                                        const Assessing& how = {});

// For the named programs (place.h), each under the fix that it has; or if there
// are none, for those on this machine and the ROCm that they share.
// kInvalidArgument for a name that leads to no program.
absl::StatusOr<Symptoms> GatherSymptoms(const ProbeOptions& options,
                                        const std::vector<std::string>& names);

// Why programs may leave a GPU unused. These are pure. Findings come in the
// order in which to fix them, and docs/programs.md lists their reasons.
v1::Diagnosis Diagnose(const Symptoms& symptoms);

// Its parts: driver, access and runtime;
std::vector<v1::Finding> HostFindings(const Symptoms& symptoms);
// the variables that steer devices, with `program`'s or else the caller's;
std::vector<v1::Finding> SteeringFindings(const Symptoms& symptoms,
                                          const Patient* program);
// and what the program needs and loads.
std::vector<v1::Finding> ProgramFindings(const Symptoms& symptoms,
                                         const Patient& program);

// Where to get the code that a program lacks, whatever its variables.
std::vector<std::string> SourcesFor(const Patient& program);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_DOCTOR_H_
