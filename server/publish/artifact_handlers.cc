#include <algorithm>
#include <functional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "policy/fleet.h"
#include "server/backend/change.h"
#include "server/backend/request.h"
#include "server/publish/publish_handlers.h"

namespace gfxdepot::server {
namespace {

bool Matches(const policy::Listing& listing, const v1::ArtifactSummary& summary,
             const v1::ListArtifactsRequest& request) {
  if (!request.name().empty() &&
      !absl::EqualsIgnoreCase(request.name(), summary.name())) {
    return false;
  }
  if (request.channel().empty()) return true;
  const auto channel = listing.channels.find(request.channel());
  return channel != listing.channels.end() &&
         channel->second.publications.contains(summary.id());
}

}  // namespace

absl::StatusOr<v1::Artifact> GetArtifact(
    const Call& call, const v1::GetArtifactRequest& request) {
  ASSIGN_OR_RETURN(const std::string id,
                   policy::FindArtifact(call.listing(), request.artifact()));
  return policy::DescribeArtifact(call.listing(), id);
}

absl::StatusOr<v1::ListArtifactsResponse> ListArtifacts(
    const Call& call, const v1::ListArtifactsRequest& request) {
  ASSIGN_OR_RETURN(const ListPage page, ListPage::Of(request));
  std::vector<const policy::ListedArtifact*> found;
  for (const auto& [id, artifact] : call.listing().artifacts) {
    if (artifact.sequence < page.before() &&
        Matches(call.listing(), *artifact.summary, request)) {
      found.push_back(&artifact);
    }
  }
  std::ranges::sort(found, std::greater(), &policy::ListedArtifact::sequence);
  v1::ListArtifactsResponse response;
  response.set_next_page_token(page.Trim(found, [](const auto* artifact) {
    return absl::StrCat(artifact->sequence);
  }));
  for (const policy::ListedArtifact* artifact : found) {
    *response.add_artifacts() =
        policy::DescribeArtifact(call.listing(), artifact->summary->id());
  }
  return response;
}

absl::StatusOr<v1::ArtifactDiff> DiffArtifacts(
    const Call& call, const v1::DiffArtifactsRequest& request) {
  const policy::Listing& listing = call.listing();
  ASSIGN_OR_RETURN(const std::string from,
                   policy::FindArtifact(listing, request.old_artifact()));
  ASSIGN_OR_RETURN(const std::string to,
                   policy::FindArtifact(listing, request.new_artifact()));
  return policy::Diff(*listing.artifacts.at(from).summary,
                      *listing.artifacts.at(to).summary);
}

absl::StatusOr<v1::ChangeResponse> DeleteArtifact(
    const Call& call, const v1::DeleteArtifactRequest& request) {
  return ApplyChange(call, request.options(), [&](Edit& edit) -> absl::Status {
    ASSIGN_OR_RETURN(const std::string id,
                     policy::FindArtifact(edit.listing, request.artifact()));
    edit.Describe("delete", id, "");
    policy::RemoveArtifact(edit.listing, id);
    return absl::OkStatus();
  });
}

}  // namespace gfxdepot::server
