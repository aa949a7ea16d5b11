#include "agent/round/prefix_proof.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/host/steering.h"
#include "agent/root/environment.h"
#include "agent/root/settings.h"
#include "agent/round/host_identity.h"
#include "agent/round/host_report.h"
#include "agent/round/proof.h"
#include "agent/round/refit.h"
#include "base/status.h"
#include "policy/resolve.h"

namespace gfxdepot::agent {
namespace {

// Only HIP can tell which devices a list of UUIDs names.
std::vector<v1::Device> JobOf(const HostFacts& host,
                              const Variables& inherited) {
  const std::vector<v1::Device> job =
      VisibleDevices(host.usable_devices, inherited);
  std::vector<v1::Device> listed = job;
  std::erase_if(listed, [](const v1::Device& device) {
    return device.reported_target().empty();
  });
  const bool by_uuid =
      std::ranges::any_of(DeviceFilters(inherited), [&](const auto& name) {
        return absl::StrContains(inherited.at(name), "GPU-");
      });
  return by_uuid && !listed.empty() ? listed : job;
}

// Another job's GPU may be of the same kind.
void KeepTo(const std::vector<v1::Device>& job, const HostFacts& host,
            v1::Choice& choice) {
  for (int i = 0; i < choice.devices_size(); ++i) {
    if (std::ranges::count(job, host.usable_devices[i].node(),
                           &v1::Device::node) > 0) {
      continue;
    }
    choice.mutable_devices(i)->clear_code_target();
    choice.mutable_devices(i)->clear_effective_processor();
    for (v1::LibraryFit& library : *choice.mutable_libraries()) {
      library.mutable_devices(i)->clear_code_target();
    }
  }
}

}  // namespace

absl::StatusOr<PrefixProof> ProvePrefix(const Prefix& prefix,
                                        ProbeOptions probe) {
  const Variables inherited = ChangedEnvironment(probe.checker.environment);
  const CheckerOptions checker = probe.checker;
  const auto tables = policy::TablesFor(prefix.record.rules());
  probe.tables = tables.get();
  // The node may have no HIP but the prefix's.
  if (!prefix.record.install().artifact().needs().bundled_hip_path().empty()) {
    ASSIGN_OR_RETURN(Variables paths,
                     TreeVariables(prefix.root, {prefix.record.install()}));
    probe.checker.environment[kLibraryPath] =
        ChangesFor(paths, inherited)[kLibraryPath];
  }
  PrefixProof proof;
  ASSIGN_OR_RETURN(proof.host, Probe(probe));
  const std::vector<v1::Device> job = JobOf(proof.host, inherited);
  if (job.empty()) {
    return WithReason(absl::FailedPreconditionError(
                          "no AMD GPU is in sight. Run this in a job that has "
                          "one; `gfxdepot doctor` says more"),
                      "NOTHING_FITS");
  }
  ASSIGN_OR_RETURN(const auto fitted,
                   Refit(TreesOf(prefix), proof.host.profile, job));
  v1::Install& install = proof.install = fitted[0];
  ASSIGN_OR_RETURN(Variables ours,
                   VariablesFor(prefix.root, fitted, inherited));
  ours = WithinVisibleDevices(std::move(ours), inherited);
  for (const std::string& name : DeviceFilters(inherited)) {
    ours.emplace(name, inherited.at(name));
  }
  KeepTo(job, proof.host, *install.mutable_choice());
  ASSIGN_OR_RETURN(const auto results,
                   ValidateTree(proof.host.usable_devices,
                                StagedTreeOf(prefix.root, install,
                                             ChangesFor(ours, inherited)),
                                checker));
  *install.mutable_results() = {results.begin(), results.end()};
  return proof;
}

absl::StatusOr<std::string> ReportPrefix(const Prefix& prefix,
                                         const PrefixProof& proof,
                                         UplinkOptions uplink) {
  ASSIGN_OR_RETURN(const Path own, FolderOfHost(uplink.host_name));
  ASSIGN_OR_RETURN(const Root root,
                   Root::At(own / "prefixes" /
                            ShortId(Digest::Of(prefix.root.name()).hex())));
  ASSIGN_OR_RETURN(const File claim, root.Claim());
  uplink.prefix = prefix.root.name();
  ASSIGN_OR_RETURN(const auto depot, OpenUplink(root, std::move(uplink)));

  const RootSite site = {proof.host, std::nullopt, proof.host.profile,
                         proof.host.fingerprint};
  const std::string& name = proof.install.artifact().name();
  v1::AgentState state;
  v1::Slot& slot = MutableSlot(state, name);
  slot.set_held(true);
  *slot.mutable_current() = proof.install;
  slot.mutable_current()->set_validated_host(site.proof_mark());
  const std::string& channel = prefix.record.channel();
  const SyncOptions options = {
      .names = {name}, .channel = channel.empty() ? kDefaultChannel : channel};
  RETURN_IF_ERROR(
      depot->CheckIn(HostReportOf(state, site, options), absl::ZeroDuration())
          .status());
  return depot->enrolment().host;
}

}  // namespace gfxdepot::agent
