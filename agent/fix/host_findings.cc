#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/fix/doctor.h"
#include "agent/fix/per_system.h"
#include "agent/host/advice.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "base/version.h"

namespace gfxdepot::agent {
namespace {

int GenerationOf(const v1::Device& device) {
  const auto processor = gpu::Processor::Parse(device.processor());
  return processor.ok() ? processor->generation() : 99;
}

bool IsBeforeVega(const v1::Device& device) { return GenerationOf(device) < 9; }

bool BringsItsHip(const Patient& program) {
  const BackEnd& back_end = program.best();
  return !IsNative(back_end.os) ||
         (!program.place.is_rocm && (LiesIn(back_end.hip, program.place.top) ||
                                     LiesIn(back_end.hip, back_end.copy)));
}

class HostDoctor {
 public:
  explicit HostDoctor(const Symptoms& symptoms)
      : symptoms_(symptoms), usable_(symptoms.host.usable_devices) {
    std::set<uint32_t> seen;
    std::set<uint32_t> as_themselves;
    for (const Patient& program : symptoms.programs) {
      if (program.back_ends.empty()) continue;
      has_program_ = true;
      needs_own_access_ |=
          IsNative(program.best().os) &&
          (!program.place.service || program.place.service->machine.empty());
      if (BringsItsHip(program)) continue;
      uses_system_hip_ = true;
      for (const v1::Device& device : SeenBy(program, symptoms.host)) {
        seen.insert(device.node());
        if (OverrideFor(device, program.variables).empty()) {
          as_themselves.insert(device.node());
        }
      }
    }
    for (const v1::Device& device : usable_) {
      if (!seen.contains(device.node())) continue;
      visible_.push_back(device);
      if (!as_themselves.contains(device.node())) {
        overridden_.insert(device.node());
      }
    }
    if (has_program_) return;
    needs_own_access_ = uses_system_hip_ = true;
    visible_ = VisibleDevices(usable_, symptoms.variables);
  }

  std::vector<v1::Finding> Run() && {
    AddAll(DriverFindings(symptoms_));
    if (usable_.empty()) return std::move(findings_);
    for (const Patient& program : symptoms_.programs) {
      AddAll(ServiceFindings(program));
    }
    if (needs_own_access_ && !AddAll(AccessFindings(symptoms_))) CheckRuntime();
    return std::move(findings_);
  }

 private:
  void Add(const char* reason, const std::string& message,
           const std::string& fix) {
    findings_.push_back(MakeFinding(reason, message, fix));
  }

  // Whether there was any.
  bool AddAll(const std::vector<v1::Finding>& findings) {
    std::ranges::copy(findings, std::back_inserter(findings_));
    return !findings.empty();
  }

  void CheckRuntime() {
    const std::vector<v1::HipRuntime>& runtimes = symptoms_.host.runtimes;
    if (!symptoms_.host.denial.empty() &&
        std::ranges::all_of(runtimes, [](const v1::HipRuntime& runtime) {
          return runtime.pci_addresses().empty();
        })) {
      Add("NO_PERMISSION", symptoms_.host.denial,
          absl::StrCat("gfxdepot doctor ", kAdvice.keep_rights));
      return;
    }
    if (runtimes.empty()) {
      if (!uses_system_hip_) return;
      Add("NO_RUNTIME", "No HIP runtime is installed.", kInstallHip);
      return;
    }
    const v1::HipRuntime& newest = runtimes.front();
    if (const std::optional<v1::Finding> finding = AccessFindingOf(newest)) {
      findings_.push_back(*finding);
      return;
    }
    if (!uses_system_hip_) return;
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
    if (!device.reported_target().empty() ||
        overridden_.contains(device.node())) {
      return;
    }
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

  const Symptoms& symptoms_;
  const std::vector<v1::Device>& usable_;
  bool has_program_ = false;
  // A program runs as this user; one takes its HIP from the system.
  bool needs_own_access_ = false;
  bool uses_system_hip_ = false;
  // To the latter, and by node those that all of them see as another.
  std::vector<v1::Device> visible_;
  std::set<uint32_t> overridden_;
  std::vector<v1::Finding> findings_;
};

}  // namespace

std::vector<v1::Finding> HostFindings(const Symptoms& symptoms) {
  return HostDoctor(symptoms).Run();
}

}  // namespace gfxdepot::agent
