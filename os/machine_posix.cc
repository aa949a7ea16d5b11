#include <sched.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "os/machine.h"
#include "os/system.h"
#include "os/this_process.h"

namespace gfxdepot {
namespace {

// `variable`, or else `usual` in the home folder. Empty if neither is absolute.
Path XdgFolder(const std::string& variable, const Path& usual) {
  Path chosen = GetVariable(variable).value_or("");
  if (chosen.is_absolute()) return chosen;
  const Path home = GetVariable("HOME").value_or("");
  return home.is_absolute() ? home / usual : Path();
}

}  // namespace

const System kThisSystem = {.name = "linux",
                            .has_links = true,
                            .has_modes = true,
                            .takes_any_name = true,
                            .has_gnu_libraries = true};

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

int CoreCount() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0
             ? CPU_COUNT(&allowed)
             : 1;
}

bool IsAdministrator() { return geteuid() == 0; }

Path UserDataFolder() {
  const Path own = XdgFolder("XDG_DATA_HOME", ".local/share");
  return own.empty() || IsAdministrator() ? "/var/lib" : own;
}

Path HomeDataFolder() {
  const Path own = XdgFolder("XDG_DATA_HOME", ".local/share");
  return own.empty() ? UserDataFolder() : own;
}

std::vector<Path> SettingsFolders() {
  const Path own = XdgFolder("XDG_CONFIG_HOME", ".config");
  if (own.empty()) return {Path("/etc")};
  return {own, Path("/etc")};
}

}  // namespace gfxdepot
