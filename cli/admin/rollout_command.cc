// rollout list, pause, resume and abort.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"
#include "proto/channels.pb.h"

namespace gfxdepot::cli {
namespace {

using Steer = v1::SteerRolloutRequest;

std::string NoteOn(const v1::ProcessorRollout& processor) {
  constexpr int kMostNames = 3;
  if (!processor.halt_reason().empty()) return processor.halt_reason();
  if (processor.trying().empty()) return "";
  if (processor.trying_size() > kMostNames) {
    return absl::StrCat(processor.trying_size(), " hosts are trying it");
  }
  return "trying: " + absl::StrJoin(processor.trying(), ", ",
                                    [](std::string* text, const auto& turn) {
                                      text->append(turn.host());
                                    });
}

void Print(const v1::Rollout& rollout, const Output& output) {
  output.Line(absl::StrCat(
      BuildLabel(rollout.name(), rollout.version(), rollout.artifact_id()),
      " in ", rollout.channel(), ": ", InWords(rollout.state()), ", started ",
      FromNow(rollout.create_time())));
  Table table = {
      {"  ARCH", "STAGE", "UPDATED", "WAITING", "PASSED", "FAILED", "NOTE"}};
  for (const v1::ProcessorRollout& processor : rollout.processors()) {
    table.push_back({"  " + processor.processor(), InWords(processor.stage()),
                     absl::StrCat(processor.updated_hosts()),
                     absl::StrCat(processor.waiting_hosts()),
                     absl::StrCat(processor.passed()),
                     absl::StrCat(processor.failed()), NoteOn(processor)});
  }
  if (!rollout.processors().empty()) output.Print(table);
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
    {"rollout pause", "Let no further host replace a working version",
     SteerRollout<Steer::PAUSE>},
    {"rollout resume", "End a pause, or give halted archs a new canary",
     SteerRollout<Steer::RESUME>},
    {"rollout abort", "Withdraw the artifact, so that its hosts go back",
     SteerRollout<Steer::ABORT>}};

}  // namespace
}  // namespace gfxdepot::cli
