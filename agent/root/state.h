// Reading, questioning and changing a root's state. All of it is pure.

#ifndef GFXDEPOT_AGENT_ROOT_STATE_H_
#define GFXDEPOT_AGENT_ROOT_STATE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "os/this_process.h"
#include "proto/agent_state.pb.h"
#include "proto/sync.pb.h"

namespace gfxdepot::agent {

inline constexpr uint32_t kStateFormat = 1;

// kFailedPrecondition for a newer format, or for text that is no state.
absl::StatusOr<v1::AgentState> ParseState(const std::string& json);

enum class JsonNames { kAsDeclared, kCamelCase };
std::string AsJson(const google::protobuf::Message& message,
                   JsonNames names = JsonNames::kAsDeclared);
// It passes over the fields that a later release has added.
bool ParseJson(const std::string& json, google::protobuf::Message& message);

// Field by field; the order within a map does not count.
bool Equal(const google::protobuf::Message& a,
           const google::protobuf::Message& b);

// An empty slot if the root has no such name.
const v1::Slot& SlotOf(const v1::AgentState& state, absl::string_view name);
v1::Slot& MutableSlot(v1::AgentState& state, const std::string& name);

// By name.
std::vector<v1::Install> CurrentInstalls(const v1::AgentState& state);

Variables EnvironmentOf(const v1::Install& install);

// Whether programs get the same from both, so that one's proof is the other's.
bool SameSetting(const v1::Install& a, const v1::Install& b);

// Whether its name's current install has the same setting.
bool InService(const v1::AgentState& state, const v1::Install& install);

// Whether it has code for a device with this true processor.
bool Covers(const v1::Install& install, const std::string& processor);

// An earlier release's checks gave it, and they say too little.
bool Outdated(const v1::ValidationResult& result);

// It passed this release's checks on every device that it covers.
bool Proven(const v1::Install& install);

// The swap that takes the library out of the program's folder.
v1::PendingSwap RestoringSwap(const v1::PlacedLibrary& placed);

// Takes the slot's install out of service, and keeps it as the previous one.
void Retire(v1::Slot& slot);

// Lists the switches from `before` in the state, which keeps the latest few for
// its next report.
void NoteSwitches(const v1::AgentState& before, absl::Time now,
                  v1::AgentState& state);

// Dates the trees that have left service since `before`.
void NoteLeaves(const v1::AgentState& before, absl::Time now,
                v1::AgentState& state);

// The folders of those that left after `time`, the earliest first.
std::vector<std::string> TreesThatLeftAfter(const v1::AgentState& state,
                                            absl::Time time);

// One on a processor that the install serves. Null if there is none.
const v1::KeptBlock* FindBlock(
    const google::protobuf::RepeatedPtrField<v1::KeptBlock>& blocks,
    const v1::Install& install);

// What became of `name` between two states: kept, switched, held or removed.
v1::NameChange ChangeOf(const v1::AgentState& before,
                        const v1::AgentState& after, const std::string& name);

// Going back, and holding a root there. Each gives kNotFound for a name that
// the root does not have.

// Returns `names`, or if empty those of the last switch, to their previous
// installs and holds them. Where that changes the environment, the names that
// share it go back too. A held name stays, and no blocked build returns.
// kFailedPrecondition says why not.
absl::StatusOr<v1::AgentState> RolledBack(const v1::AgentState& state,
                                          absl::Span<const std::string> names);

// Takes `names`, or if empty all, out of service and holds them so.
absl::StatusOr<v1::AgentState> Withdrawn(const v1::AgentState& state,
                                         absl::Span<const std::string> names);

// Ends the hold on `names`, or if empty on all.
absl::StatusOr<v1::AgentState> Released(const v1::AgentState& state,
                                        absl::Span<const std::string> names);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_STATE_H_
