#include "policy/channel/history.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "base/message.h"

namespace gfxdepot::policy {
namespace {

using ByName = std::map<std::string, v1::Installation>;

ByName InstallationsOf(const v1::HostReport& report) {
  ByName all;
  for (const auto& one : report.installations()) all[one.name()] = one;
  for (const auto& name : report.held_out_names()) all[name].set_held(true);
  return all;
}

}  // namespace

std::vector<v1::Switch> SwitchesBetween(const v1::HostReport& before,
                                        const v1::HostReport& after,
                                        absl::Time earliest, absl::Time now) {
  std::vector<v1::Switch> switches;
  ByName running = InstallationsOf(before);
  const auto add = [&](v1::Switch one, absl::Time time) {
    v1::Installation& old = running[one.name()];
    if (old.artifact_id() == one.artifact_id()) return;
    one.set_replaced_artifact_id(old.artifact_id());
    one.set_replaced_version(old.version());
    earliest = std::min(std::max(earliest, time), now);
    *one.mutable_create_time() = ToTimestamp(earliest);
    old.set_artifact_id(one.artifact_id());
    old.set_version(one.version());
    switches.push_back(std::move(one));
  };
  std::multiset<std::string> known;
  for (const v1::Switch& one : before.switches()) {
    known.insert(StableBytes(one));
  }
  const absl::Time first = earliest;
  for (const v1::Switch& one : after.switches()) {
    if (known.extract(StableBytes(one)).empty() &&
        ToTime(one.create_time()) >= first) {
      add(one, ToTime(one.create_time()));
    }
  }
  ByName installed = InstallationsOf(after);
  for (const auto& [name, old] : running) installed.try_emplace(name);
  for (const auto& [name, installation] : installed) {
    v1::Switch one;
    one.set_name(name);
    one.set_artifact_id(installation.artifact_id());
    one.set_version(installation.version());
    // A prefix is held from its first report on.
    const v1::Installation& old = running[name];
    one.set_rollback(installation.held() && !old.held() &&
                     !old.artifact_id().empty());
    add(std::move(one), now);
  }
  return switches;
}

std::vector<v1::ValidationResult> ResultsBetween(const v1::HostReport& before,
                                                 const v1::HostReport& after) {
  // A large report leaves out detail, so the bytes may differ.
  const auto key = [](const v1::ValidationResult& one) {
    return std::tuple(one.artifact_id(), one.library(), one.processor(),
                      one.pci_address(), one.outcome(), one.evidence(),
                      one.create_time().seconds());
  };
  std::set<decltype(key({}))> known;
  for (const auto& result : before.results()) known.insert(key(result));
  std::vector<v1::ValidationResult> added;
  for (const auto& result : after.results()) {
    if (!known.contains(key(result))) added.push_back(result);
  }
  return added;
}

}  // namespace gfxdepot::policy
