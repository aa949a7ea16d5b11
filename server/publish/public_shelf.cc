#include "server/publish/public_shelf.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "db/hosts.h"
#include "policy/channel/public_view.h"
#include "policy/resolve.h"
#include "server/access/access.h"

namespace gfxdepot::server {
namespace {

// Blocks and halts may between them have closed every GPU that it fits.
bool ServesSomeGpu(const policy::Contender& build, const gpu::Tables& tables) {
  if (build.exclusions.empty()) return true;
  if (build.Excluded() != nullptr) return false;
  const auto serves = [&](const gpu::Processor& processor) {
    if (processor.generic()) return false;
    v1::Profile profile;
    profile.add_devices()->set_target(processor.name());
    const auto resolution = policy::Resolve(profile, {build}, {}, tables);
    return resolution.ok() &&
           std::ranges::any_of(resolution->choices(), policy::Served);
  };
  for (const v1::TargetCode& code : build.artifact->targets()) {
    const auto own = gpu::Target::Parse(code.id());
    if (own.ok() && serves(own->processor())) return true;
  }
  return std::ranges::any_of(tables.processors(), [&](const auto& known) {
    return serves(known.first);
  });
}

// With an `only_id`, no other build is looked at.
absl::StatusOr<policy::Shortlist> PublicBuilds(const Call& call,
                                               const std::string& channel,
                                               const std::string& only_id) {
  ASSIGN_OR_RETURN(policy::Stock stock, PublicStock(call, channel));
  const auto tables = policy::TablesFor(stock.rules);
  policy::Shortlist builds = std::move(stock.builds);
  std::erase_if(builds, [&](const policy::Contender& build) {
    return (!only_id.empty() && build.artifact->id() != only_id) ||
           !ServesSomeGpu(build, *tables);
  });
  return builds;
}

}  // namespace

absl::StatusOr<policy::Stock> PublicStock(const Call& call,
                                          const std::string& channel) {
  std::vector<v1::Cohort> cohorts;
  if (const auto listed = call.listing().channels.find(channel);
      listed != call.listing().channels.end() &&
      !listed->second.rollouts.empty()) {
    ASSIGN_OR_RETURN(cohorts,
                     call.backend.catalog().Read(db::LoadCohorts, channel));
  }
  return policy::PublicStock(call.listing(), channel, cohorts);
}

absl::StatusOr<v1::Offer> PublicOffer(const Call& call,
                                      const std::string& channel) {
  const auto listed = call.listing().channels.find(channel);
  if (listed == call.listing().channels.end() ||
      !listed->second.settings.public_downloads()) {
    return NeedsToken();
  }
  ASSIGN_OR_RETURN(const auto builds, PublicBuilds(call, channel, ""));
  return policy::OfferOf(builds, call.listing().rules);
}

absl::Status CheckIsPublic(const Call& call, const std::string& artifact_id) {
  for (const auto& [name, channel] : call.listing().channels) {
    if (!channel.settings.public_downloads() ||
        !channel.publications.contains(artifact_id)) {
      continue;
    }
    ASSIGN_OR_RETURN(const auto builds, PublicBuilds(call, name, artifact_id));
    if (!builds.empty()) return absl::OkStatus();
  }
  return NeedsToken();
}

size_t BytesOf(const PieceList& list) {
  return list.sorted.size() * sizeof(Digest);
}

absl::Status PublicPieces::Check(const Call& call,
                                 const std::string& artifact_id,
                                 absl::Span<const Digest> digests) {
  RETURN_IF_ERROR(CheckIsPublic(call, artifact_id));
  ASSIGN_OR_RETURN(const auto list, ListOf(call.backend.blobs(), artifact_id));
  const auto is_listed = [&](const Digest& digest) {
    return std::ranges::binary_search(list->sorted, digest);
  };
  return std::ranges::all_of(digests, is_listed) ? absl::OkStatus()
                                                 : NeedsToken();
}

absl::StatusOr<std::shared_ptr<const PieceList>> PublicPieces::ListOf(
    const Blobs& blobs, const std::string& artifact_id) {
  if (auto known = lists_.Find(artifact_id)) return known;
  const absl::MutexLock lock(&loading_);
  if (auto loaded_meanwhile = lists_.Find(artifact_id)) return loaded_meanwhile;
  ASSIGN_OR_RETURN(const auto manifest, blobs.LoadManifest(artifact_id));
  PieceList list = {DigestsOf(manifest)};
  std::ranges::sort(list.sorted);
  return lists_.Keep(artifact_id, std::move(list));
}

}  // namespace gfxdepot::server
