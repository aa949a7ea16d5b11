#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "artifact/manifest.h"
#include "base/status.h"
#include "base/version.h"
#include "db/hosts.h"
#include "policy/channel/cohort.h"
#include "policy/fleet.h"
#include "server/backend/change.h"
#include "server/backend/request.h"
#include "server/fleet/fleet_handlers.h"

namespace gfxdepot::server {
namespace {

// Orders as the catalog does.
std::string KeyOf(const v1::Pin& pin) {
  return absl::StrCat(pin.name(), " ", pin.host(), " ", pin.label());
}

absl::Status CheckPin(const v1::Pin& pin) {
  RETURN_IF_ERROR(artifact::CheckName(pin.name()));
  if (pin.host().empty() == pin.label().empty()) {
    return absl::InvalidArgumentError("pin either a host or a label");
  }
  return pin.host().empty() ? CheckLabel(pin.label())
                            : CheckIdentifier("host", pin.host());
}

bool Dangles(const v1::Pin& pin, const policy::Listing& listing) {
  return std::ranges::none_of(listing.artifacts, [&](const auto& entry) {
    const v1::ArtifactSummary& summary = *entry.second.summary;
    return summary.name() == pin.name() &&
           Version(summary.version()) == Version(pin.version());
  });
}

absl::Status ChangePins(const v1::Pin& pin, Edit& edit) {
  const bool release = pin.version().empty();
  edit.deed.action = release ? "unpin" : "pin";
  edit.deed.subject =
      absl::StrCat(pin.name(), release ? "" : " ", pin.version());
  edit.deed.detail = "for " + pin.host() + pin.label();
  const size_t replaced = std::erase_if(
      edit.listing.pins,
      [&](const v1::Pin& old) { return KeyOf(old) == KeyOf(pin); });
  if (release) {
    if (replaced > 0) return absl::OkStatus();
    return absl::NotFoundError(absl::StrCat(
        pin.name(), " is not pinned ", edit.deed.detail, "; see `pin list`"));
  }
  if (Dangles(pin, edit.listing)) {
    return WithReason(
        absl::NotFoundError(absl::StrCat("no artifact is ", edit.deed.subject,
                                         "; see `artifact list`")),
        "NO_SUCH_ARTIFACT");
  }
  edit.listing.pins.push_back(pin);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> PinnedHosts(db::Sql& sql,
                                                     const v1::Pin& pin) {
  if (pin.label().empty()) {
    // The pin of a forgotten host can still be released.
    if (!pin.version().empty()) {
      RETURN_IF_ERROR(db::LoadHost(sql, pin.host()).status());
    }
    return std::vector{pin.host()};
  }
  db::HostFilter filter;
  filter.labels = {pin.label()};
  return db::FindHostNames(sql, filter, "", INT64_MAX);
}

// The live hosts that go from one set of pins to another, in one channel.
struct Move {
  v1::CohortTraits after;
  // By id.
  std::map<std::string, v1::Cohort> cohorts;
};

std::string PinsOf(const v1::CohortTraits& traits) {
  v1::CohortTraits pins;
  pins.set_channel(traits.channel());
  *pins.mutable_pinned_versions() = traits.pinned_versions();
  return StableBytes(pins);
}

using Moves = std::map<std::pair<std::string, std::string>, Move>;

absl::Status MoveHost(Edit& edit, const std::string& name, Moves& moves) {
  ASSIGN_OR_RETURN(const auto rows, db::RootsOf(edit.sql, name));
  // The live roots that make each move, as they were.
  std::map<Move*, std::vector<policy::RootTraits>> movers;
  for (const db::HostRow& row : rows) {
    ASSIGN_OR_RETURN(const v1::Host root, db::LoadHost(edit.sql, row.name));
    ASSIGN_OR_RETURN(const auto before,
                     db::LoadTraits(edit.sql, row.cohort_id));
    v1::CohortTraits after = before;
    policy::ApplyPins(edit.listing.pins, name, policy::LabelsOf(root.report()),
                      after);
    RETURN_IF_ERROR(db::MoveHost(edit.sql, row, after));
    if (!row.live) continue;
    const auto move =
        moves.try_emplace({PinsOf(before), PinsOf(after)}, Move{after, {}});
    movers[&move.first->second].push_back({before, true});
  }
  for (auto& [move, roots] : movers) {
    policy::RankRoots(absl::MakeSpan(roots));
    const std::string id = db::CohortIdOf(roots[0].traits);
    v1::Cohort& cohort = move->cohorts[id];
    cohort.set_id(id);
    *cohort.mutable_traits() = roots[0].traits;
    cohort.set_live_hosts(cohort.live_hosts() + 1);
  }
  return rows.size() > 1 ? db::RankRoots(edit.sql, name) : absl::OkStatus();
}

absl::Status AddImpactOf(const Move& move, Edit& edit) {
  std::vector<v1::Cohort> cohorts;
  cohorts.reserve(move.cohorts.size());
  for (const auto& [id, cohort] : move.cohorts) cohorts.push_back(cohort);
  const std::string& channel = move.after.channel();
  const policy::Stock stock = policy::ChannelStock(edit.listing, channel);
  return AddImpact(channel, cohorts, stock, stock, edit.response,
                   &move.after.pinned_versions());
}

}  // namespace

absl::StatusOr<v1::ChangeResponse> SetPin(const Call& call,
                                          const v1::SetPinRequest& request) {
  RETURN_IF_ERROR(CheckPin(request.pin()));
  return ApplyChange(call, request.options(), [&](Edit& edit) -> absl::Status {
    RETURN_IF_ERROR(ChangePins(request.pin(), edit));
    ASSIGN_OR_RETURN(const auto hosts, PinnedHosts(edit.sql, request.pin()));
    Moves moves;
    for (const std::string& name : hosts) {
      RETURN_IF_ERROR(MoveHost(edit, name, moves));
    }
    for (const auto& [pins, move] : moves) {
      RETURN_IF_ERROR(AddImpactOf(move, edit));
    }
    return db::Advance(edit.sql, db::Counter::kCohorts).status();
  });
}

absl::StatusOr<v1::ListPinsResponse> ListPins(
    const Call& call, const v1::ListPinsRequest& request) {
  ASSIGN_OR_RETURN(const ListPage page, ListPage::Of(request));
  std::vector<v1::Pin> pins = call.listing().pins;
  std::erase_if(pins,
                [&](const v1::Pin& pin) { return KeyOf(pin) <= page.after(); });
  v1::ListPinsResponse response;
  response.set_next_page_token(page.Trim(pins, KeyOf));
  for (v1::Pin& pin : pins) pin.set_dangling(Dangles(pin, call.listing()));
  response.mutable_pins()->Assign(pins.begin(), pins.end());
  return response;
}

}  // namespace gfxdepot::server
