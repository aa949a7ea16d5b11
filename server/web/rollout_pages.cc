// Rollouts, and the notice of a halt.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/message.h"
#include "base/status.h"
#include "base/text.h"
#include "policy/phrases.h"
#include "policy/rollout_words.h"
#include "server/fleet/fleet_handlers.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

using Progress = v1::ProcessorRollout;

constexpr int kRolloutsPerPage = 20;
constexpr int kNamesShown = 4;

Section ShowSubject(const v1::Rollout& rollout, Section section) {
  return section.Set("NAME", rollout.name())
      .Set("VERSION", rollout.version())
      .Set("ID", rollout.artifact_id())
      .Set("CHANNEL", rollout.channel());
}

void ShowTurns(const std::string& what,
               const google::protobuf::RepeatedPtrField<Progress::Turn>& turns,
               Section line) {
  if (turns.empty()) return;
  const int shown = std::min(turns.size(), kNamesShown);
  const Section list =
      line.Add("TURNS").Set("WHAT", what).SetIf("MORE", turns.size() - shown);
  for (int i = 0; i < shown; ++i) list.Add("HOST").Set("HOST", turns[i].host());
}

void ShowProcessor(const Progress& progress, Section line) {
  line.Set("PROCESSOR", progress.processor())
      .Set("STAGE", BadgeOf(progress.stage()))
      .Set("UPDATED", progress.updated_hosts())
      .Set("HOSTS", progress.updated_hosts() + progress.waiting_hosts())
      .Show("IF_WAITING", progress.waiting_hosts() > 0)
      .SetIf("STOP", Sentence(progress.block_reason().empty()
                                  ? progress.halt_reason()
                                  : progress.block_reason()));
  using Tally = std::pair<absl::string_view, int64_t>;
  for (const auto& [word, hosts] :
       {Tally("waiting", progress.waiting_hosts()),
        Tally("trying", progress.trying_size()),
        Tally("soaking", progress.soaking_hosts()),
        Tally("passed", progress.passed()),
        Tally("unproven", progress.unproven_hosts()),
        Tally("failed", progress.failed()),
        Tally("silent", progress.silent_size())}) {
    if (hosts == 0) continue;
    line.Add("TALLY")
        .Set("WORD", word)
        .Set("NUMBER", hosts)
        .Show("BAD", word == "failed" || word == "silent");
  }
  if (progress.stage() == Progress::ABORTED) return;
  ShowTurns("Trying", progress.trying(), line);
  if (!progress.soaking().empty()) {
    ShowTurns(
        "Soaking until " + FormatTimestamp(progress.soaking(0).expire_time()),
        progress.soaking(), line);
  }
  ShowTurns("Silent", progress.silent(), line);
}

}  // namespace

void ShowHalts(const v1::Rollout& rollout, Section section) {
  for (const Progress& progress : rollout.processors()) {
    if (progress.stage() != Progress::HALTED) continue;
    const int64_t waiting = progress.waiting_hosts();
    const Section notice =
        ShowSubject(rollout, section.AddPart("HALT", "halt"))
            .Set("PROCESSOR", progress.processor())
            .Set("REASON", Sentence(progress.halt_reason()))
            .SetIf("HOST", progress.halt_host())
            .Set("WAITING",
                 Count(waiting, "host") + (waiting == 1 ? " waits" : " wait"))
            .SetLines("EVIDENCE", progress.halt_evidence())
            .Show("IF_EVIDENCE", !progress.halt_evidence().empty());
    for (const auto& way : policy::WaysOn(rollout, progress.processor())) {
      notice.Add("WAY").Set("PURPOSE", way.purpose).Set("COMMAND", way.command);
    }
  }
}

absl::StatusOr<Response> RolloutsPage(const Visit& visit) {
  v1::ListRolloutsRequest request;
  request.set_page_size(kRolloutsPerPage);
  request.set_page_token(visit.request.Field("page"));
  ASSIGN_OR_RETURN(const auto list, ListRollouts(visit.call, request));
  const auto ago = [&](const google::protobuf::Timestamp& time) {
    return policy::Ago(visit.call.backend.Now() - ToTime(time));
  };

  const Page page("rollouts", "Rollouts", *visit.call.caller);
  page.body()
      .SetIf("NEXT", list.next_page_token())
      .Show("NONE", list.rollouts().empty());
  for (const v1::Rollout& rollout : list.rollouts()) {
    ShowHalts(rollout, page.body());
    const std::string halted = policy::HaltedOn(rollout);
    const bool says_halted =
        !halted.empty() && rollout.state() == v1::Rollout::RUNNING;
    const Section card =
        ShowSubject(rollout, page.body().Add("ROLLOUT"))
            .Set("STATE", says_halted ? Badge{"bad", "✕", halted}
                                      : BadgeOf(rollout.state()))
            .Set("AGE", ago(rollout.create_time()))
            .SetIf("END", rollout.has_end_time() ? ago(rollout.end_time()) : "")
            .Show("OPEN", &rollout == &list.rollouts(0) ||
                              rollout.state() == v1::Rollout::BLOCKED ||
                              (!rollout.has_end_time() &&
                               rollout.state() != v1::Rollout::ABORTED));
    for (const Progress& progress : rollout.processors()) {
      ShowProcessor(progress, card.Add("ROW"));
    }
  }
  return page.Render();
}

}  // namespace gfxdepot::server::web
