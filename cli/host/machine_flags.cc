#include "cli/host/machine_flags.h"

#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/identify.h"
#include "policy/resolve.h"

namespace gfxdepot::cli {
namespace {

Machine Described(const std::vector<std::string>& texts,
                  const gpu::Tables& tables) {
  Machine machine;
  v1::DeviceList all;
  for (const std::string& text : texts) {
    const v1::DeviceList list = gpu::IdentifyName(text, tables);
    all.mutable_devices()->MergeFrom(list.devices());
    const auto note = [&](absl::string_view words) {
      machine.notes.push_back(ValidUtf8(absl::StrCat(text, ": ", words)));
    };
    for (const std::string& words : list.notes()) note(words);
    for (const v1::Device& device : list.devices()) {
      if (!device.candidates().empty()) {
        note("it may be " + absl::StrJoin(device.candidates(), " or "));
      }
      for (const std::string& words : device.notes()) note(words);
    }
  }
  machine.profile = policy::ProfileOf(all);
  machine.profile.set_os("linux");
  return machine;
}

absl::StatusOr<Machine> ThisHost(agent::ProbeOptions options,
                                 const gpu::Tables& tables) {
  options.tables = &tables;
  ASSIGN_OR_RETURN(const agent::HostFacts facts, agent::Probe(options));
  Machine machine = {facts.profile, facts.notes};
  for (const v1::Device& device : facts.devices) {
    if (device.unusable_reason().empty()) continue;
    machine.notes.push_back(
        absl::StrCat(device.pci_address(), ": ", device.unusable_reason()));
  }
  if (facts.usable_devices.empty()) {
    machine.notes.emplace_back(
        "This host has no usable GPU. To ask about another machine, name its "
        "GPU with --device.");
  }
  return machine;
}

}  // namespace

void MachineFlags::Declare(Flags& flags) {
  flags.push_back({"--device", &devices_,
                   "Decide for a machine with this GPU, not for this host: a "
                   "name, a PCI id or an arch; may be repeated",
                   "GPU"});
  flags.push_back({.name = "--os",
                   .target = &os_,
                   .help = "That machine's system; the default is linux",
                   .choices = {"linux", "windows"}});
  flags.push_back({"--hip", &hip_,
                   "That machine's HIP version; the default matches any",
                   "VERSION"});
  gpu_.Declare(flags);
}

absl::StatusOr<Machine> MachineFlags::Read(const v1::GpuRules& rules) const {
  static const RE2 kVersion(R"(\d{1,4}(\.\d[!-~]*)?)");
  if (!hip_.empty() && !RE2::FullMatch(hip_, kVersion)) {
    return absl::InvalidArgumentError(
        absl::StrCat("--hip takes a version such as 6.4, not \"", hip_, "\""));
  }
  ASSIGN_OR_RETURN(const auto tables, gpu::Tables::With(rules));
  ASSIGN_OR_RETURN(Machine machine, described()
                                        ? Described(devices_, tables)
                                        : ThisHost(gpu_.Options(), tables));
  v1::Profile& profile = machine.profile;
  if (!os_.empty() && os_ != profile.os()) {
    profile.set_os(os_);
    profile.clear_glibc();
    profile.clear_libstdcxx();
    profile.clear_hip_versions();
  }
  if (!hip_.empty()) {
    profile.clear_hip_versions();
    profile.add_hip_versions(hip_);
  }
  return machine;
}

}  // namespace gfxdepot::cli
