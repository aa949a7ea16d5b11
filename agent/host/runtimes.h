// Which HIP runtimes this host has, and which of them a library gets.

#ifndef GFXDEPOT_AGENT_HOST_RUNTIMES_H_
#define GFXDEPOT_AGENT_HOST_RUNTIMES_H_

#include <string>
#include <vector>

#include "base/path.h"
#include "os/this_process.h"
#include "proto/summary.pb.h"

namespace gfxdepot::agent {

// The major version of HIP that an artifact is for. 0 for any.
int HipMajorOf(const v1::RuntimeNeeds& needs);

// For each runtime that may serve, the places where it may be, best first.
using Runtimes = std::vector<std::vector<std::string>>;

// With a `major` of 0, one for each major version that is installed, newest
// first. Never empty, so that the checker can say what is missing.
Runtimes InstalledRuntimes(int major, const EnvironmentChanges& environment);

// Those of the program at `path`, if they must stand in where the host has
// none.
Runtimes RuntimesOfProgram(const Path& path);

// Changes `environment` so that the HIP at one of those `locations` finds the
// rest of its release, as it will for programs. Not every build has a run path.
void AddHipFolder(const std::vector<std::string>& locations,
                  EnvironmentChanges& environment);

// The folders outside the loader's search that hold HIP of that major version,
// best first: those that `variables` point at, `known`, then the usual ones.
std::vector<Path> FoldersWithHip(int major, const Variables& variables,
                                 const std::vector<Path>& known = {});

// The host's own library that reads a pack of kernels alone: a name for the
// loader, or a path beside HIP. Empty if it is not known.
std::string HostLibraryFor(const std::string& library,
                           const v1::RuntimeNeeds& needs,
                           const EnvironmentChanges& environment);

// Whether the HIP runtime in this file can read kpack archives. That is an
// option of its build, which its version does not tell.
bool ReadsKpack(const Path& hip);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_RUNTIMES_H_
