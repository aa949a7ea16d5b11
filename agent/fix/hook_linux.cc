#include <pwd.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "agent/fix/per_system.h"
#include "agent/program/place.h"
#include "base/text.h"
#include "os/machine.h"

namespace gfxdepot::agent {

Beneficiary BeneficiaryOf(const Variables& inherited) {
  Variables variables = inherited;
  Beneficiary user = {variables["HOME"]};
  const passwd* caller =
      IsAdministrator() ? getpwnam(variables["SUDO_USER"].c_str()) : nullptr;
  if (caller != nullptr && caller->pw_uid != 0) {
    user.home = caller->pw_dir;
    user.owner = {caller->pw_uid, caller->pw_gid};
  } else if (const passwd* own = getpwuid(geteuid());
             own != nullptr && !user.home.is_absolute()) {
    user.home = own->pw_dir;
  }
  const Path data = variables["XDG_DATA_HOME"];
  user.data_folder = data.is_absolute() ? data : user.home / ".local/share";
  user.commands_folder = user.home / ".local/bin";
  return user;
}

void Beneficiary::Give(const Path& path) const {
  if (owner && LiesIn(path, home)) {
    HandOver(*owner, path.parent_path(), path.filename(), /*deep=*/false);
  }
}

const char* const kPythonHook = R"(
e = os.environ
rocr = e.get('ROCR_VISIBLE_DEVICES')
hip = e.get('HIP_VISIBLE_DEVICES', e.get('CUDA_VISIBLE_DEVICES'))
seen = None if rocr is None else rocr.split(',')
if hip is not None:
    seen = [seen[int(d)] if seen and d.isdigit() and int(d) < len(seen) else d for d in hip.split(',')]
kept = covered if seen is None else [d for d in seen if d in covered or d.startswith('GPU-')]
if kept or not covered:
    for name in [name for name in e if name.startswith('HSA_OVERRIDE_GFX_VERSION')]:
        del e[name]
    for name, value in ours.items():
        e.update({name: value}) if value else e.pop(name, None)
if covered and kept and kept != seen:
    e['ROCR_VISIBLE_DEVICES'] = ','.join(kept)
    for name in ['HIP_VISIBLE_DEVICES'] + [name for name in e if name == 'CUDA_VISIBLE_DEVICES']:
        e[name] = ','.join(map(str, range(len(kept))))
)";

const char* const kLauncherEnding = "";

const bool kHasLastingVariables = false;

std::optional<std::string> LastingVariable(const std::string& /*name*/) {
  return std::nullopt;
}

absl::Status SetLastingVariable(const std::string& name,
                                const std::optional<std::string>& /*value*/) {
  return absl::InternalError("Linux has no place for " + name);
}

Path MachineFixesFolder(const Path& machine) {
  return machine / "var/lib/gfxdepot-fixes";
}

std::string LauncherText(const Path& program, const Path& command) {
  const std::string start = absl::StrCat(
      command.empty() ? "" : ShellWord(command.string()) + " ", "\"$@\"");
  return absl::StrCat(
      "#!/bin/sh\n"
      "gfxdepot=",
      ShellWord(ProgramFile().string()),
      "\n"
      "[ -x \"$gfxdepot\" ] || gfxdepot=$(command -v gfxdepot) || {\n"
      "  echo 'gfxdepot is gone, so the program starts without its fix.' >&2\n"
      "  exec ",
      start,
      "\n"
      "}\n"
      "exec \"$gfxdepot\" exec --into ",
      ShellWord(program.string()), " -- ", start, "\n");
}

}  // namespace gfxdepot::agent
