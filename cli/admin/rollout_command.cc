// rollout list, pause, resume and abort.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"
#include "policy/rollout_words.h"
#include "proto/channels.pb.h"

namespace gfxdepot::cli {
namespace {

using Steer = v1::SteerRolloutRequest;

using Progress = v1::ProcessorRollout;

// "a, b", or "7 hosts".
std::string Who(
    const google::protobuf::RepeatedPtrField<Progress::Turn>& turns) {
  constexpr int kMostNames = 3;
  if (turns.size() > kMostNames) return Count(turns.size(), "host");
  return absl::StrJoin(turns, ", ", [](std::string* text, const auto& turn) {
    text->append(turn.host());
  });
}

std::string NoteOn(const Progress& progress) {
  if (!progress.block_reason().empty()) return progress.block_reason();
  if (!progress.halt_reason().empty()) return progress.halt_reason();
  if (progress.stage() == Progress::ABORTED) return "";
  std::vector<std::string> parts;
  if (!progress.trying().empty()) {
    parts.push_back("trying: " + Who(progress.trying()));
  }
  if (!progress.soaking().empty()) {
    parts.push_back(
        absl::StrCat("soaking: ", Who(progress.soaking()), ", until ",
                     FormatTimestamp(progress.soaking(0).expire_time())));
  }
  if (!progress.silent().empty()) {
    parts.push_back("silent: " + Who(progress.silent()));
  }
  if (progress.unproven_hosts() > 0) {
    parts.push_back(
        absl::StrCat(progress.unproven_hosts(), " without validation"));
  }
  return absl::StrJoin(parts, "; ");
}

void PrintHalt(const v1::Rollout& rollout, const Progress& progress,
               const Output& output) {
  if (!progress.halt_evidence().empty()) {
    output.Line(absl::StrCat("  ", progress.halt_host(), ": ",
                             progress.halt_evidence()));
  }
  Table ways;
  for (const auto& way : policy::WaysOn(rollout, progress.processor())) {
    ways.push_back({"  " + way.purpose + ":", way.command});
  }
  output.Print(ways);
}

void Print(const v1::Rollout& rollout, const Output& output) {
  const std::string halted = policy::HaltedOn(rollout);
  output.Line(absl::StrCat(
      BuildLabel(rollout.name(), rollout.version(), rollout.artifact_id()),
      " in ", rollout.channel(), ": ", InWords(rollout.state()),
      halted.empty() ? "" : ", ", halted, ", started ",
      FromNow(rollout.create_time())));
  Table table = {
      {"  ARCH", "STAGE", "UPDATED", "WAITING", "PASSED", "FAILED", "NOTE"}};
  for (const Progress& progress : rollout.processors()) {
    table.push_back({"  " + progress.processor(), InWords(progress.stage()),
                     absl::StrCat(progress.updated_hosts()),
                     absl::StrCat(progress.waiting_hosts()),
                     absl::StrCat(progress.passed()),
                     absl::StrCat(progress.failed()), NoteOn(progress)});
  }
  if (!rollout.processors().empty()) output.Print(table);
  for (const Progress& progress : rollout.processors()) {
    if (progress.stage() != Progress::HALTED) continue;
    output.Line();
    PrintHalt(rollout, progress, output);
  }
}

absl::StatusOr<ExitCode> ListRollouts(Flags& flags, Output& output) {
  v1::ListRolloutsRequest request;
  int64_t limit = 0;
  flags.Add("--channel", request.mutable_channel(),
            "Only those in this channel", "NAME");
  AddLimit(flags, &limit);
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto list,
                   server->List<v1::ListRolloutsResponse>(request, limit));
  output.Answer(list);
  if (list.rollouts().empty()) {
    output.Line(
        "There is no rollout. One starts when a new build would replace a "
        "working one.");
  }
  for (const v1::Rollout& rollout : list.rollouts()) {
    if (&rollout != &list.rollouts(0)) output.Line();
    Print(rollout, output);
  }
  return ExitCode::kDone;
}

template <Steer::Action kAction>
absl::StatusOr<ExitCode> SteerRollout(Flags& flags, Output& output) {
  Steer request;
  request.set_channel("stable");
  AddArtifactArgument(flags, request.mutable_artifact());
  flags.Add("--channel", request.mutable_channel(),
            "The channel of the rollout", "NAME");
  ChangeFlags change(flags);
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  request.set_action(kAction);
  const char* done = kAction == Steer::PAUSE    ? "Paused"
                     : kAction == Steer::RESUME ? "Resumed"
                                                : "Aborted";
  return change.Send(*server, request,
                     absl::StrCat(done, " the rollout of ", request.artifact(),
                                  " in ", request.channel(), "."),
                     output);
}

const Registration kCommands = {
    {"rollout list", "Show how far each rollout has come on each arch",
     ListRollouts},
    {"rollout pause", "Let no further host start on the artifact",
     SteerRollout<Steer::PAUSE>},
    {"rollout resume", "End a pause, or give halted archs a new canary",
     SteerRollout<Steer::RESUME>},
    {"rollout abort", "Withdraw the artifact, so that its hosts go back",
     SteerRollout<Steer::ABORT>}};

}  // namespace
}  // namespace gfxdepot::cli
