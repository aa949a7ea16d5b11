// The services that start programs, as their own files describe them. Each
// system has one source for it, chosen at link time.

#ifndef GFXDEPOT_AGENT_PROGRAM_SERVICE_H_
#define GFXDEPOT_AGENT_PROGRAM_SERVICE_H_

#include <map>
#include <string>
#include <vector>

#include "base/path.h"
#include "os/this_process.h"

namespace gfxdepot::agent {

struct Service {
  // "ollama.service".
  std::string name;
  // The program's file, past any wrapper that only sets variables.
  Path command = {};
  // The top of the file system that it was found in. Empty for a user's own.
  Path machine = {};
  // Where gfxdepot's settings for it go. Its other fields leave them out.
  Path drop_in = {};
  // Empty for the service manager's own.
  std::string user = {};
  std::vector<std::string> groups = {};
  // It gets a /dev with no GPU in it.
  bool private_devices = false;
  Variables variables = {};
  // The file that sets each of them.
  std::map<std::string, Path> origins = {};
  // It reads variables from files, which win over those that it states.
  bool reads_files = false;
};

// Those of the `machines`, each of which stands for the top of a file system,
// and those of the user whose home it is.
std::vector<Service> ListServices(const std::vector<Path>& machines,
                                  const Path& home);

// The files that give the service `changes`, by path.
std::map<Path, std::string> DropInFiles(const Service& service,
                                        const EnvironmentChanges& changes);

// The command that makes it start with them.
std::string RestartCommand(const std::string& name, bool of_user);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_SERVICE_H_
