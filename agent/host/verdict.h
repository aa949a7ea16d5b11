// From what the checker said, and how it ended, to an outcome with evidence and
// a next step. Pure functions.

#ifndef GFXDEPOT_AGENT_HOST_VERDICT_H_
#define GFXDEPOT_AGENT_HOST_VERDICT_H_

#include "agent/host/checker_run.h"
#include "os/file.h"
#include "proto/summary.pb.h"
#include "proto/validation.pb.h"

namespace gfxdepot::agent {

// The staged library that a run was about. Empty for a device alone.
struct CheckedLibrary {
  // With links resolved, as the loaded files are.
  Path folder = {};
  v1::Library library = {};
  bool bundles_hip = false;
};

// Sets the outcome, depth, checks, evidence, next step, HIP version and files.
v1::ValidationResult Judge(const CheckerRun& run,
                           const CheckedLibrary& subject = {});

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_VERDICT_H_
