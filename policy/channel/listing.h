// All that the catalog holds about artifacts and channels, as one value, and
// what follows from it: offers, and what may be let go.

#ifndef GFXDEPOT_POLICY_CHANNEL_LISTING_H_
#define GFXDEPOT_POLICY_CHANNEL_LISTING_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "policy/stock.h"
#include "proto/catalog.pb.h"
#include "proto/fleet.pb.h"

namespace gfxdepot::policy {

struct ListedArtifact {
  std::shared_ptr<const v1::ArtifactSummary> summary;
  // Without its summary and its channels.
  v1::Artifact record;
  int64_t sequence = 0;
};

struct Placement {
  int64_t sequence = 0;
  absl::Time time;
};

// The maps are keyed by artifact id.
struct ListedChannel {
  v1::Channel settings;
  std::map<std::string, Placement> publications;
  std::map<std::string, v1::Rollout> rollouts;
};

struct Listing {
  std::map<std::string, ListedArtifact> artifacts;
  std::map<std::string, v1::DeletedArtifact> deleted;
  std::map<std::string, ListedChannel> channels;
  std::vector<v1::Pin> pins;
  v1::GpuRules rules;
  // No change writes it.
  std::string catalog_id;
};

// The id of the one artifact that `reference` names: an id, a prefix of one,
// NAME=VERSION or NAME. The error lists the matches if there are several.
absl::StatusOr<std::string> FindArtifact(const Listing& listing,
                                         const std::string& reference);

// The record with its summary and its channels.
v1::Artifact DescribeArtifact(const Listing& listing, const std::string& id);

// Lists a new artifact, with any blocks that it had before it was deleted.
ListedArtifact& AddArtifact(Listing& listing,
                            std::shared_ptr<const v1::ArtifactSummary> summary);

// Takes the artifact out of the catalog and of every channel. Its blocks stay.
void RemoveArtifact(Listing& listing, const std::string& id);

// Records that the artifact is blocked on the processor, or no longer is. The
// ruling is later than the last one, and than any that `cohorts` keep to.
// kNotFound for an unblock that has been made and that no host waits for.
absl::Status Rule(const v1::Block& block, bool blocked, absl::Time now,
                  absl::Span<const v1::Cohort> cohorts,
                  ListedArtifact& artifact);

// What a channel has, with its blocks as exclusions and its rollouts as
// passages. policy/forecast.h narrows it for a host.
Stock ChannelStock(const Listing& listing, const std::string& channel);

// The same for no host in particular: a halt counts as a block.
Stock StockForAnyone(const Listing& listing, const std::string& channel);

struct Retirement {
  std::string channel;
  std::string artifact_id;
  // No channel is left for it and no live host has it.
  bool deleted = false;
};

// What the channels' retention rules let go. Whatever their rules, channels
// keep what is pinned, and what a live host has or would choose.
std::vector<Retirement> PlanRetention(const Listing& listing,
                                      absl::Span<const v1::Cohort> cohorts,
                                      absl::Time now);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_CHANNEL_LISTING_H_
