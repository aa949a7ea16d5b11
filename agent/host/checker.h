// How gfxdepot-gpucheck, the only process that touches a GPU, is started.

#ifndef GFXDEPOT_AGENT_HOST_CHECKER_H_
#define GFXDEPOT_AGENT_HOST_CHECKER_H_

#include <stop_token>
#include <string>

#include "absl/time/time.h"
#include "os/file.h"
#include "os/process.h"

namespace gfxdepot::agent {

struct CheckerOptions {
  // Empty means beside this program, or in ../libexec/gfxdepot from it.
  Path program = {};
  // On top of this process's environment, which every child inherits.
  EnvironmentChanges environment = {};
  // Children run as this user, with the render and video groups. Empty means
  // as this process.
  std::string user = {};
  // For each child.
  absl::Duration timeout = absl::Minutes(2);
  std::stop_token cancel = {};
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_CHECKER_H_
