#include "policy/channel/listing.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/digest.h"
#include "base/status.h"
#include "policy/channel/rollout.h"
#include "policy/phrases.h"

namespace gfxdepot::policy {
namespace {

constexpr size_t kShortestPrefix = 6;
constexpr size_t kMatchesShown = 10;

bool Names(const std::string& reference, const v1::ArtifactSummary& artifact) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(reference, absl::MaxSplits('=', 1));
  return absl::EqualsIgnoreCase(reference, artifact.name()) ||
         (absl::EqualsIgnoreCase(parts.first, artifact.name()) &&
          parts.second == artifact.version()) ||
         (reference.size() >= kShortestPrefix &&
          absl::StartsWithIgnoreCase(artifact.id(), reference));
}

// Release 0.1.0 recorded a block with no ruling.
template <typename Record>
void AddBlocks(const Record& record, Contender& build, Rulings& rulings) {
  rulings.MergeFrom(record.rulings());
  for (const v1::Block& block : record.blocks()) {
    build.exclusions.push_back({block.reason(), block.processor()});
    v1::Ruling ruling;
    ruling.set_artifact_id(build.artifact->id());
    ruling.set_processor(block.processor());
    ruling.set_blocked(true);
    if (!FindRuling(record.rulings(), ruling)) *rulings.Add() = ruling;
  }
}

template <typename Record>
void AddBygone(std::shared_ptr<const v1::ArtifactSummary> summary,
               const Record& record, Stock& stock) {
  Contender& build = stock.bygone.emplace_back(
      Contender{std::move(summary), 0, {{"it is not in the channel"}}});
  AddBlocks(record, build, stock.rulings);
}

void AddBygones(const Listing& listing, const ListedChannel& channel,
                Stock& stock) {
  for (const auto& [id, artifact] : listing.artifacts) {
    if (!artifact.record.blocks().empty() &&
        !channel.publications.contains(id)) {
      AddBygone(artifact.summary, artifact.record, stock);
    }
  }
  for (const auto& [id, deleted] : listing.deleted) {
    if (deleted.blocks().empty()) continue;
    auto summary = std::make_shared<v1::ArtifactSummary>();
    summary->set_id(id);
    summary->set_name(deleted.name());
    summary->set_version(deleted.version());
    AddBygone(std::move(summary), deleted, stock);
  }
}

// The time of the latest such block that the catalog has lost.
std::optional<int64_t> LatestLost(const v1::Ruling& like,
                                  absl::Span<const v1::Cohort> cohorts) {
  // No host's claim may leave later rulings without a time.
  constexpr int64_t kFarFuture = std::numeric_limits<int64_t>::max() / 2;
  std::optional<int64_t> latest;
  for (const v1::Cohort& cohort : cohorts) {
    for (const v1::KeptBlock& block : cohort.traits().lost_blocks()) {
      const v1::Ruling& lost = block.ruling();
      if (lost.artifact_id() == like.artifact_id() &&
          lost.processor() == like.processor()) {
        latest = std::max(latest.value_or(0),
                          std::min(lost.time_micros(), kFarFuture));
      }
    }
  }
  return latest;
}

}  // namespace

absl::StatusOr<std::string> FindArtifact(const Listing& listing,
                                         const std::string& reference) {
  std::vector<const v1::ArtifactSummary*> matches;
  for (const auto& [id, artifact] : listing.artifacts) {
    if (Names(reference, *artifact.summary)) {
      matches.push_back(artifact.summary.get());
    }
  }
  if (matches.size() == 1) return matches[0]->id();
  if (matches.empty()) {
    const std::string what =
        Digest::FromHex(reference).ok()
            ? absl::StrCat("the artifact ", ShortId(reference),
                           " has been deleted, or was never uploaded here")
            : absl::StrCat("no artifact is called \"", reference, "\"");
    return WithReason(absl::NotFoundError(what + "; see `artifact list`"),
                      "NO_SUCH_ARTIFACT");
  }
  std::string message =
      absl::StrCat("\"", reference, "\" fits ", matches.size(),
                   " artifacts; give NAME=VERSION or an id");
  for (size_t i = 0; i < std::min(matches.size(), kMatchesShown); ++i) {
    absl::StrAppend(&message, i == 0 ? ": " : ", ", BuildLabel(*matches[i]));
  }
  return WithReason(absl::InvalidArgumentError(message), "AMBIGUOUS_ARTIFACT");
}

v1::Artifact DescribeArtifact(const Listing& listing, const std::string& id) {
  const ListedArtifact& listed = listing.artifacts.at(id);
  v1::Artifact artifact = listed.record;
  *artifact.mutable_summary() = *listed.summary;
  for (const auto& [name, channel] : listing.channels) {
    if (channel.publications.contains(id)) artifact.add_channels(name);
  }
  return artifact;
}

ListedArtifact& AddArtifact(
    Listing& listing, std::shared_ptr<const v1::ArtifactSummary> summary) {
  ListedArtifact& artifact = listing.artifacts[summary->id()];
  if (const auto earlier = listing.deleted.extract(summary->id())) {
    *artifact.record.mutable_blocks() = earlier.mapped().blocks();
    *artifact.record.mutable_rulings() = earlier.mapped().rulings();
  }
  artifact.summary = std::move(summary);
  return artifact;
}

void RemoveArtifact(Listing& listing, const std::string& id) {
  for (auto& [name, channel] : listing.channels) {
    channel.publications.erase(id);
    channel.rollouts.erase(id);
  }
  const auto removed = listing.artifacts.extract(id);
  if (!removed) return;
  const auto& [summary, record, sequence] = removed.mapped();
  if (record.blocks().empty() && record.rulings().empty()) return;
  v1::DeletedArtifact& deleted = listing.deleted[id];
  deleted.set_name(summary->name());
  deleted.set_version(summary->version());
  *deleted.mutable_blocks() = record.blocks();
  *deleted.mutable_rulings() = record.rulings();
}

absl::Status Rule(const v1::Block& block, bool blocked, absl::Time now,
                  absl::Span<const v1::Cohort> cohorts,
                  ListedArtifact& artifact) {
  const std::string& processor = block.processor();
  auto& rulings = *artifact.record.mutable_rulings();
  const auto last =
      std::ranges::find(rulings, processor, &v1::Ruling::processor);
  const bool unblocked = last != rulings.end() && !last->blocked();
  v1::Ruling& ruling = last == rulings.end() ? *rulings.Add() : *last;
  ruling.set_artifact_id(artifact.summary->id());
  ruling.set_processor(processor);
  const std::optional<int64_t> lost = LatestLost(ruling, cohorts);
  if (!blocked && unblocked && lost < ruling.time_micros()) {
    return absl::NotFoundError(absl::StrCat(BuildLabel(*artifact.summary),
                                            " is not blocked on ", processor));
  }
  ruling.set_blocked(blocked);
  ruling.set_time_micros(
      std::max({absl::ToUnixMicros(now), ruling.time_micros() + 1,
                lost.value_or(0) + 1}));
  auto& blocks = *artifact.record.mutable_blocks();
  const auto old = std::ranges::find(blocks, processor, &v1::Block::processor);
  if (blocked) {
    (old == blocks.end() ? *blocks.Add() : *old) = block;
  } else if (old != blocks.end()) {
    blocks.erase(old);
  }
  return absl::OkStatus();
}

Stock ChannelStock(const Listing& listing, const std::string& channel) {
  Stock stock = {.rules = listing.rules, .catalog_id = listing.catalog_id};
  const ListedChannel none;
  const auto found = listing.channels.find(channel);
  const ListedChannel& listed =
      found == listing.channels.end() ? none : found->second;
  for (const auto& [id, publication] : listed.publications) {
    const ListedArtifact& artifact = listing.artifacts.at(id);
    Contender& build = stock.builds.emplace_back(
        Contender{artifact.summary, publication.sequence});
    AddBlocks(artifact.record, build, stock.rulings);
    for (const v1::Signature& signature : artifact.record.signatures()) {
      stock.signatures.emplace(id, signature.public_key());
    }
    if (listed.rollouts.contains(id)) {
      build.passage = PassageOf(listed.rollouts.at(id));
    }
  }
  AddBygones(listing, listed, stock);
  return stock;
}

Stock StockForAnyone(const Listing& listing, const std::string& channel) {
  Stock stock = ChannelStock(listing, channel);
  BlockHalts(stock.builds);
  return stock;
}

}  // namespace gfxdepot::policy
