#include "agent/program/service.h"
#include "base/text.h"

namespace gfxdepot::agent {

// People start these programs themselves there, so none has a service.
std::vector<Service> ListServices(const std::vector<Path>& /*machines*/,
                                  const Path& /*home*/) {
  return {};
}

std::map<Path, std::string> DropInFiles(const Service& /*service*/,
                                        const EnvironmentChanges& /*changes*/) {
  return {};
}

std::string RestartCommand(const std::string& name, bool /*of_user*/) {
  return "Restart-Service " + PowerShellWord(name);
}

}  // namespace gfxdepot::agent
