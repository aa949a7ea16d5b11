// The variables that lead a library to its kernels. They reach every copy of
// the library, such as a program's own, so one is set only where ours could not
// do without it. The others are empty, which means that they must not be set.
// None of these calls replaces a variable that is there already.

#ifndef GFXDEPOT_AGENT_ROOT_KERNEL_PATHS_H_
#define GFXDEPOT_AGENT_ROOT_KERNEL_PATHS_H_

#include <string>

#include "base/path.h"
#include "os/this_process.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

// For one library of an install whose files are in `tree`.
void AddKernelPaths(const Path& tree, const v1::Install& install,
                    const v1::Library& library, Variables& variables);

// For a library that must find its Tensile kernels by itself.
void ClearTensilePaths(const std::string& library, Variables& variables);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_KERNEL_PATHS_H_
