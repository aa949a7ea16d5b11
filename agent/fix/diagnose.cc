#include "agent/fix/diagnose.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/host/steering.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/version.h"
#include "gpu/tables.h"
#include "policy/resolve.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

using artifact::InstalledLibrary;

constexpr char kInstallHip[] =
    "sudo amdgpu-install --usecase=hip  # or your distribution's HIP package";

// "gfx1031 (0000:03:00.0)".
std::string NameOf(const v1::Device& device) {
  return absl::StrCat(
      device.processor().empty() ? "the GPU" : device.processor(), " (",
      device.pci_address(), ")");
}

// rocBLAS passes its work to hipBLASLt from gfx12 on. Before that, programs do
// without hipBLASLt where it has no code.
bool IsNeeded(const std::string& library, const gpu::Target& target) {
  return library != "hipblaslt" || target.processor().generation() >= 12;
}

// The libraries of the copy that a program needs, and that cannot run as that.
std::vector<std::string> Lacking(const RocmCopy& copy,
                                 const gpu::Target& target) {
  std::vector<std::string> names;
  for (const InstalledLibrary& library : copy.libraries) {
    const bool loads =
        std::ranges::any_of(library.targets, [&](const std::string& id) {
          const absl::StatusOr<gpu::Target> code = gpu::Target::Parse(id);
          return code.ok() && gpu::Tables::Builtin().Loads(target, *code);
        });
    if (!loads && IsNeeded(library.name, target)) names.push_back(library.name);
  }
  return names;
}

// The copy's libraries, each as if it were on offer alone.
v1::Offer OfferOf(const RocmCopy& copy, const gpu::Target& target) {
  v1::Offer offer;
  for (const InstalledLibrary& installed : copy.libraries) {
    if (!IsNeeded(installed.name, target)) continue;
    v1::ArtifactSummary& artifact = *offer.add_candidates()->mutable_artifact();
    artifact.set_id(installed.name);
    artifact.set_name(installed.name);
    artifact.set_os("linux");
    v1::Library& library = *artifact.add_libraries();
    library.set_name(installed.name);
    for (const std::string& id : installed.targets) {
      library.add_targets()->set_id(id);
    }
    *artifact.mutable_targets() = library.targets();
  }
  return offer;
}

std::string SwapCommand(const RocmCopy& copy) {
  return "gfxdepot sync --from PACK --into " + ShellWord(copy.folder.native());
}

class Doctor {
 public:
  explicit Doctor(const Symptoms& symptoms)
      : symptoms_(symptoms),
        variables_(symptoms.variables),
        usable_(symptoms.host.usable_devices),
        visible_(VisibleDevices(usable_, variables_)) {}

  v1::Diagnosis Run() && {
    CheckDriver();
    if (!usable_.empty() && CheckAccess()) CheckRuntime();
    for (const auto& [name, value] : variables_) {
      static const RE2 pattern(absl::StrCat(kOverride, R"((_\d+)?)"));
      if (RE2::FullMatch(name, pattern)) CheckOverride(name, value);
    }
    CheckOrder();
    for (const RocmCopy& copy : symptoms_.copies) {
      diagnosis_.add_folders(ValidUtf8(copy.folder.native()));
      CheckCopy(copy);
    }
    const std::vector<v1::Device>& devices = symptoms_.host.devices;
    diagnosis_.mutable_devices()->Add(devices.begin(), devices.end());
    return std::move(diagnosis_);
  }

 private:
  void Add(const char* reason, const std::string& message,
           const std::string& fix) {
    v1::Finding& finding = *diagnosis_.add_findings();
    finding.set_reason(reason);
    finding.set_message(ValidUtf8(message));
    finding.set_fix(ValidUtf8(fix));
  }

  // "NAME='value', set in FILE,".
  std::string Setting(const std::string& name) const {
    std::string text = name + "=" + ShellWord(variables_.at(name));
    if (!symptoms_.settings.contains(name)) return text;
    const std::vector<Path>& files = symptoms_.settings.at(name);
    return absl::StrCat(
        text, ", set in ",
        absl::StrJoin(std::vector<std::string>(files.begin(), files.end()),
                      " and "),
        ",");
  }

  void CheckDriver() {
    if (symptoms_.host.devices.empty()) {
      Add("NO_GPU",
          "Neither the kernel nor HIP lists an AMD GPU. A container needs "
          "--device /dev/kfd --device /dev/dri, and WSL needs AMD's runtime "
          "for WSL.",
          "sudo modprobe amdgpu");
    }
    for (const v1::Device& device : symptoms_.host.devices) {
      if (device.unusable_reason().empty()) continue;
      const std::string message =
          NameOf(device) + " cannot compute: " + device.unusable_reason() + ".";
      Add("UNUSABLE_GPU", message,
          device.render_minor() != 0
              ? "docker run --device /dev/kfd --device /dev/dri IMAGE"
              : "sudo modprobe amdgpu && sudo dmesg | grep -E 'amdgpu|kfd'");
    }
  }

  // Whether nothing stands between this user and the driver.
  bool CheckAccess() {
    if (symptoms_.kfd_missing) {
      Add("NO_KFD",
          "The kernel lists a GPU, but /dev/kfd is missing, as in a container "
          "that was not given it.",
          "docker run --device /dev/kfd --device /dev/dri IMAGE");
    }
    std::set<std::string> groups;
    for (const DeniedDevice& denied : symptoms_.denied) {
      if (!groups.insert(denied.group).second) continue;
      const std::string start = "You cannot open " + denied.path.native();
      if (denied.group.empty()) {
        Add("NO_PERMISSION",
            start + ", and no group helps. In a container, pass the device in.",
            "sudo chgrp render /dev/kfd /dev/dri/renderD* && "
            "sudo chmod g+rw /dev/kfd /dev/dri/renderD*");
      } else if (denied.joined) {
        Add("NOT_IN_GROUP",
            start + ": you joined the group " + denied.group +
                " after this login.",
            "newgrp " + ShellWord(denied.group) + "  # or log in again");
      } else {
        Add("NOT_IN_GROUP",
            start + ", which is for the group " + denied.group + ".",
            "sudo usermod -aG " + ShellWord(denied.group) +
                " \"$USER\"  # then log in again");
      }
    }
    return !symptoms_.kfd_missing && symptoms_.denied.empty();
  }

  void CheckRuntime() {
    const std::vector<v1::HipRuntime>& runtimes = symptoms_.host.runtimes;
    if (runtimes.empty()) {
      if (std::ranges::none_of(symptoms_.copies, &RocmCopy::bundles_hip)) {
        Add("NO_RUNTIME", "No HIP runtime is installed.", kInstallHip);
      }
      return;
    }
    const v1::HipRuntime& newest = runtimes.front();
    if (absl::StrContains(newest.failure(), "cannot open /dev/")) {
      const bool absent = absl::StrContains(newest.failure(), "No such");
      Add(absent ? "NO_KFD" : "NO_PERMISSION",
          "Failed to " + newest.failure() + ".",
          absent ? "sudo modprobe amdgpu"
                 : "sudo usermod -aG render,video \"$USER\"  # then log in "
                   "again");
      return;
    }
    for (const v1::Device& device : visible_) CheckRuntimeKnows(device, newest);
  }

  void CheckRuntimeKnows(const v1::Device& device,
                         const v1::HipRuntime& newest) {
    if (!device.reported_target().empty()) return;
    for (const v1::HipRuntime& runtime : symptoms_.host.runtimes) {
      if (std::ranges::count(runtime.pci_addresses(), device.pci_address())) {
        return;
      }
    }
    const std::string start =
        absl::StrCat("HIP ", newest.version(), " (", newest.path(),
                     ") does not list ", NameOf(device));
    const auto processor = gpu::Processor::Parse(device.processor());
    const int generation = processor.ok() ? processor->generation() : 99;
    if (generation < 8) {
      Add("GPU_TOO_OLD", start + ", and no release of HIP does.",
          "vulkaninfo --summary  # use the program's Vulkan back end");
    } else if (generation == 8 && Version(newest.version()) >= Version("7")) {
      Add("RUNTIME_TOO_NEW", start + ": ROCm 7 refuses GPUs before Vega.",
          "sudo apt install libamdhip64-5  # or another HIP before 7");
    } else {
      Add("RUNTIME_TOO_OLD", start + ": it is older than the GPU.",
          kInstallHip);
    }
  }

  void CheckOverride(const std::string& name, const std::string& value) {
    const std::string unset = "unset " + name;
    const auto code = gpu::Processor::FromOverride(value);
    if (!code.ok()) {
      const auto meant = gpu::Processor::Parse(value);
      Add("MALFORMED_OVERRIDE",
          Setting(name) + " is not three numbers, so HIP finds no GPU at all.",
          meant.ok() && !meant->generic() && IsSafeEverywhere(name, *meant)
              ? "export " + name + "=" + meant->OverrideValue()
              : unset);
      return;
    }
    const std::vector<v1::Device> struck = StruckBy(name, visible_);
    if (name != kOverride && StruckBy(name, usable_).empty()) {
      Add("STALE_OVERRIDE",
          Setting(name) +
              " names no GPU: the number counts CPU nodes too, so "
              "the first GPU is usually _1.",
          unset);
    }
    bool changes = false;
    bool needed = symptoms_.copies.empty();
    for (const v1::Device& device : struck) {
      const auto own = gpu::Target::Parse(device.target());
      if (!own.ok() || own->processor() == *code) continue;
      const gpu::Substitution rule =
          gpu::Tables::Builtin().Judge(own->processor(), *code);
      if (rule.verdict > gpu::Substitution::Verdict::kOptIn) {
        Add("UNSAFE_OVERRIDE",
            absl::StrCat(Setting(name), " runs ", code->name(), " code on ",
                         NameOf(device), ", which is not safe: ", rule.reason,
                         "."),
            unset);
        return;
      }
      changes = true;
      for (const RocmCopy& copy : symptoms_.copies) {
        needed = needed || !Lacking(copy, *own).empty();
      }
    }
    if (changes && !needed) {
      Add("STALE_OVERRIDE",
          Setting(name) +
              " is not needed: every copy of ROCm that was found "
              "has code for the GPU itself.",
          unset);
    }
  }

  std::vector<v1::Device> StruckBy(const std::string& name,
                                   std::vector<v1::Device> devices) const {
    std::erase_if(devices, [&](const v1::Device& device) {
      return OverrideFor(device, variables_) != name;
    });
    return devices;
  }

  bool IsSafeEverywhere(const std::string& name,
                        const gpu::Processor& code) const {
    return std::ranges::all_of(
        StruckBy(name, visible_), [&](const v1::Device& device) {
          const auto own = gpu::Processor::Parse(device.processor());
          return own.ok() && (*own == code ||
                              gpu::Tables::Builtin().Judge(*own, code).enabled);
        });
  }

  void CheckOrder() {
    std::vector<int> cards;
    for (int index = 0; index < std::ssize(usable_); ++index) {
      if (!usable_[index].integrated()) cards.push_back(index);
    }
    const std::vector<std::string> filters = DeviceFilters(variables_);
    const std::string unset = "unset " + absl::StrJoin(filters, " ");
    const bool sees_card =
        !std::ranges::all_of(visible_, &v1::Device::integrated);
    if (!usable_.empty() &&
        (visible_.empty() || (!cards.empty() && !sees_card))) {
      Add("HIDDEN_GPU",
          Setting(filters.back()) + " hides " +
              NameOf(usable_[cards.empty() ? 0 : cards[0]]) + ".",
          unset);
    } else if (sees_card && visible_.front().integrated()) {
      Add("INTEGRATED_FIRST",
          "The integrated " + NameOf(visible_.front()) +
              " is listed first, so programs take it and not " +
              NameOf(usable_[cards[0]]) + ".",
          (filters.empty() ? "" : unset + "; ") +
              "export ROCR_VISIBLE_DEVICES=" + absl::StrJoin(cards, ","));
    }
  }

  void CheckCopy(const RocmCopy& copy) {
    for (const std::string& name : copy.without_kernels) {
      Add("MISSING_KERNELS",
          absl::StrCat("The ", name, " in ", copy.folder.native(),
                       " has no folder of kernels: neither ", name,
                       "/library, nor one that a TENSILE_LIBPATH variable "
                       "names. PACK is an archive of the library."),
          SwapCommand(copy));
    }
    std::set<std::string> seen;
    for (const v1::Device& device : visible_) {
      const auto own = gpu::Target::Parse(device.target());
      if (!own.ok() || !seen.insert(own->id()).second) continue;
      const std::string name = OverrideFor(device, variables_);
      const auto code =
          gpu::Processor::FromOverride(name.empty() ? "" : variables_.at(name));
      const gpu::Target shown = code.ok() ? gpu::Target(*code) : *own;
      const std::vector<std::string> lacking = Lacking(copy, shown);
      if (lacking.empty()) continue;
      std::string message =
          absl::StrCat(copy.folder.native(), " has no code for ",
                       shown.processor() == own->processor()
                           ? NameOf(device)
                           : absl::StrCat(shown.id(), ", which ", name,
                                          " makes of ", NameOf(device), ","),
                       " in ", absl::StrJoin(lacking, ", "), ".");
      if (const auto fix = FixByVariables(copy, device, *own)) {
        Add("UNCOVERED_ARCH", message, *fix);
        continue;
      }
      Add("UNCOVERED_ARCH",
          absl::StrCat(message, " PACK is an archive with ",
                       own->processor().name(), " code for ROCm ",
                       copy.libraries.front().hip_major, "."),
          SwapCommand(copy));
    }
  }

  // Under which the copy serves the device, or serves a card while the device,
  // an integrated one, is hidden.
  std::optional<std::string> FixByVariables(const RocmCopy& copy,
                                            const v1::Device& device,
                                            const gpu::Target& own) const {
    const absl::StatusOr<v1::Resolution> plan =
        policy::Resolve(symptoms_.host.profile, OfferOf(copy, own), {});
    if (!plan.ok()) return std::nullopt;
    bool helps = false;
    for (int index = 0; index < std::ssize(usable_); ++index) {
      const bool counts = usable_[index].node() == device.node() ||
                          (device.integrated() && !usable_[index].integrated());
      helps |= counts &&
               std::ranges::none_of(plan->choices(), [&](const auto& choice) {
                 return choice.devices(index).code_target().empty();
               });
    }
    if (!helps) return std::nullopt;
    std::set<std::string> stale;
    for (const v1::Device& each : usable_) {
      const std::string name = OverrideFor(each, variables_);
      if (!name.empty()) stale.insert(name);
    }
    std::set<std::string> settings;
    for (const auto& [name, value] : plan->environment()) {
      settings.insert(absl::StrCat(name, "=", value));
      stale.erase(name);
    }
    std::vector<std::string> commands;
    if (!stale.empty()) {
      commands.push_back("unset " + absl::StrJoin(stale, " "));
    }
    if (!settings.empty()) {
      commands.push_back("export " + absl::StrJoin(settings, " "));
    }
    return absl::StrJoin(commands, "; ");
  }

  const Symptoms& symptoms_;
  const std::map<std::string, std::string>& variables_;
  const std::vector<v1::Device>& usable_;
  const std::vector<v1::Device> visible_;
  v1::Diagnosis diagnosis_;
};

}  // namespace

v1::Diagnosis Diagnose(const Symptoms& symptoms) {
  return Doctor(symptoms).Run();
}

}  // namespace gfxdepot::agent
