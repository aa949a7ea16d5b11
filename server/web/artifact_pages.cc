// Artifacts: the list, one, and two side by side.

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "base/message.h"
#include "base/status.h"
#include "base/text.h"
#include "policy/phrases.h"
#include "policy/rollout_words.h"
#include "server/fleet/fleet_handlers.h"
#include "server/publish/publish_handlers.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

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

// Repeats {{#HALTED}} for each of its rollouts that is.
void ShowHalted(const std::string& id, absl::Span<const v1::Rollout> rollouts,
                Section section) {
  for (const v1::Rollout& rollout : rollouts) {
    const std::string halted = policy::HaltedOn(rollout);
    if (rollout.artifact_id() != id || halted.empty()) continue;
    section.Add("HALTED").Set("BADGE", Badge{"bad", "✕", halted});
  }
}

// The other builds of its name, the latest upload first.
Options Rivals(const policy::Listing& listing, const v1::ArtifactSummary& own) {
  std::map<int64_t, const v1::ArtifactSummary*, std::greater<>> others;
  for (const auto& [id, artifact] : listing.artifacts) {
    if (id == own.id() || artifact.summary->name() != own.name()) continue;
    others[artifact.sequence] = artifact.summary.get();
  }
  Options options;
  for (const auto& [sequence, other] : others) {
    options.emplace_back(other->id(), policy::BuildLabel(*other));
  }
  return options;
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
  ASSIGN_OR_RETURN(const auto rollouts, AllRollouts(visit.call, ""));
  for (const v1::Artifact& artifact : list.artifacts()) {
    const Section row = page.body().Add("ARTIFACT");
    ShowArtifact(artifact, visit.call.backend.Now(), row);
    ShowHalted(artifact.summary().id(), rollouts, row);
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
  const Options rivals = Rivals(visit.call.listing(), summary);
  body.Show("IF_RIVALS", !rivals.empty()).SetOptions("RIVALS", rivals, "");
  ASSIGN_OR_RETURN(const auto rollouts, AllRollouts(visit.call, ""));
  for (const v1::Rollout& rollout : rollouts) {
    if (rollout.artifact_id() == summary.id()) ShowHalts(rollout, body);
  }
  for (const v1::Problem& problem : summary.problems()) {
    body.Add("PROBLEM")
        .Set("SEVERITY", BadgeOf(problem.severity()))
        .SetProse("MESSAGE", problem.message())
        .SetIf("PATH", problem.path());
  }
  return page.Render();
}

absl::StatusOr<Response> ComparePage(const Visit& visit) {
  v1::DiffArtifactsRequest request;
  request.set_old_artifact(visit.request.Field("from"));
  request.set_new_artifact(visit.request.Field("to"));
  ASSIGN_OR_RETURN(const auto diff, DiffArtifacts(visit.call, request));

  const Page page("compare", "Two builds", *visit.call.caller);
  const Section body = page.body();
  for (const bool is_new : {false, true}) {
    v1::GetArtifactRequest one;
    one.set_artifact(is_new ? request.new_artifact() : request.old_artifact());
    ASSIGN_OR_RETURN(const auto artifact, GetArtifact(visit.call, one));
    const Section side = body.Add("SIDE");
    ShowArtifact(artifact, visit.call.backend.Now(), side);
    const auto& own = is_new ? diff.gained_targets() : diff.lost_targets();
    for (const v1::TargetCode& code : artifact.summary().targets()) {
      side.Add("TARGET")
          .Set("TARGET", code.id())
          .Show("ALONE", std::ranges::count(own, code.id()) > 0);
    }
    side.AddEach("NEED", is_new ? diff.gained_needs() : diff.lost_needs());
    for (const v1::ArtifactDiff::LibraryDiff& library : diff.libraries()) {
      const auto& only =
          is_new ? library.gained_targets() : library.lost_targets();
      if (only.empty()) continue;
      side.Add("LIBRARY").Set("LIBRARY", library.name()).AddEach("ONLY", only);
    }
  }
  return page.Render();
}

void ShowBuild(const Call& call, const std::string& id,
               const std::string& label, Section section) {
  section.AddPart("BUILD", "build")
      .Set("ID", id)
      .Set("LABEL", label)
      .Show(call.listing().artifacts.contains(id) ? "LISTED" : "GONE");
}

}  // namespace gfxdepot::server::web
