// What `doctor` looks at, and what it makes of that. It changes nothing and
// needs no server.

#ifndef GFXDEPOT_AGENT_FIX_DOCTOR_H_
#define GFXDEPOT_AGENT_FIX_DOCTOR_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/host/probe.h"
#include "artifact/ingest/installed.h"
#include "os/file.h"
#include "os/this_process.h"
#include "proto/probe.pb.h"

namespace gfxdepot::agent {

// A folder with ROCm's maths libraries: the system's, or a program's own.
struct RocmCopy {
  Path folder;
  std::vector<artifact::InstalledLibrary> libraries;
  // Those whose folder of Tensile kernels is gone, by name.
  std::vector<std::string> without_kernels = {};
  bool bundles_hip = false;
};

// A device file that this user cannot open.
struct DeniedDevice {
  Path path;
  // The group that may. Empty if none may, or if the user is in it.
  std::string group = {};
  // The user has been added to it since this login.
  bool joined = false;
};

struct Symptoms {
  HostFacts host;
  Variables variables = {};
  // For each variable that steers devices, the start-up files that set it.
  std::map<std::string, std::vector<Path>> settings = {};
  std::vector<RocmCopy> copies = {};
  bool kfd_missing = false;
  std::vector<DeniedDevice> denied = {};
};

// Looks for copies at or beneath `folders`, or if that is empty where ROCm,
// Ollama, LM Studio and Python keep theirs. Fails as Probe does, and with
// kInvalidArgument for a folder that holds no copy.
absl::StatusOr<Symptoms> GatherSymptoms(const ProbeOptions& options,
                                        const std::vector<Path>& folders);

// Why programs may leave a GPU unused. Pure. Findings come in the order in
// which to fix them: driver, access, runtime, variables, libraries.
// docs/validation.md lists their reasons.
v1::Diagnosis Diagnose(const Symptoms& symptoms);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_DOCTOR_H_
