#include "client/choice.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/version.h"
#include "policy/passage.h"
#include "policy/resolve.h"

namespace gfxdepot::client {
namespace {

// One that has passed no canary yet comes last.
std::optional<v1::Resolution> Newest(const policy::Shortlist& shortlist,
                                     const std::string& name,
                                     const std::string& os) {
  std::map<std::tuple<bool, Version, int64_t>, std::string> ids;
  for (const policy::Contender& build : shortlist) {
    const v1::ArtifactSummary& one = *build.artifact;
    if (one.name() == name && !build.Excluded() &&
        (os.empty() || one.os().empty() || one.os() == os)) {
      const bool passed = !build.passage || !build.passage->stretches.empty();
      ids[{passed, Version(one.version()), build.sequence}] = one.id();
    }
  }
  if (ids.empty()) return std::nullopt;
  v1::Resolution newest;
  v1::Choice& choice = *newest.add_choices();
  choice.set_name(name);
  choice.set_version(std::get<Version>(ids.rbegin()->first).text());
  choice.set_artifact_id(ids.rbegin()->second);
  newest.add_notes("No build fits this host, so this is the newest one.");
  return newest;
}

// `only`, unless it is empty, is the one artifact that may be chosen.
absl::StatusOr<v1::Resolution> ChooseForMachine(const VettedOffer& offer,
                                                const Order& order,
                                                const std::string& only = "") {
  policy::Shortlist shortlist = offer.shortlist();
  std::vector<std::string> names;
  std::set<std::string> asked_for;
  for (const auto& [name, version] : order.builds) {
    names.push_back(name);
    for (policy::Contender& build : shortlist) {
      if (version.empty() || build.artifact->name() != name) continue;
      if (build.artifact->version() == version) {
        asked_for.insert(build.artifact->id());
      } else {
        build.exclusions.push_back({"version " + version + " was asked for"});
      }
    }
  }
  const auto tables = policy::TablesFor(offer.rules());
  const auto passed_over =
      policy::KeepToPassed(order.profile, asked_for, *tables, shortlist);
  std::erase_if(shortlist, [&](const policy::Contender& build) {
    return !only.empty() && build.artifact->id() != only;
  });
  ASSIGN_OR_RETURN(v1::Resolution resolution,
                   policy::Resolve(order.profile, shortlist, names, *tables));
  for (const auto& [name, note] : passed_over) {
    if (names.empty() || std::ranges::count(names, name) > 0) {
      resolution.add_notes(note + " Name that version to take it.");
    }
  }
  if (order.or_newest_for && !names.empty() &&
      !policy::Served(resolution.choices(0))) {
    auto newest = Newest(shortlist, names[0], *order.or_newest_for);
    if (newest) return *std::move(newest);
  }
  for (const auto& notes : {order.notes, offer.NotesFor(order.profile)}) {
    resolution.mutable_notes()->Add(notes.begin(), notes.end());
  }
  return resolution;
}

// One for each machine.
using Resolutions = std::vector<v1::Resolution>;

absl::StatusOr<Resolutions> ChooseForEach(const VettedOffer& offer,
                                          const Order& order,
                                          const std::string& only) {
  Resolutions each;
  for (const v1::Profile::Gpu& device : order.profile.devices()) {
    Order own = order;
    own.profile.clear_devices();
    *own.profile.add_devices() = device;
    ASSIGN_OR_RETURN(each.emplace_back(), ChooseForMachine(offer, own, only));
  }
  return each;
}

bool Served(const v1::Resolution& one) {
  return policy::Served(one.choices(0));
}

// First the oldest of the machines' own choices, as a newer build has less for
// one of them. Then all, the newest first.
std::vector<std::string> Candidates(const policy::Shortlist& shortlist,
                                    const Resolutions& own) {
  std::set<std::tuple<Version, int64_t, std::string>, std::greater<>> by_age;
  for (const policy::Contender& build : shortlist) {
    const v1::ArtifactSummary& one = *build.artifact;
    if (one.name() != own[0].choices(0).name()) continue;
    by_age.emplace(Version(one.version()), build.sequence, one.id());
  }
  std::vector<std::string> ids(1);
  for (const auto& [version, sequence, id] : by_age) {
    ids.push_back(id);
    for (const v1::Resolution& one : own) {
      if (one.choices(0).artifact_id() == id) ids[0] = id;
    }
  }
  return ids;
}

void AddOnce(const std::string& text,
             google::protobuf::RepeatedPtrField<std::string>& list) {
  if (!absl::c_linear_search(list, text)) list.Add(std::string(text));
}

// It has an environment only if they all need the same.
v1::Resolution Merge(const Resolutions& each) {
  using Environment = std::map<std::string, std::string>;
  v1::Resolution all;
  v1::Choice& choice = *all.add_choices() = each[0].choices(0);
  choice.clear_devices();
  choice.clear_libraries();
  choice.clear_refusals();
  std::set<Environment> environments;
  std::vector<std::string> needs;
  for (const v1::Resolution& one : each) {
    const v1::Choice& own = one.choices(0);
    choice.mutable_devices()->MergeFrom(own.devices());
    for (const auto& name : own.cut_processors()) {
      AddOnce(name, *choice.mutable_cut_processors());
    }
    for (const auto& note : one.notes()) AddOnce(note, *all.mutable_notes());
    if (!Served(one)) choice.mutable_refusals()->MergeFrom(own.refusals());
    const Environment environment(one.environment().begin(),
                                  one.environment().end());
    environments.insert(environment);
    if (environment.empty()) continue;
    needs.push_back(absl::StrCat(
        "On ", own.devices(0).processor(), " alone, programs need ",
        absl::StrJoin(environment, " ", absl::PairFormatter("=")), "."));
  }
  std::ranges::sort(*choice.mutable_cut_processors());
  *all.mutable_devices() = choice.devices();
  if (environments.size() == 1) {
    *all.mutable_environment() = each[0].environment();
  } else {
    for (const std::string& note : needs) AddOnce(note, *all.mutable_notes());
  }
  return all;
}

absl::StatusOr<v1::Resolution> ChooseForMachines(const VettedOffer& offer,
                                                 const Order& order) {
  ASSIGN_OR_RETURN(const Resolutions own, ChooseForEach(offer, order, ""));
  if (absl::c_all_of(own, Served)) {
    for (const std::string& id : Candidates(offer.shortlist(), own)) {
      ASSIGN_OR_RETURN(const Resolutions each, ChooseForEach(offer, order, id));
      if (absl::c_all_of(each, Served)) return Merge(each);
    }
  }
  v1::Resolution none = Merge(own);
  none.clear_environment();
  none.mutable_choices(0)->clear_artifact_id();
  none.mutable_choices(0)->clear_version();
  none.mutable_choices(0)->clear_cut_processors();
  none.add_notes(
      "No one build serves all of these GPUs. Leave one out, or fetch for each "
      "apart.");
  return none;
}

}  // namespace

absl::StatusOr<v1::Resolution> Choose(const VettedOffer& offer,
                                      const Order& order) {
  return order.apart && order.profile.devices_size() > 1
             ? ChooseForMachines(offer, order)
             : ChooseForMachine(offer, order);
}

}  // namespace gfxdepot::client
