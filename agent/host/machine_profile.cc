#include "agent/host/machine_profile.h"

#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/identify.h"
#include "os/system.h"
#include "policy/resolve.h"

namespace gfxdepot::agent {
namespace {

v1::Profile Described(const std::vector<std::string>& texts,
                      const gpu::Tables& tables,
                      std::vector<std::string>& notes) {
  v1::DeviceList all;
  for (const std::string& text : texts) {
    const v1::DeviceList list = gpu::IdentifyName(text, tables);
    all.mutable_devices()->MergeFrom(list.devices());
    const auto note = [&](absl::string_view words) {
      notes.push_back(ValidUtf8(absl::StrCat(text, ": ", words)));
    };
    for (const std::string& words : list.notes()) note(words);
    for (const v1::Device& device : list.devices()) {
      if (!device.candidates().empty()) {
        note("it may be " + absl::StrJoin(device.candidates(), " or "));
      }
      for (const std::string& words : device.notes()) note(words);
    }
  }
  v1::Profile profile = policy::ProfileOf(all);
  profile.set_os(std::string(kThisSystem.name));
  return profile;
}

absl::StatusOr<v1::Profile> ThisHost(const ProbeOptions& options,
                                     std::vector<std::string>& notes) {
  ASSIGN_OR_RETURN(const HostFacts facts, Probe(options));
  notes.insert(notes.end(), facts.notes.begin(), facts.notes.end());
  for (const v1::Device& device : facts.devices) {
    if (device.unusable_reason().empty()) continue;
    notes.push_back(
        absl::StrCat(device.pci_address(), ": ", device.unusable_reason()));
  }
  if (facts.usable_devices.empty()) {
    notes.emplace_back(
        "This host has no usable GPU. To ask about another machine, name its "
        "GPU with --device.");
  }
  return facts.profile;
}

}  // namespace

absl::StatusOr<v1::Profile> MachineProfile(const MachineQuery& query,
                                           ProbeOptions probe,
                                           const v1::GpuRules& rules,
                                           std::vector<std::string>& notes) {
  const auto& [devices, os, hip] = query;
  static const RE2 kVersion(R"(\d{1,4}(\.\d[!-~]*)?)");
  if (!hip.empty() && !RE2::FullMatch(hip, kVersion)) {
    return absl::InvalidArgumentError(
        absl::StrCat("--hip takes a version such as 6.4, not \"", hip, "\""));
  }
  const auto tables = policy::TablesFor(rules);
  probe.tables = tables.get();
  ASSIGN_OR_RETURN(v1::Profile profile,
                   devices.empty() ? ThisHost(probe, notes)
                                   : Described(devices, *tables, notes));
  if (!os.empty() && os != profile.os()) {
    profile.set_os(os);
    profile.clear_glibc();
    profile.clear_libstdcxx();
    profile.clear_hip_versions();
  }
  if (!hip.empty()) {
    profile.clear_hip_versions();
    profile.add_hip_versions(hip);
  }
  return profile;
}

}  // namespace gfxdepot::agent
