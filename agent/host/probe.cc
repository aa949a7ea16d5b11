#include "agent/host/probe.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/host/device_order.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "agent/host/runtimes.h"
#include "agent/host/steering.h"
#include "base/digest.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/tables.h"
#include "kernels/protocol.h"
#include "os/system.h"
#include "policy/resolve.h"

namespace gfxdepot::agent {
namespace {

namespace protocol = kernels::protocol;

const gpu::Tables& TablesOf(const ProbeOptions& options) {
  return options.tables != nullptr ? *options.tables : gpu::Tables::Builtin();
}

absl::StatusOr<v1::DeviceList> ReadDriver(const ProbeOptions& options) {
  absl::StatusOr<v1::DeviceList> list =
      ReadDevices(options.sysfs_root, TablesOf(options));
  if (!absl::IsNotFound(list.status())) return list;
  return absl::InvalidArgumentError(
      absl::StrCat("--sysfs-root: ", list.status().message()));
}

bool IsUsable(const v1::Device& device) {
  return device.unusable_reason().empty();
}

// Empty unless the run's user, who is not the caller, may be why it failed.
std::string DenialOf(const CheckerRun& run) {
  const v1::ValidationResult result = Judge(run);
  if (run.user.empty() || result.outcome() == v1::OUTCOME_PASSED) return "";
  const std::string advice = ". " + AdviceOnCheckUser(run.user);
  if (result.outcome() == v1::OUTCOME_NO_PERMISSION) {
    return result.evidence() + advice;
  }
  if (run.closed_path.empty() || run.runtime_path.empty()) return "";
  return "cannot read " + ValidUtf8(run.closed_path.string()) + advice;
}

Runtimes RuntimesToAsk(const CheckerOptions& options,
                       const std::vector<Path>& programs,
                       const LibraryFiles& by_loader) {
  Runtimes runtimes = InstalledRuntimes(0, options.environment);
  if (runtimes[0].size() > 1 || by_loader.contains(runtimes[0][0])) {
    return runtimes;
  }
  for (const Path& program : programs) {
    std::ranges::move(RuntimesOfProgram(program), std::back_inserter(runtimes));
  }
  return runtimes;
}

// One run for each installed runtime, newest first.
absl::StatusOr<std::vector<CheckerRun>> AskHip(
    const CheckerOptions& options, const std::vector<Path>& programs,
    std::set<std::string>& notes, std::string& denial) {
  std::vector<CheckerRun> runs;
  const LibraryFiles by_loader =
      LoaderLibraries(ChangedEnvironment(options.environment));
  for (const auto& locations : RuntimesToAsk(options, programs, by_loader)) {
    // One in a home folder is there, whether or not the check user sees it.
    CheckerOptions with_file = options;
    if (locations.size() > 1 && !by_loader.contains(locations[0])) {
      with_file.needed_paths.emplace_back(locations[1]);
    }
    ASSIGN_OR_RETURN(CheckerRun run,
                     RunChecker({protocol::kProbe}, locations, with_file));
    const std::string denied = DenialOf(run);
    if (!denied.empty()) {
      denial = "HIP could not be used: " + denied;
      notes.insert(denial);
    }
    if (!run.runtime_path.empty()) {
      runs.push_back(std::move(run));
    } else if (run.verdict != v1::OUTCOME_NO_RUNTIME && denied.empty()) {
      notes.insert("HIP could not be asked: " + Judge(run).evidence());
    }
  }
  return runs;
}

// What the run says of the device, if it lists it. `visible` are the devices
// that the run's environment shows: HIP gives all partitions of a GPU one
// address, so only their order tells them apart.
const ListedGpu* Counterpart(const v1::Device& device,
                             const std::vector<v1::Device>& visible,
                             const CheckerRun& run) {
  const absl::string_view slot = PciSlotOf(device.pci_address());
  const auto place =
      std::ranges::find(visible, device.node(), &v1::Device::node);
  if (place == visible.end()) return nullptr;
  auto partition =
      std::count_if(visible.begin(), place, [&](const v1::Device& other) {
        return PciSlotOf(other.pci_address()) == slot;
      });
  for (const ListedGpu& seen : run.devices) {
    if (PciSlotOf(seen.pci_address) == slot && partition-- == 0) return &seen;
  }
  return nullptr;
}

const ListedGpu* Counterpart(const v1::Device& device,
                             const std::vector<v1::Device>& visible,
                             const std::vector<CheckerRun>& runs) {
  for (const CheckerRun& run : runs) {
    if (const ListedGpu* seen = Counterpart(device, visible, run)) return seen;
  }
  return nullptr;
}

// Adds what only HIP knows: xnack, a strict mode, which has code of its own,
// and the name that programs will print.
void Complete(const ListedGpu& seen, const gpu::Tables& tables,
              v1::Device& device) {
  const absl::StatusOr<gpu::Target> target = gpu::Target::Parse(seen.target);
  const auto own = gpu::Processor::Parse(device.processor());
  if (target.ok() &&
      (!own.ok() || own->KfdVersion() == target->processor().KfdVersion())) {
    const bool integrated = device.integrated();
    tables.Describe(*target, device);
    device.set_integrated(integrated || device.integrated());
  }
  const bool telling = !seen.name.empty() && seen.name != "AMD Radeon Graphics";
  if (telling || device.name().empty()) device.set_name(seen.name);
}

// `plain` runs had no variable that steers devices; `steered` had the caller's.
void Join(const std::vector<CheckerRun>& plain,
          const std::vector<CheckerRun>& steered, const ProbeOptions& options,
          v1::DeviceList& list) {
  const std::vector<v1::Device> usable = UsableDevices(list);
  const auto lists_any = [](const CheckerRun& run) {
    return !run.devices.empty();
  };
  Variables variables = ChangedEnvironment(options.checker.environment);
  // The oldest runtimes pass over an empty list.
  if (std::ranges::any_of(steered, lists_any)) {
    std::erase_if(variables,
                  [](const auto& one) { return one.second.empty(); });
  }
  const std::vector<v1::Device> visible = VisibleDevices(usable, variables);
  const bool hip_works = std::ranges::any_of(plain, lists_any);
  for (v1::Device& device : *list.mutable_devices()) {
    if (!IsUsable(device)) continue;
    const ListedGpu* truly = Counterpart(device, usable, plain);
    const ListedGpu* shown = Counterpart(device, visible, steered);
    if (truly != nullptr) Complete(*truly, TablesOf(options), device);
    if (shown != nullptr) device.set_reported_target(shown->target);
    if (shown == nullptr && truly != nullptr) {
      device.add_notes("this environment's variables hide it from HIP");
    } else if (shown == nullptr && hip_works) {
      device.add_notes("HIP does not list it: the runtime may be too old");
    } else if (shown != nullptr &&
               gpu::ProcessorNameOf(shown->target) != device.processor()) {
      device.add_notes("an override makes HIP take it for " + shown->target);
    }
  }
}

v1::HipRuntime RuntimeOf(const CheckerRun& run,
                         const std::vector<v1::Device>& usable) {
  v1::HipRuntime runtime;
  runtime.set_version(run.runtime_version);
  runtime.set_path(run.runtime_path);
  for (const v1::Device& device : usable) {
    if (Counterpart(device, usable, run) == nullptr) continue;
    runtime.add_pci_addresses(device.pci_address());
  }
  if (run.verdict != v1::OUTCOME_PASSED) {
    runtime.set_failure(Judge(run).evidence());
  }
  return runtime;
}

// Changes when the file is replaced, and when a folder's entries change.
std::string FileStamp(const std::string& path) {
  const absl::StatusOr<FileInfo> info = ExamineTarget(path);
  return info.ok() ? absl::StrCat(path, " ", ChangeStamp(*info), "\n")
                   : path + "\n";
}

std::string Fingerprint(const HostFacts& facts,
                        const std::set<std::string>& runtime_files,
                        const ProbeOptions& options) {
  std::string text = DriverVersion(options.sysfs_root);
  for (const v1::Device& device : facts.usable_devices) {
    absl::StrAppend(&text, "\n", device.processor(), " ", device.pci_id(), " ",
                    device.pci_address(), " ", device.node());
  }
  for (const std::string& path : runtime_files) text += FileStamp(path);
  return Digest::Of(text).hex();
}

std::string Stamp(const v1::DeviceList& from_driver,
                  const std::vector<std::string>& watched_files,
                  const ProbeOptions& options) {
  const EnvironmentChanges& environment = options.checker.environment;
  std::string text =
      DriverVersion(options.sysfs_root) + from_driver.SerializeAsString();
  for (const std::string& path : watched_files) text += FileStamp(path);
  for (const auto& locations : InstalledRuntimes(0, environment)) {
    for (const std::string& path : locations) text += FileStamp(path);
  }
  for (const std::string& path : LoaderFiles(environment)) {
    text += FileStamp(path);
  }
  for (const auto& [name, value] : ChangedEnvironment(environment)) {
    absl::StrAppend(&text, name, "=", value, "\n");
  }
  return Digest::Of(text).hex();
}

v1::Profile ProfileOf(const v1::DeviceList& list, const HostFacts& facts,
                      const CheckerRun& cxx_library) {
  v1::Profile profile = policy::ProfileOf(list);
  DescribeSystem(profile);
  profile.set_libstdcxx(cxx_library.runtime_version);
  for (const v1::HipRuntime& runtime : facts.runtimes) {
    if (runtime.version().empty()) continue;
    profile.add_hip_versions(runtime.version());
    v1::Profile::HipTraits& traits = *profile.add_hip_traits();
    traits.set_version(runtime.version());
    traits.set_reads_kpack(ReadsKpack(runtime.path()));
  }
  return profile;
}

}  // namespace

std::vector<v1::Device> UsableDevices(const v1::DeviceList& list) {
  std::vector<v1::Device> usable;
  std::ranges::copy_if(list.devices(), std::back_inserter(usable), IsUsable);
  return usable;
}

absl::StatusOr<HostFacts> Probe(const ProbeOptions& options) {
  ASSIGN_OR_RETURN(const v1::DeviceList from_driver, ReadDriver(options));
  const CheckerOptions unsteered = WithoutSteering(options.checker);
  HostFacts facts;
  std::set<std::string> notes;
  CheckerRun cxx_library;
  if (kThisSystem.has_gnu_libraries) {
    ASSIGN_OR_RETURN(cxx_library,
                     RunChecker({protocol::kCxxLibrary}, {}, unsteered));
  }
  ASSIGN_OR_RETURN(const std::vector<CheckerRun> plain,
                   AskHip(unsteered, options.programs, notes, facts.denial));
  std::vector<CheckerRun> steered = plain;
  if (unsteered.environment != options.checker.environment) {
    ASSIGN_OR_RETURN(steered, AskHip(options.checker, options.programs, notes,
                                     facts.denial));
  }
  if (plain.empty() && notes.empty()) notes.insert("no HIP runtime was found");

  v1::DeviceList list = from_driver;
  const auto listing = std::ranges::find_if(
      plain, [](const CheckerRun& run) { return !run.devices.empty(); });
  if (listing != plain.end()) {
    (kDriver.agrees_with_hip ? AdoptDevicesOfHip : FollowHip)(listing->devices,
                                                              list);
  }
  Join(plain, steered, options, list);

  facts.devices.assign(list.devices().begin(), list.devices().end());
  facts.usable_devices = UsableDevices(list);
  facts.notes.assign(list.notes().begin(), list.notes().end());
  facts.notes.insert(facts.notes.end(), notes.begin(), notes.end());
  std::set<std::string> runtime_files = DriverFiles();
  for (const CheckerRun& run : plain) {
    facts.runtimes.push_back(RuntimeOf(run, facts.usable_devices));
    if (run.verdict == v1::OUTCOME_NO_RUNTIME ||
        run.verdict == v1::OUTCOME_NO_PERMISSION) {
      absl::StrAppend(&facts.cut_off, " ", run.runtime_version);
    }
    std::ranges::copy_if(run.files,
                         std::inserter(runtime_files, runtime_files.end()),
                         IsRuntimeFile);
  }
  facts.profile = ProfileOf(list, facts, cxx_library);
  facts.fingerprint = Fingerprint(facts, runtime_files, options);
  facts.watched_files.assign(runtime_files.begin(), runtime_files.end());
  facts.watched_files.push_back(cxx_library.runtime_path);
  facts.stamp = Stamp(from_driver, facts.watched_files, options);
  return facts;
}

bool Unchanged(const HostFacts& facts, const ProbeOptions& options) {
  // No file shows that a GPU is no longer busy, or that access was granted.
  const bool hip_may_recover =
      !facts.usable_devices.empty() && !facts.runtimes.empty() &&
      std::ranges::none_of(facts.runtimes, [](const v1::HipRuntime& runtime) {
        return runtime.failure().empty();
      });
  const absl::StatusOr<v1::DeviceList> from_driver = ReadDriver(options);
  return !hip_may_recover &&
         (facts.denial.empty() || !facts.runtimes.empty()) &&
         from_driver.ok() &&
         Stamp(*from_driver, facts.watched_files, options) == facts.stamp;
}

}  // namespace gfxdepot::agent
