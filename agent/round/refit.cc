#include "agent/round/refit.h"

#include <algorithm>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "agent/root/state.h"
#include "agent/round/plan.h"
#include "base/status.h"
#include "policy/passage.h"
#include "policy/planner.h"
#include "policy/resolve.h"

namespace gfxdepot::agent {
namespace {

using Devices = std::vector<v1::Device>;
using Installs = std::vector<v1::Install>;

policy::ProcessorNames ProcessorsOf(const Devices& devices) {
  policy::ProcessorNames processors;
  for (const v1::Device& one : devices) processors.insert(one.processor());
  return processors;
}

bool ServeAny(const Installs& installs, const Devices& job) {
  return absl::c_any_of(installs, [&](const v1::Install& install) {
    return absl::c_any_of(job, [&](const v1::Device& device) {
      return Covers(install, device.processor());
    });
  });
}

absl::Status NothingFits(const Trees& trees, const Devices& job,
                         const std::string& why) {
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat(
          trees.root.name(), " serves no GPU in sight (",
          absl::StrJoin(ProcessorsOf(job), ", "), "). ", why, ". ",
          trees.is_prefix
              ? "Fetch it again with a --device for each kind of node"
              : "Run `gfxdepot sync` for this host, on a root of its own")),
      "NOTHING_FITS");
}

policy::Shortlist ShortlistFor(const Trees& trees, const v1::Profile& profile,
                               const Devices& job) {
  const policy::ProcessorNames wanted = ProcessorsOf(job);
  policy::Shortlist shortlist;
  for (size_t i = 0; i < trees.installs.size(); ++i) {
    shortlist.push_back({.artifact = SummaryOfCut(trees.installs[i]),
                         .exclusions = trees.exclusions[i]});
    for (const std::string& processor : policy::ProcessorNamesOf(profile)) {
      if (wanted.contains(processor)) continue;
      shortlist.back().exclusions.push_back({"it is another job's", processor});
    }
  }
  return shortlist;
}

// Other jobs' GPUs have no part in the reason.
std::string WhyNone(const Trees& trees, const Devices& job,
                    const gpu::Tables& tables) {
  v1::DeviceList list;
  list.mutable_devices()->Add(job.begin(), job.end());
  const v1::Profile profile = policy::ProfileOf(list);
  const auto alone =
      policy::Resolve(profile, ShortlistFor(trees, profile, job), {}, tables);
  if (!alone.ok() || policy::Served(alone->choices(0))) {
    return "It is for another system";
  }
  return absl::StrCat(alone->choices(0).name(), " ",
                      policy::WhyNothing(alone->choices(0))[0]);
}

bool WereMadeFor(const Installs& installs, const Devices& devices) {
  return absl::c_all_of(installs, [&](const v1::Install& install) {
    return std::ranges::equal(install.choice().devices(), devices, {},
                              &v1::DeviceFit::processor,
                              &v1::Device::processor);
  });
}

}  // namespace

Trees TreesOf(const Prefix& prefix) {
  const v1::PrefixRecord& record = prefix.record;
  Trees trees = {prefix.root, {record.install()}, record.rules(), {{}}, true};
  for (const v1::Block& block : record.blocks()) {
    trees.exclusions[0].push_back({block.reason(), block.processor()});
  }
  return trees;
}

absl::StatusOr<Trees> TreesAt(const Path& folder) {
  ASSIGN_OR_RETURN(const auto prefix, ReadPrefix(folder));
  if (prefix) return TreesOf(*prefix);
  ASSIGN_OR_RETURN(const Root root, Root::At(folder));
  ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
  Trees trees = {root, CurrentInstalls(state), state.rules(), {}};
  if (trees.installs.empty()) return NothingInstalled(root);
  for (const v1::Install& install : trees.installs) {
    auto& exclusions = trees.exclusions.emplace_back();
    for (const v1::KeptBlock& block : state.blocks()) {
      if (block.ruling().artifact_id() != install.artifact().id()) continue;
      exclusions.push_back({block.reason(), block.ruling().processor()});
    }
    // What the last round left in service despite a failure stays so.
    for (const v1::ValidationResult& failure : state.failures()) {
      if (failure.artifact_id() == install.artifact().id() &&
          !Covers(install, failure.processor())) {
        exclusions.push_back({"it has failed validation", failure.processor()});
      }
    }
  }
  return trees;
}

absl::StatusOr<Installs> Refit(const Trees& trees, v1::Profile profile,
                               const Devices& job) {
  const policy::Shortlist shortlist = ShortlistFor(trees, profile, job);
  const auto tables = policy::TablesFor(trees.rules);
  ASSIGN_OR_RETURN(v1::Resolution resolution,
                   policy::Resolve(profile, shortlist, {}, *tables));
  // The program may bring a runtime of its own.
  if (absl::c_none_of(resolution.choices(), policy::Served)) {
    policy::AllowAnyRuntime(profile);
    ASSIGN_OR_RETURN(resolution,
                     policy::Resolve(profile, shortlist, {}, *tables));
  }
  if (absl::c_none_of(resolution.choices(), policy::Served)) {
    return NothingFits(trees, job, WhyNone(trees, job, *tables));
  }
  Installs installs = trees.installs;
  for (v1::Install& install : installs) {
    *install.mutable_environment() = resolution.environment();
    for (const v1::Choice& choice : resolution.choices()) {
      if (choice.name() == install.artifact().name()) {
        *install.mutable_choice() = choice;
      }
    }
  }
  return installs;
}

absl::StatusOr<Installs> FitToThisHost(const Trees& trees, ProbeOptions probe,
                                       const Variables& inherited,
                                       std::vector<std::string>& notes) {
  // Where the driver does not name the processors, only HIP could tell.
  if (!kDriver.agrees_with_hip) return trees.installs;
  const auto tables = policy::TablesFor(trees.rules);
  const v1::DeviceList list =
      ReadDevices(probe.sysfs_root, *tables).value_or(v1::DeviceList());
  const Devices usable = UsableDevices(list);
  const Devices job = VisibleDevices(usable, inherited);
  if (job.empty()) return trees.installs;
  if (!trees.is_prefix && WereMadeFor(trees.installs, usable)) {
    if (ServeAny(trees.installs, job)) return trees.installs;
    return NothingFits(
        trees, job,
        "It serves only GPUs of this host that the environment hides");
  }
  absl::StatusOr<Installs> fitted = Refit(trees, policy::ProfileOf(list), job);
  // HIP knows more of a GPU, and its version decides how kinds are told apart.
  if (!fitted.ok() || ProcessorsOf(usable).size() > 1) {
    probe.tables = tables.get();
    ASSIGN_OR_RETURN(const HostFacts host, Probe(probe));
    ASSIGN_OR_RETURN(fitted,
                     Refit(trees, host.profile,
                           VisibleDevices(host.usable_devices, inherited)));
  }
  if (!trees.is_prefix && !ServeAny(trees.installs, job)) {
    notes.push_back(absl::StrCat(
        trees.root.name(), " was made for other GPUs, and is not proven on ",
        absl::StrJoin(ProcessorsOf(job), " or "),
        "; `gfxdepot sync` does that."));
  }
  return fitted;
}

}  // namespace gfxdepot::agent
