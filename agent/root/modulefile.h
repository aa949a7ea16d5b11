// A prefix as a module, for Lmod and for Environment Modules. Nodes differ, so
// at each load it asks gfxdepot what this one needs.

#ifndef GFXDEPOT_AGENT_ROOT_MODULEFILE_H_
#define GFXDEPOT_AGENT_ROOT_MODULEFILE_H_

#include "absl/status/status.h"
#include "agent/root/prefix.h"
#include "base/path.h"

namespace gfxdepot::agent {

// kAlreadyExists unless `file` is missing, empty, or a modulefile of
// gfxdepot's.
// kInvalidArgument for a prefix that no module can name.
absl::Status CheckModulefile(const Root& prefix, const Path& file);

// In Lua if its name ends in .lua, and otherwise in Tcl. `program` is the
// gfxdepot that nodes run, if they have that file.
absl::Status WriteModulefile(const Prefix& prefix, const Path& program,
                             const Path& file);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_MODULEFILE_H_
