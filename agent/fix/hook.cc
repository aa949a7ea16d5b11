#include "agent/fix/hook.h"

#include <re2/re2.h>

#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "agent/fix/own_file.h"
#include "agent/fix/patient.h"
#include "agent/host/advice.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "agent/root/environment.h"
#include "base/digest.h"
#include "base/text.h"
#include "gpu/target.h"

namespace gfxdepot::agent {
namespace {

std::string PythonText(absl::string_view text) {
  return absl::StrCat("b\"", absl::CEscape(text), "\".decode()");
}

// Python runs a line of such a file that starts with "import", before any
// module is loaded.
std::string PythonHook(Variables ours) {
  const std::string covered = std::exchange(ours[kDriver.device_list], "");
  ours.erase(kDriver.device_list);
  return absl::StrCat("import os; exec(", PythonText(kPythonHook),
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
  std::string name(absl::StripSuffix(place.path.filename().string(), ".exe"));
  RE2::GlobalReplace(&name, R"(^\W+|[^\w.+-])", "");
  const Path usual =
      around.user.commands_folder / absl::StrCat(name, "-gpu", kLauncherEnding);
  return !name.empty() && !Exists(usual)
             ? usual
             : around.user.commands_folder /
                   absl::StrCat(name.empty() ? "program" : name, "-gpu-",
                                Digest::Of(record.program()).hex().substr(0, 4),
                                kLauncherEnding);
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
  if (kHasLastingVariables && record.launcher().empty() &&
      absl::c_all_of(ours,
                     [&](const auto& variable) {
                       return IsOwnSetting(back_end, variable.first);
                     }) &&
      (!ours.empty() || record.hooks().empty())) {
    return {.files = {},
            .lasting = ours,
            .change =
                "Add that to your account's variables. No other program "
                "reads it.",
            .next_step =
                "Quit the program, at its icon beside the clock too, "
                "and start it from the Start menu."};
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
              "From now on, start it with: ", kAdvice.call,
              CommandWord(launcher), command.empty() ? " COMMAND" : "")};
}

bool IsInPlace(const Hook& hook) {
  return absl::c_all_of(hook.files,
                        [](const auto& file) {
                          return ReadFile(file.first).value_or("") ==
                                 Sealed(file.second);
                        }) &&
         absl::c_all_of(hook.lasting, [](const auto& variable) {
           return LastingVariable(variable.first) == variable.second;
         });
}

std::vector<std::string> OwnLastingVariables(const v1::FixRecord& record) {
  std::vector<std::string> names;
  for (const auto& [name, value] : record.lasting()) {
    if (LastingVariable(name) == value) names.push_back(name);
  }
  return names;
}

Path PythonHookOf(const Path& path) {
  const Path prefix = PythonEnvironmentOf(path);
  if (prefix.empty()) return {};
  std::vector<Path> sites = PathsLike(prefix, "lib/python3*/site-packages");
  if (sites.empty()) sites = PathsLike(prefix, "Lib/site-packages");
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
