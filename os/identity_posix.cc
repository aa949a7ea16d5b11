#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "os/identity.h"
#include "os/this_process.h"

namespace gfxdepot {

bool IsSameFile(const Path& one, const Path& other) {
  struct stat first{};
  struct stat second{};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

Path HomeFolder(const std::string& user) {
  Path stated = GetVariable("HOME").value_or("");
  if (user.empty() && stated.is_absolute()) return stated;
  std::array<char, 16384> buffer;
  passwd entry{};
  passwd* found = nullptr;
  if (user.empty()) {
    getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  } else {
    getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  }
  return found == nullptr ? "" : found->pw_dir;
}

}  // namespace gfxdepot
