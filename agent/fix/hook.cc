#include "agent/fix/hook.h"

#include <re2/re2.h>

#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/own_file.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "agent/root/environment.h"
#include "base/digest.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

constexpr const char* kDeviceLists[] = {
    "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"};

std::string PythonText(const std::string& text) {
  return absl::StrCat("b'", absl::CHexEscape(text), "'.decode()");
}

std::string PythonLists(const Variables& variables) {
  return absl::StrCat(
      "[",
      absl::StrJoin(kDeviceLists, ", ",
                    [&](std::string* out, const char* name) {
                      *out += variables.contains(name)
                                  ? PythonText(variables.at(name))
                                  : "None";
                    }),
      "]");
}

// Python runs each line of such a file that starts with "import", before any
// module is loaded. The lists of devices change only where they are as they
// were when the fix was made, so that a scheduler's choice stays.
std::string PythonHook(const Variables& ours, const Variables& inherited) {
  std::string text = absl::StrCat(
      "import os; list(map(os.environ.pop, [name for name in os.environ if "
      "name.startswith('",
      kOverride, "')]))\n");
  for (const auto& [name, value] : ours) {
    if (name == kDeviceLists[0]) continue;
    absl::StrAppend(
        &text, "import os; os.environ",
        value.empty() ? absl::StrCat(".pop('", name, "', None)")
                      : absl::StrCat("['", name, "'] = ", PythonText(value)),
        "\n");
  }
  if (!ours.contains(kDeviceLists[0])) return text;
  std::vector<Variables> starts = {inherited};
  if (!DeviceFilters(inherited).empty()) starts.emplace_back();
  const std::string names =
      absl::StrCat("['", absl::StrJoin(kDeviceLists, "', '"), "']");
  for (const Variables& start : starts) {
    absl::StrAppend(&text, "import os; list(map(os.environ.get, ", names,
                    ")) == ", PythonLists(start),
                    " and os.environ.update(pair for pair in zip(", names, ", ",
                    PythonLists(VariablesUnder(ours, start)),
                    ") if pair[1])\n");
  }
  return text;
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
                   absl::StrCat(name.empty() ? "program" : name, "-gpu-",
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
                                   " alone."),
            .next_step = "Restart the service: " +
                         RestartCommand(service.name, service.machine.empty())};
  }
  // A process that has started cannot change its own library path.
  const Path prefix = PythonEnvironmentOf(back_end.site_packages);
  if (!prefix.empty() && !ours.contains(kLibraryPath) &&
      record.launcher().empty()) {
    const Path file = back_end.site_packages / "00_gfxdepot_fix.pth";
    return {.files = {{file, PythonHook(ours, inherited)}},
            .change = absl::StrCat("Write ", file.string(),
                                   ", which gives them to the Python of ",
                                   prefix.string(), " alone."),
            .next_step = "Restart the program, in the same way as before."};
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

EnvironmentChanges ChangesUnder(const Variables& ours,
                                const Variables& inherited) {
  return ChangesFor(WithinVisibleDevices(ours, inherited), inherited);
}

Variables VariablesUnder(const Variables& ours, Variables inherited) {
  for (const auto& [name, value] : ChangesUnder(ours, inherited)) {
    inherited.erase(name);
    if (value) inherited[name] = *value;
  }
  return inherited;
}

}  // namespace gfxdepot::agent
