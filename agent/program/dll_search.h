// Where a program for Windows takes DLLs from, beside its own folders.

#ifndef GFXDEPOT_AGENT_PROGRAM_DLL_SEARCH_H_
#define GFXDEPOT_AGENT_PROGRAM_DLL_SEARCH_H_

#include "agent/program/outline.h"
#include "gpu/programs.h"

namespace gfxdepot::agent {

// Gives the outline its executable, and the SDK if it uses one. `top` holds all
// of the program's back ends, and `known` may be null.
void AddWindowsSearch(const Path& top, const gpu::KnownProgram* known,
                      const Variables& variables, Outline& outline);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_DLL_SEARCH_H_
