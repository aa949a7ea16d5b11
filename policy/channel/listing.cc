#include "policy/channel/listing.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/digest.h"
#include "base/status.h"
#include "gpu/tables.h"
#include "policy/fleet.h"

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

void AddHalts(const v1::Rollout& rollout, v1::Candidate& candidate) {
  for (const v1::ProcessorRollout& progress : rollout.processors()) {
    if (progress.halt_reason().empty()) continue;
    v1::Block& block = *candidate.add_blocks();
    block.set_processor(progress.processor());
    block.set_reason("its rollout halted: " + progress.halt_reason());
  }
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
    absl::StrAppend(&message, i == 0 ? ": " : ", ", ArtifactLabel(*matches[i]));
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

std::string ArtifactLabel(const v1::ArtifactSummary& summary) {
  return absl::StrCat(summary.name(), " ", summary.version(), " (",
                      ShortId(summary.id()), ")");
}

void RemoveArtifact(Listing& listing, const std::string& id) {
  for (auto& [name, channel] : listing.channels) {
    channel.publications.erase(id);
    channel.rollouts.erase(id);
  }
  listing.artifacts.erase(id);
}

v1::Offer ChannelOffer(const Listing& listing, const std::string& channel) {
  v1::CohortTraits nobody;
  nobody.set_channel(channel);
  return CohortOffer(listing, nobody);
}

v1::Offer CohortOffer(const Listing& listing, const v1::CohortTraits& traits) {
  v1::Offer offer;
  *offer.mutable_rules() = listing.rules;
  const auto found = listing.channels.find(traits.channel());
  if (found == listing.channels.end()) return offer;
  const ListedChannel& channel = found->second;
  for (const auto& [id, publication] : channel.publications) {
    const ListedArtifact& artifact = listing.artifacts.at(id);
    const std::string& name = artifact.summary->name();
    if (!traits.names().empty() &&
        std::ranges::count(traits.names(), name) == 0) {
      continue;
    }
    v1::Candidate& candidate = *offer.add_candidates();
    *candidate.mutable_artifact() = *artifact.summary;
    // No decision reads them, and they can outweigh all the rest.
    candidate.mutable_artifact()->clear_problems();
    candidate.set_sequence(publication.sequence);
    *candidate.mutable_blocks() = artifact.record.blocks();
    const v1::Installation* installed = FindInstallation(traits, name);
    if (channel.rollouts.contains(id) &&
        (installed == nullptr || installed->artifact_id() != id)) {
      AddHalts(channel.rollouts.at(id), candidate);
    }
  }
  return OfferFor(traits, std::move(offer));
}

absl::StatusOr<v1::Resolution> ResolveCohort(const v1::CohortTraits& traits,
                                             const v1::Offer& offer) {
  ASSIGN_OR_RETURN(const auto tables, gpu::Tables::With(offer.rules()));
  return ResolveFor(traits, offer, tables);
}

const v1::Installation* FindInstallation(const v1::CohortTraits& traits,
                                         const std::string& name) {
  const auto found =
      std::ranges::find(traits.installations(), name, &v1::Installation::name);
  return found == traits.installations().end() ? nullptr : &*found;
}

}  // namespace gfxdepot::policy
