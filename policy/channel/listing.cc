#include "policy/channel/listing.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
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

void AddHalts(const v1::Rollout& rollout, Contender& build) {
  for (const v1::ProcessorRollout& progress : rollout.processors()) {
    if (progress.halt_reason().empty()) continue;
    build.exclusions.push_back({"its rollout halted: " + progress.halt_reason(),
                                progress.processor()});
  }
}

// Release 0.1.0 recorded a block with no ruling.
void AddRulings(const ListedArtifact& artifact, Rulings& rulings) {
  rulings.MergeFrom(artifact.record.rulings());
  for (const v1::Block& block : artifact.record.blocks()) {
    v1::Ruling ruling;
    ruling.set_artifact_id(artifact.summary->id());
    ruling.set_processor(block.processor());
    ruling.set_blocked(true);
    if (!FindRuling(artifact.record.rulings(), ruling)) *rulings.Add() = ruling;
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
    return WithReason(
        absl::NotFoundError(absl::StrCat("no artifact is called \"", reference,
                                         "\"; see `artifact list`")),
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

void RemoveArtifact(Listing& listing, const std::string& id) {
  for (auto& [name, channel] : listing.channels) {
    channel.publications.erase(id);
    channel.rollouts.erase(id);
  }
  listing.artifacts.erase(id);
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
  v1::CohortTraits nobody;
  nobody.set_channel(channel);
  return CohortStock(listing, nobody);
}

Stock CohortStock(const Listing& listing, const v1::CohortTraits& traits) {
  Stock stock = {.rules = listing.rules, .catalog_id = listing.catalog_id};
  const auto found = listing.channels.find(traits.channel());
  if (found == listing.channels.end()) return stock;
  const ListedChannel& channel = found->second;
  for (const auto& [id, publication] : channel.publications) {
    const ListedArtifact& artifact = listing.artifacts.at(id);
    const std::string& name = artifact.summary->name();
    if (!traits.names().empty() &&
        std::ranges::count(traits.names(), name) == 0) {
      continue;
    }
    Contender& build = stock.builds.emplace_back(
        Contender{artifact.summary, publication.sequence});
    for (const v1::Block& block : artifact.record.blocks()) {
      build.exclusions.push_back({block.reason(), block.processor()});
    }
    AddRulings(artifact, stock.rulings);
    for (const v1::Signature& signature : artifact.record.signatures()) {
      stock.signatures.emplace(id, signature.public_key());
    }
    const v1::Installation* installed = FindInstallation(traits, name);
    if (channel.rollouts.contains(id) &&
        (installed == nullptr || installed->artifact_id() != id)) {
      AddHalts(channel.rollouts.at(id), build);
    }
  }
  KeepToPins(traits, stock.builds);
  return stock;
}

const v1::Installation* FindInstallation(const v1::CohortTraits& traits,
                                         const std::string& name) {
  const auto found =
      std::ranges::find(traits.installations(), name, &v1::Installation::name);
  return found == traits.installations().end() ? nullptr : &*found;
}

}  // namespace gfxdepot::policy
