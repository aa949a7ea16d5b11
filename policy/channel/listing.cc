#include "policy/channel/listing.h"

#include <algorithm>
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

Stock ChannelStock(const Listing& listing, const std::string& channel) {
  v1::CohortTraits nobody;
  nobody.set_channel(channel);
  return CohortStock(listing, nobody);
}

Stock CohortStock(const Listing& listing, const v1::CohortTraits& traits) {
  Stock stock = {.rules = listing.rules};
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
