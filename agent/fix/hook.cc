#include "agent/fix/hook.h"

#include <re2/re2.h>

#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/own_file.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "agent/root/environment.h"
#include "base/digest.h"
#include "base/text.h"
#include "gpu/target.h"

namespace gfxdepot::agent {
namespace {

constexpr char kVisibleDevices[] = "ROCR_VISIBLE_DEVICES";

// As ChangesUnder does, given `ours` and the list `covered`.
constexpr char kPython[] = R"(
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

std::string PythonText(absl::string_view text) {
  return absl::StrCat("b\"", absl::CEscape(text), "\".decode()");
}

// Python runs a line of such a file that starts with "import", before any
// module is loaded.
std::string PythonHook(Variables ours) {
  const std::string covered = std::exchange(ours[kVisibleDevices], "");
  ours.erase(kVisibleDevices);
  return absl::StrCat("import os; exec(", PythonText(kPython),
                      ", {'os': os, 'covered': ", PythonText(covered),
                      ".replace(',', ' ').split(), 'ours': {",
                      absl::StrJoin(ours, ", ",
                                    [](std::string* out, const auto& variable) {
                                      absl::StrAppend(
                                          out, PythonText(variable.first), ": ",
                                          PythonText(variable.second));
                                    }),
                      "}})\n");
}

// Empty unless the folder has one command that stands out.
Path CommandOf(const ProgramPlace& place) {
  if (!place.command.empty()) return place.command;
  std::vector<Path> commands;
  for (const char* pattern : {"*", "bin/*"}) {
    for (const Path& file : PathsLike(place.path, pattern)) {
      const auto binary = artifact::ReadInstalledBinary(file);
      if (binary.ok() && !binary->layout.binary.shared()) {
        commands.push_back(file);
      }
    }
  }
  return commands.size() == 1 ? commands[0] : Path();
}

Path LauncherFor(const ProgramPlace& place, const v1::FixRecord& record,
                 const Surroundings& around) {
  if (!record.launcher().empty()) return record.launcher();
  std::string name = place.path.filename();
  RE2::GlobalReplace(&name, R"(^\W+|[^\w.+-])", "");
  const Path usual = around.user.commands_folder / absl::StrCat(name, "-gpu");
  return !name.empty() && !Exists(usual)
             ? usual
             : around.user.commands_folder /
                   absl::StrCat(
                       name.empty() ? "program" : name, "-gpu-",
                       Digest::Of(record.program()).hex().substr(0, 4));
}

}  // namespace

Hook HookFor(const ProgramPlace& place, const BackEnd& back_end,
             const v1::FixRecord& record, const Variables& inherited,
             const Surroundings& around) {
  const Variables ours(record.variables().begin(), record.variables().end());
  if (place.service) {
    const Service& service = *place.service;
    return {.files = DropInFiles(service, ChangesUnder(ours, inherited)),
            .change = absl::StrCat("Write ", service.drop_in.string(),
                                   ", which gives them to ", service.name,
                                   " alone.")};
  }
  // A process that has started cannot change its own library path.
  const Path file = PythonHookOf(PythonEnvironmentOf(place.top).empty()
                                     ? back_end.site_packages
                                     : place.top);
  if (!file.empty() && !back_end.site_packages.empty() &&
      !ours.contains(kLibraryPath) && record.launcher().empty()) {
    return {.files = {{file, PythonHook(ours)}},
            .change =
                absl::StrCat("Write ", file.string(),
                             ", which gives them to that environment alone.")};
  }
  const Path launcher = LauncherFor(place, record, around);
  const Path command = CommandOf(place);
  return {.files = {{launcher, LauncherText(place.path, command)}},
          .launcher = launcher,
          .change = absl::StrCat("Write the launcher ", launcher.string(),
                                 ", which starts the program with them."),
          .next_step = absl::StrCat(
              "From now on, start it with: ", ShellWord(launcher.string()),
              command.empty() ? " COMMAND" : "")};
}

Path PythonHookOf(const Path& path) {
  const Path prefix = PythonEnvironmentOf(path);
  if (prefix.empty()) return {};
  const std::vector<Path> sites =
      PathsLike(prefix, "lib/python3*/site-packages");
  if (sites.empty()) return {};
  const auto own = absl::c_find_if(
      sites, [&](const Path& site) { return LiesIn(path, site); });
  return (own != sites.end() ? *own : sites.back()) / "00_gfxdepot_fix.pth";
}

std::string HowToRestart(const ProgramPlace& place) {
  if (!place.service) return "Restart the program, in the same way as before.";
  return "Restart the service: " +
         RestartCommand(place.service->name, place.service->machine.empty());
}

Variables ForDevicesInSight(Variables ours, const Variables& inherited) {
  Variables narrowed = WithinVisibleDevices(ours, inherited);
  if (narrowed["HIP_VISIBLE_DEVICES"] != "-1") return ours;
  std::erase_if(ours, [](const auto& one) { return IsSteering(one.first); });
  for (const auto& [name, value] : inherited) {
    if (name.starts_with(gpu::kOverride)) ours[name] = value;
  }
  return ours;
}

EnvironmentChanges ChangesUnder(const Variables& ours,
                                const Variables& inherited) {
  if (ours.empty()) return {};
  return ChangesFor(
      WithinVisibleDevices(ForDevicesInSight(ours, inherited), inherited),
      inherited);
}

Variables VariablesUnder(const Variables& ours, Variables inherited) {
  for (const auto& [name, value] : ChangesUnder(ours, inherited)) {
    inherited.erase(name);
    if (value) inherited[name] = *value;
  }
  return inherited;
}

}  // namespace gfxdepot::agent
