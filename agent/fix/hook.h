// How a fix's variables reach one program, and no other, at each of its starts:
// by a drop-in for a service, a file that a Python environment runs, the user's
// own variables for a setting that only this program reads, or else a launcher.

#ifndef GFXDEPOT_AGENT_FIX_HOOK_H_
#define GFXDEPOT_AGENT_FIX_HOOK_H_

#include <map>
#include <string>
#include <vector>

#include "agent/fix/record.h"
#include "agent/program/program.h"

namespace gfxdepot::agent {

struct Hook {
  // By path, without the line that own_file.h adds.
  std::map<Path, std::string> files;
  // One of them, if it is that.
  Path launcher = {};
  // See LastingVariable.
  Variables lasting = {};
  // Sentences: what is written, and what the user does then, if that is not
  // just HowToRestart.
  std::string change = {};
  std::string next_step = {};
};

// For a program that starts with `inherited`, and is to get the variables of
// `record`. It writes nothing.
Hook HookFor(const ProgramPlace& place, const BackEnd& back_end,
             const v1::FixRecord& record, const Variables& inherited,
             const Surroundings& around);

// Whether all of it is written already.
bool IsInPlace(const Hook& hook);

// Those that the fix has set, and that nobody has changed since.
std::vector<std::string> OwnLastingVariables(const v1::FixRecord& record);

std::string HowToRestart(const ProgramPlace& place);

// Where the Python environment that holds `path` has its hook. Empty if none
// holds it.
Path PythonHookOf(const Path& path);

// A fix for some of a machine's GPUs does not steer a program that is given
// only others.
Variables ForDevicesInSight(Variables ours, const Variables& inherited);

// What a program that starts with `inherited` has under `ours`, as `exec` would
// give it.
EnvironmentChanges ChangesUnder(const Variables& ours,
                                const Variables& inherited);
Variables VariablesUnder(const Variables& ours, Variables inherited);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_HOOK_H_
