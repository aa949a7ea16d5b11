// Debian's Lmod and Environment Modules, which `./dev test --all` and `--real`
// unpack.

#ifndef GFXDEPOT_TESTS_HARNESS_MODULE_SYSTEMS_H_
#define GFXDEPOT_TESTS_HARNESS_MODULE_SYSTEMS_H_

#include <cstdlib>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace gfxdepot::tests {

enum class ModuleSystem { kLmod, kEnvironmentModules };

// A line of shell that defines `module`.
inline std::string DefineModule(ModuleSystem system) {
  const char* top = std::getenv("GFXDEPOT_MODULE_SYSTEMS");
  return absl::StrCat(
      "module() { eval \"$(", system == ModuleSystem::kLmod ? "" : "tclsh ",
      ShellWord(top != nullptr ? top : "/run ./dev test --all"),
      system == ModuleSystem::kLmod ? "/usr/share/lmod/lmod/libexec/lmod"
                                    : "/usr/lib/x86_64-linux-gnu/modulecmd.tcl",
      " sh \"$@\" || echo false)\"; }\n");
}

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_HARNESS_MODULE_SYSTEMS_H_
