#include "agent/root/state.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "agent/host/validate.h"
#include "artifact/library_unit.h"
#include "base/message.h"
#include "base/status.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

namespace util = google::protobuf::util;

absl::Status Damaged() {
  return WithReason(
      absl::FailedPreconditionError(
          "it is damaged. Restore it from a backup, or remove it and sync "
          "again; the installed files stay as they are"),
      "DAMAGED_STATE");
}

// Folders named here get removed, so none may lead out of the root.
bool NamesOnlyOwnFolders(const v1::AgentState& state) {
  const RE2 name(R"([^./\\][^/\\]*)");
  const RE2 folder(R"([^./\\:][^/\\:]*/[^/\\]*-[0-9a-f]{12})");
  const auto own_name = [&](const std::string& text) {
    return RE2::FullMatch(text, name);
  };
  const auto own_tree = [&](const v1::StoredTree& tree) {
    return RE2::FullMatch(tree.folder(), folder) &&
           std::ranges::all_of(tree.libraries(), own_name);
  };
  const auto own_slot = [&](const v1::Slot& slot) {
    return own_name(slot.name()) &&
           (!slot.has_current() || own_tree(slot.current().tree())) &&
           (!slot.has_previous() || own_tree(slot.previous().tree()));
  };
  const auto own_entry = [&](const std::string& text) {
    return own_name(text) || text == artifact::kKpackFolder;
  };
  const auto own_library = [&](const v1::PlacedLibrary& placed) {
    return own_tree(placed.tree()) && placed.tree().libraries_size() == 1 &&
           std::ranges::all_of(placed.entries(), own_entry);
  };
  const v1::PendingSwap& swap = state.pending_swap();
  return std::ranges::all_of(state.slots(), own_slot) &&
         std::ranges::all_of(state.trees(), own_tree) &&
         std::ranges::all_of(state.placed(), own_library) &&
         std::ranges::all_of(swap.leaving(), own_entry) &&
         (!state.has_pending_swap() || own_library(swap.library()));
}

}  // namespace

absl::StatusOr<v1::AgentState> ParseState(const std::string& json) {
  v1::AgentStateFormat format;
  if (!ParseJson(json, format) || format.format_version() == 0) {
    return Damaged();
  }
  if (format.format_version() > kStateFormat) {
    return WithReason(
        absl::FailedPreconditionError(absl::StrCat(
            "it has format ", format.format_version(),
            ", which is newer than this release reads. Upgrade gfxdepot")),
        "NEWER_FORMAT");
  }
  v1::AgentState state;
  if (!ParseJson(json, state) || !NamesOnlyOwnFolders(state)) {
    return Damaged();
  }
  return state;
}

std::string AsJson(const google::protobuf::Message& message, JsonNames names) {
  util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = names == JsonNames::kAsDeclared;
  std::string json;
  // Only a message with an Any can fail to print.
  static_cast<void>(util::MessageToJsonString(message, &json, options));
  return json;
}

bool ParseJson(const std::string& json, google::protobuf::Message& message) {
  util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  return util::JsonStringToMessage(json, &message, options).ok();
}

bool Equal(const google::protobuf::Message& a,
           const google::protobuf::Message& b) {
  return util::MessageDifferencer::Equals(a, b);
}

const v1::Slot& SlotOf(const v1::AgentState& state, absl::string_view name) {
  for (const v1::Slot& slot : state.slots()) {
    if (slot.name() == name) return slot;
  }
  return v1::Slot::default_instance();
}

v1::Slot& MutableSlot(v1::AgentState& state, const std::string& name) {
  auto& slots = *state.mutable_slots();
  if (SlotOf(state, name).name().empty()) {
    slots.Add()->set_name(name);
    std::ranges::sort(slots, {}, &v1::Slot::name);
  }
  return *std::ranges::find(slots, name, &v1::Slot::name);
}

std::vector<v1::Install> CurrentInstalls(const v1::AgentState& state) {
  std::vector<v1::Install> installs;
  for (const v1::Slot& slot : state.slots()) {
    if (slot.has_current()) installs.push_back(slot.current());
  }
  return installs;
}

Variables EnvironmentOf(const v1::Install& install) {
  return {install.environment().begin(), install.environment().end()};
}

bool SameSetting(const v1::Install& a, const v1::Install& b) {
  return a.tree().folder() == b.tree().folder() &&
         EnvironmentOf(a) == EnvironmentOf(b) &&
         std::ranges::equal(a.needed_folders(), b.needed_folders());
}

bool InService(const v1::AgentState& state, const v1::Install& install) {
  return SameSetting(install, SlotOf(state, install.choice().name()).current());
}

bool Covers(const v1::Install& install, const std::string& processor) {
  return std::ranges::any_of(install.choice().devices(), [&](const auto& fit) {
    return fit.processor() == processor && !fit.code_target().empty();
  });
}

bool Outdated(const v1::ValidationResult& result) {
  return result.proof_version() < kProofVersion;
}

bool Proven(const v1::Install& install) {
  return !install.results().empty() &&
         std::ranges::all_of(install.results(), [](const auto& result) {
           return result.outcome() == v1::OUTCOME_PASSED && !Outdated(result);
         });
}

v1::PendingSwap RestoringSwap(const v1::PlacedLibrary& placed) {
  v1::PendingSwap swap;
  *swap.mutable_library() = placed;
  swap.set_restoring(true);
  *swap.mutable_leaving() = placed.entries();
  return swap;
}

void Retire(v1::Slot& slot) {
  *slot.mutable_previous() = slot.current();
  slot.clear_current();
}

void NoteSwitches(const v1::AgentState& before, absl::Time now,
                  v1::AgentState& state) {
  constexpr int kListed = 16;
  auto& switches = *state.mutable_switches();
  for (const v1::Slot& slot : state.slots()) {
    const v1::Slot& old = SlotOf(before, slot.name());
    const v1::ArtifactSummary& artifact = slot.current().artifact();
    if (artifact.id() == old.current().artifact().id()) continue;
    v1::Switch& one = *switches.Add();
    one.set_name(slot.name());
    one.set_artifact_id(artifact.id());
    one.set_version(artifact.version());
    one.set_rollback(slot.held() && !old.held());
    *one.mutable_create_time() = ToTimestamp(now);
  }
  switches.DeleteSubrange(0, std::max(switches.size() - kListed, 0));
}

void NoteLeaves(const v1::AgentState& before, absl::Time now,
                v1::AgentState& state) {
  auto times = state.leave_times();
  for (const v1::Slot& slot : before.slots()) {
    times[slot.current().tree().folder()] = ToTimestamp(now);
    // Release 0.1.0 noted none.
    times.insert({slot.previous().tree().folder(), ToTimestamp(now)});
  }
  for (const v1::Slot& slot : state.slots()) {
    times.erase(slot.current().tree().folder());
  }
  state.clear_leave_times();
  for (const v1::StoredTree& tree : state.trees()) {
    const auto time = times.find(tree.folder());
    if (time != times.end()) state.mutable_leave_times()->insert(*time);
  }
}

std::vector<std::string> TreesThatLeftAfter(const v1::AgentState& state,
                                            absl::Time time) {
  std::vector<std::string> folders;
  const auto time_of = [&](const std::string& folder) {
    return ToTime(state.leave_times().at(folder));
  };
  for (const v1::StoredTree& tree : state.trees()) {
    if (state.leave_times().contains(tree.folder()) &&
        time_of(tree.folder()) > time) {
      folders.push_back(tree.folder());
    }
  }
  std::ranges::sort(folders, {}, time_of);
  return folders;
}

const v1::KeptBlock* FindBlock(
    const google::protobuf::RepeatedPtrField<v1::KeptBlock>& blocks,
    const v1::Install& install) {
  for (const v1::KeptBlock& block : blocks) {
    if (block.ruling().artifact_id() == install.artifact().id() &&
        Covers(install, block.ruling().processor())) {
      return &block;
    }
  }
  return nullptr;
}

v1::NameChange ChangeOf(const v1::AgentState& before,
                        const v1::AgentState& after, const std::string& name) {
  const v1::Slot& old = SlotOf(before, name);
  const v1::Slot& slot = SlotOf(after, name);
  v1::NameChange change;
  change.set_name(name);
  change.set_version(slot.current().artifact().version());
  change.set_artifact_id(slot.current().tree().artifact_id());
  change.set_folder(slot.current().tree().folder());
  change.set_proven(Proven(slot.current()));
  *change.mutable_devices() = slot.current().choice().devices();
  // To drop the variables of a GPU that has gone is no switch.
  if (change.folder() == old.current().tree().folder() &&
      (EnvironmentOf(slot.current()) == EnvironmentOf(old.current()) ||
       slot.current().switch_number() == old.current().switch_number())) {
    change.set_action(slot.held() ? v1::NameChange::ACTION_HELD
                                  : v1::NameChange::ACTION_KEPT);
  } else {
    change.set_action(slot.has_current() ? v1::NameChange::ACTION_SWITCHED
                                         : v1::NameChange::ACTION_REMOVED);
    change.set_replaced_version(old.current().artifact().version());
  }
  return change;
}

}  // namespace gfxdepot::agent
