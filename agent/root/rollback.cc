#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "agent/root/state.h"
#include "base/status.h"

namespace gfxdepot::agent {
namespace {

using Names = std::set<std::string>;

absl::Status CannotGoBack(absl::string_view why) {
  return WithReason(absl::FailedPreconditionError(why), "NO_PREVIOUS_VERSION");
}

absl::StatusOr<Names> NamedOrAll(const v1::AgentState& state,
                                 absl::Span<const std::string> names) {
  for (const std::string& name : names) {
    if (SlotOf(state, name).name().empty()) {
      return absl::NotFoundError(absl::StrCat(name, " is not installed here"));
    }
  }
  if (!names.empty()) return Names(names.begin(), names.end());
  if (state.slots().empty()) {
    return absl::NotFoundError("nothing is installed here");
  }
  Names all;
  for (const v1::Slot& slot : state.slots()) all.insert(slot.name());
  return all;
}

uint32_t LastSwitch(const v1::Slot& slot) {
  return std::max(slot.current().switch_number(),
                  slot.previous().switch_number());
}

// Of the names that have something to go back to.
Names LastSwitched(const v1::AgentState& state) {
  Names names;
  uint32_t last = 0;
  for (const v1::Slot& slot : state.slots()) {
    if (!slot.has_previous() || LastSwitch(slot) < last) continue;
    if (LastSwitch(slot) > last) names.clear();
    last = LastSwitch(slot);
    names.insert(slot.name());
  }
  return names;
}

bool SameGpus(const v1::Install& a, const v1::Install& b) {
  return std::ranges::equal(a.choice().devices(), b.choice().devices(), {},
                            &v1::DeviceFit::processor,
                            &v1::DeviceFit::processor);
}

// What was current is kept as the previous one, so a release costs nothing.
void GoBack(v1::Slot& slot) {
  const v1::Slot old = slot;
  slot.clear_current();
  slot.clear_previous();
  if (old.has_previous()) *slot.mutable_current() = old.previous();
  if (old.has_current()) *slot.mutable_previous() = old.current();
  slot.set_held(true);
}

// Brings the other names under the environment that `leader` went back to.
absl::Status Follow(const v1::Slot& leader, const Names& moved,
                    v1::AgentState& state) {
  const Variables environment = EnvironmentOf(leader.current());
  for (v1::Slot& slot : *state.mutable_slots()) {
    if (!slot.has_current() || EnvironmentOf(slot.current()) == environment) {
      continue;
    }
    const bool came_with_it =
        !slot.has_previous() && LastSwitch(slot) == LastSwitch(leader);
    const bool was_there =
        slot.has_previous() && EnvironmentOf(slot.previous()) == environment;
    if (moved.contains(slot.name()) || (!came_with_it && !was_there)) {
      return CannotGoBack(absl::StrCat(
          "the previous ", leader.name(), " needs another environment, and ",
          slot.name(), " has no version here that works under it"));
    }
    GoBack(slot);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::AgentState> RolledBack(const v1::AgentState& state,
                                          absl::Span<const std::string> names) {
  ASSIGN_OR_RETURN(Names chosen, NamedOrAll(state, names));
  if (names.empty()) chosen = LastSwitched(state);
  if (chosen.empty()) return CannotGoBack("nothing has a previous version");
  std::erase_if(chosen, [&](const std::string& name) {
    return SlotOf(state, name).held();
  });
  v1::AgentState after = state;
  for (const std::string& name : chosen) {
    v1::Slot& slot = MutableSlot(after, name);
    if (!slot.has_previous()) {
      return CannotGoBack(absl::StrCat(name, " has no previous version"));
    }
    if (slot.has_current() && !SameGpus(slot.current(), slot.previous())) {
      return CannotGoBack(absl::StrCat(
          "the previous ", name, " was cut for GPUs that have since changed"));
    }
    GoBack(slot);
  }
  for (const std::string& name : chosen) {
    RETURN_IF_ERROR(Follow(SlotOf(after, name), chosen, after));
  }
  for (const v1::Install& install : CurrentInstalls(after)) {
    const v1::KeptBlock* block = FindBlock(state.blocks(), install);
    if (block == nullptr || InService(state, install)) continue;
    return CannotGoBack(absl::StrCat(
        "the previous ", block->name(), ", ", block->version(),
        ", is blocked on ", block->ruling().processor(), " (", block->reason(),
        "). An admin can lift that with `gfxdepot unblock`"));
  }
  return after;
}

absl::StatusOr<v1::AgentState> Withdrawn(const v1::AgentState& state,
                                         absl::Span<const std::string> names) {
  ASSIGN_OR_RETURN(const Names chosen, NamedOrAll(state, names));
  v1::AgentState after = state;
  for (const std::string& name : chosen) {
    v1::Slot& slot = MutableSlot(after, name);
    slot.set_held(true);
    if (!slot.has_current()) continue;
    slot.clear_previous();
    GoBack(slot);
  }
  return after;
}

absl::StatusOr<v1::AgentState> Released(const v1::AgentState& state,
                                        absl::Span<const std::string> names) {
  ASSIGN_OR_RETURN(const Names chosen, NamedOrAll(state, names));
  v1::AgentState after = state;
  for (const std::string& name : chosen) MutableSlot(after, name).clear_held();
  return after;
}

}  // namespace gfxdepot::agent
