#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "agent/fix/per_system.h"
#include "base/text.h"
#include "os/identity.h"
#include "os/machine.h"
#include "os/places_windows.h"
#include "os/registry_windows.h"

namespace gfxdepot::agent {

// An administrator is the same user.
Beneficiary BeneficiaryOf(const Variables& /*inherited*/) {
  return {HomeFolder(""), UserDataFolder(),
          UserDataFolder() / "gfxdepot/launchers"};
}

void Beneficiary::Give(const Path& /*path*/) const {}

const char* const kPythonHook = R"(
e = os.environ
theirs = e.get('HIP_VISIBLE_DEVICES', e.get('CUDA_VISIBLE_DEVICES'))
kept = covered if theirs is None else [d for d in theirs.replace(',', ' ').split() if d in covered]
for name, value in ours.items():
    e.update({name: value}) if value else e.pop(name, None)
if kept:
    e['HIP_VISIBLE_DEVICES'] = ','.join(kept)
)";

const char* const kLauncherEnding = ".cmd";

const bool kHasLastingVariables = true;

std::optional<std::string> LastingVariable(const std::string& name) {
  return UserVariable(name);
}

absl::Status SetLastingVariable(const std::string& name,
                                const std::optional<std::string>& value) {
  return SetUserVariable(name, value);
}

Path MachineFixesFolder(const Path& /*machine*/) {
  return ProgramsFolder() / "gfxdepot/fixes";
}

// Each way out is an exit, as the line that seals the file is no command.
std::string LauncherText(const Path& program, const Path& command) {
  const std::string gfxdepot = BatchWord(ProgramFile().native());
  const std::string start =
      absl::StrCat(command.empty() ? "" : BatchWord(command.native()) + " ",
                   "%*\r\n", "exit /b %errorlevel%\r\n");
  const std::string lines = absl::StrCat(
      "setlocal DisableDelayedExpansion\r\n"
      "if not exist ",
      gfxdepot, " goto gone\r\n", gfxdepot, " exec --into ",
      BatchWord(program.native()), " -- ", start,
      ":gone\r\n"
      "echo gfxdepot is gone, so the program starts without its fix. 1>&2\r\n",
      start);
  // cmd.exe reads each line in the console's code page.
  return absl::StrCat("@echo off\r\n",
                      std::ranges::all_of(lines, absl::ascii_isascii)
                          ? ""
                          : "chcp 65001 >nul\r\n",
                      lines);
}

}  // namespace gfxdepot::agent
