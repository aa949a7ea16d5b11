#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/doctor.h"
#include "agent/fix/per_system.h"
#include "agent/host/steering.h"
#include "base/text.h"
#include "base/version.h"
#include "gpu/releases.h"
#include "gpu/tables.h"
#include "policy/resolve.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

using artifact::InstalledLibrary;

// Programs do without hipBLASLt where it has no code, unless rocBLAS passes its
// work to it.
bool IsNeeded(const std::string& library, const gpu::Target& target) {
  return library != "hipblaslt" ||
         gpu::RocblasUsesHipblaslt(target.processor());
}

int GenerationOf(const v1::Device& device) {
  const auto processor = gpu::Processor::Parse(device.processor());
  return processor.ok() ? processor->generation() : 99;
}

bool IsBeforeVega(const v1::Device& device) { return GenerationOf(device) < 9; }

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
  return "gfxdepot sync --from PACK --into " + ShellWord(copy.folder.string());
}

class Doctor {
 public:
  explicit Doctor(const Symptoms& symptoms)
      : symptoms_(symptoms),
        variables_(symptoms.variables),
        usable_(symptoms.host.usable_devices),
        visible_(VisibleDevices(usable_, variables_)) {}

  v1::Diagnosis Run() && {
    AddAll(DriverFindings(symptoms_));
    if (!usable_.empty() && !AddAll(AccessFindings(symptoms_))) CheckRuntime();
    for (const auto& [name, value] : variables_) {
      static const RE2 pattern(absl::StrCat(kOverride, R"((_\d+)?)"));
      if (RE2::FullMatch(name, pattern)) CheckOverride(name, value);
    }
    CheckOrder();
    for (const RocmCopy& copy : symptoms_.copies) {
      diagnosis_.add_folders(ValidUtf8(copy.folder.string()));
      CheckCopy(copy);
    }
    const std::vector<v1::Device>& devices = symptoms_.host.devices;
    diagnosis_.mutable_devices()->Add(devices.begin(), devices.end());
    return std::move(diagnosis_);
  }

 private:
  void Add(const char* reason, const std::string& message,
           const std::string& fix) {
    *diagnosis_.add_findings() = MakeFinding(reason, message, fix);
  }

  // Whether there was any.
  bool AddAll(const std::vector<v1::Finding>& findings) {
    diagnosis_.mutable_findings()->Add(findings.begin(), findings.end());
    return !findings.empty();
  }

  // "NAME='value', set in FILE,".
  std::string Setting(const std::string& name) const {
    std::string text = name + "=" + ShellWord(variables_.at(name));
    if (!symptoms_.settings.contains(name)) return text;
    const char* joint = ", set in ";
    for (const Path& file : symptoms_.settings.at(name)) {
      absl::StrAppend(&text, std::exchange(joint, " and "), file.string());
    }
    return text + ",";
  }

  void CheckRuntime() {
    const std::vector<v1::HipRuntime>& runtimes = symptoms_.host.runtimes;
    if (!symptoms_.host.denial.empty() &&
        std::ranges::all_of(runtimes, [](const v1::HipRuntime& runtime) {
          return runtime.pci_addresses().empty();
        })) {
      Add("NO_PERMISSION", symptoms_.host.denial,
          "gfxdepot doctor --check-user root");
      return;
    }
    if (runtimes.empty()) {
      if (std::ranges::none_of(symptoms_.copies, &RocmCopy::bundles_hip)) {
        Add("NO_RUNTIME", "No HIP runtime is installed.", kInstallHip);
      }
      return;
    }
    const v1::HipRuntime& newest = runtimes.front();
    if (const std::optional<v1::Finding> finding = AccessFindingOf(newest)) {
      *diagnosis_.add_findings() = *finding;
      return;
    }
    const bool blocked = CheckOldCard(newest);
    for (const v1::Device& device : visible_) {
      if (!blocked || IsBeforeVega(device)) CheckRuntimeKnows(device, newest);
    }
  }

  // Whether a card that HIP refuses keeps it from starting for the others.
  bool CheckOldCard(const v1::HipRuntime& newest) {
    const auto old = std::ranges::find_if(usable_, IsBeforeVega);
    const auto victim = std::ranges::find_if_not(visible_, IsBeforeVega);
    if (old == usable_.end() || victim == visible_.end() ||
        !newest.pci_addresses().empty() ||
        Version(newest.version()) < Version("7")) {
      return false;
    }
    Add("RUNTIME_TOO_NEW",
        absl::StrCat("HIP ", newest.version(), " (", newest.path(),
                     ") starts for no GPU, not even ", NameOf(*victim),
                     ", because ", NameOf(*old),
                     " is older than Vega. Hiding it with a variable does not "
                     "help. Take it out, keep it from the program, or use a "
                     "HIP before 7."),
        CommandWithOnly(*victim));
    return true;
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
    const int generation = GenerationOf(device);
    if (generation < 8) {
      Add("GPU_TOO_OLD", start + ", and no release of HIP does.",
          "vulkaninfo --summary  # use the program's Vulkan back end");
    } else if (generation == 8 && Version(newest.version()) >= Version("7")) {
      Add("RUNTIME_TOO_NEW", start + ": ROCm 7 refuses GPUs before Vega.",
          kInstallOlderHip);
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
    std::string unset = "unset " + absl::StrJoin(filters, " ");
    // It would take the other's place.
    if (variables_.contains("HIP_VISIBLE_DEVICES") &&
        variables_.contains("CUDA_VISIBLE_DEVICES")) {
      unset += " CUDA_VISIBLE_DEVICES";
    }
    const bool sees_card =
        !std::ranges::all_of(visible_, &v1::Device::integrated);
    if (!usable_.empty() &&
        (visible_.empty() || (!cards.empty() && !sees_card))) {
      const std::string& filter = filters.back();
      const bool depends =
          variables_.at(filter).empty() && filter != "ROCR_VISIBLE_DEVICES";
      Add("HIDDEN_GPU",
          Setting(filter) + " hides " +
              NameOf(usable_[cards.empty() ? 0 : cards[0]]) +
              (depends ? " from HIP 5.6 and later." : "."),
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
          absl::StrCat("The ", name, " in ", copy.folder.string(),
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
          absl::StrCat(copy.folder.string(), " has no code for ",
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
  const Variables& variables_;
  const std::vector<v1::Device>& usable_;
  const std::vector<v1::Device> visible_;
  v1::Diagnosis diagnosis_;
};

}  // namespace

v1::Finding MakeFinding(const char* reason, const std::string& message,
                        const std::string& fix) {
  v1::Finding finding;
  finding.set_reason(reason);
  finding.set_message(ValidUtf8(message));
  finding.set_fix(ValidUtf8(fix));
  return finding;
}

std::string NameOf(const v1::Device& device) {
  return absl::StrCat(
      device.processor().empty() ? "the GPU" : device.processor(), " (",
      device.pci_address(), ")");
}

v1::Diagnosis Diagnose(const Symptoms& symptoms) {
  return Doctor(symptoms).Run();
}

}  // namespace gfxdepot::agent
