// Artifacts, and their rollouts.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/message.h"
#include "base/status.h"
#include "base/text.h"
#include "policy/phrases.h"
#include "server/fleet/fleet_handlers.h"
#include "server/publish/publish_handlers.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

constexpr int kRolloutsPerPage = 20;

void ShowArtifact(const v1::Artifact& artifact, absl::Time now,
                  Section section) {
  const v1::ArtifactSummary& summary = artifact.summary();
  section.Set("NAME", summary.name())
      .Set("VERSION", summary.version())
      .Set("ID", summary.id())
      .Set("SHORT_ID", ShortId(summary.id()))
      .Set("PLATFORM", PlatformOf(summary))
      .Set("SIZE", FormatBytes(summary.size()))
      .Set("TARGETS", Count(summary.targets_size(), "target"))
      .Set("AGE", policy::Ago(now - ToTime(artifact.create_time())))
      .Set("TIME", FormatTimestamp(artifact.create_time()))
      .Set("UPLOADER", artifact.uploader())
      .Show("SIGNED", !artifact.signatures().empty())
      .AddEach("CHANNEL", artifact.channels());
  for (const v1::Block& block : artifact.blocks()) {
    section.Add("BLOCK")
        .Set("PROCESSOR", block.processor())
        .Set("REASON", block.reason());
  }
  if (!summary.problems().empty()) {
    section.Set("WARNING",
                Badge{"warn", "!", Count(summary.problems_size(), "problem")});
  }
}

void ShowTargets(const v1::ArtifactSummary& summary, Section body) {
  uint64_t largest = 1;
  for (const auto& code : summary.targets()) {
    largest = std::max(largest, code.size());
  }
  for (const v1::TargetCode& code : summary.targets()) {
    const Section line = body.Add("TARGET")
                             .Set("TARGET", code.id())
                             .Set("BYTES", code.size())
                             .Set("LARGEST", largest)
                             .Set("SIZE", FormatBytes(code.size()))
                             .SetIf("OBJECT", code.code_object_version())
                             .SetIf("BUNDLE", code.compressed_bundle_version())
                             .SetIf("OVERSIZED", code.oversized_kernel_count());
    for (const v1::Library& library : summary.libraries()) {
      if (std::ranges::count(library.targets(), code.id(),
                             &v1::TargetCode::id) > 0) {
        line.Add("LIBRARY").Set("LIBRARY", library.name());
      }
    }
  }
}

void ShowProcessor(const v1::ProcessorRollout& progress, Section line) {
  line.Set("PROCESSOR", progress.processor())
      .Set("STAGE", BadgeOf(progress.stage()))
      .Set("UPDATED", progress.updated_hosts())
      .Set("HOSTS", progress.updated_hosts() + progress.waiting_hosts())
      .Show("IF_WAITING", progress.waiting_hosts() > 0)
      .SetIf("FAILED", progress.failed())
      .SetIf("HALT", Sentence(progress.halt_reason()));
  for (const auto& turn : progress.trying()) {
    line.Add("TRYING").Set("HOST", turn.host());
  }
  for (const auto& turn : progress.silent()) {
    line.Add("SILENT").Set("HOST", turn.host());
  }
}

}  // namespace

absl::StatusOr<Response> ArtifactsPage(const Visit& visit) {
  v1::ListArtifactsRequest request;
  request.set_page_token(visit.request.Field("page"));
  request.set_name(visit.request.Field("name"));
  request.set_channel(visit.request.Field("channel"));
  ASSIGN_OR_RETURN(const auto list, ListArtifacts(visit.call, request));
  Options channels = {{"", "All"}};
  for (const auto& [name, channel] : visit.call.listing().channels) {
    channels.emplace_back(name, name);
  }

  const Page page("artifacts", "Artifacts", *visit.call.caller);
  page.body()
      .Set("ASKED_NAME", request.name())
      .Set("ASKED_CHANNEL", request.channel())
      .SetOptions("CHANNELS", channels, request.channel())
      .SetIf("NEXT", list.next_page_token())
      .Show("NONE", list.artifacts().empty());
  for (const v1::Artifact& artifact : list.artifacts()) {
    ShowArtifact(artifact, visit.call.backend.Now(),
                 page.body().Add("ARTIFACT"));
  }
  return page.Render();
}

absl::StatusOr<Response> ArtifactPage(const Visit& visit) {
  v1::GetArtifactRequest request;
  request.set_artifact(visit.request.Field("id"));
  ASSIGN_OR_RETURN(const auto artifact, GetArtifact(visit.call, request));
  const v1::ArtifactSummary& summary = artifact.summary();

  const Page page("artifact",
                  absl::StrCat(summary.name(), " ", summary.version()),
                  *visit.call.caller);
  const Section body = page.body();
  ShowArtifact(artifact, visit.call.backend.Now(), body);
  body.Set("FILES", Count(summary.file_count(), "file"))
      .SetIf("GLIBC", summary.needs().glibc())
      .SetIf("LIBSTDCXX", summary.needs().libstdcxx())
      .AddEach("NEED", summary.needs().libraries());
  ShowTargets(summary, body);
  for (const v1::Problem& problem : summary.problems()) {
    body.Add("PROBLEM")
        .Set("SEVERITY", BadgeOf(problem.severity()))
        .Set("MESSAGE", problem.message())
        .SetIf("PATH", problem.path());
  }
  return page.Render();
}

absl::StatusOr<Response> RolloutsPage(const Visit& visit) {
  v1::ListRolloutsRequest request;
  request.set_page_size(kRolloutsPerPage);
  request.set_page_token(visit.request.Field("page"));
  ASSIGN_OR_RETURN(const auto list, ListRollouts(visit.call, request));

  const Page page("rollouts", "Rollouts", *visit.call.caller);
  page.body()
      .SetIf("NEXT", list.next_page_token())
      .Show("NONE", list.rollouts().empty());
  for (const v1::Rollout& rollout : list.rollouts()) {
    const Section card =
        page.body()
            .Add("ROLLOUT")
            .Set("NAME", rollout.name())
            .Set("VERSION", rollout.version())
            .Set("ID", rollout.artifact_id())
            .Set("CHANNEL", rollout.channel())
            .Set("STATE", BadgeOf(rollout.state()))
            .Set("AGE", policy::Ago(visit.call.backend.Now() -
                                    ToTime(rollout.create_time())))
            .Show("OPEN", rollout.state() == v1::Rollout::RUNNING ||
                              rollout.state() == v1::Rollout::PAUSED);
    for (const v1::ProcessorRollout& progress : rollout.processors()) {
      ShowProcessor(progress, card.Add("ROW"));
    }
  }
  return page.Render();
}

}  // namespace gfxdepot::server::web
