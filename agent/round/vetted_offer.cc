#include "agent/round/vetted_offer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/root/state.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::agent {

bool BlamesArtifact(const absl::Status& failure) {
  return absl::IsDataLoss(failure) || absl::IsOutOfRange(failure) ||
         absl::IsFailedPrecondition(failure) || absl::IsNotFound(failure) ||
         ReasonOf(failure) == "UNTRUSTED_ARTIFACT";
}

VettedOffer::VettedOffer(const v1::Offer& offer, client::Depot& depot,
                         const Site& site, const SyncOptions& options)
    : depot_(depot), site_(site), options_(options) {
  for (const v1::Candidate& offered : offer.candidates()) {
    const v1::ArtifactSummary& artifact = offered.artifact();
    const auto id = Digest::FromHex(artifact.id());
    if (!id.ok() || id->hex() != artifact.id() ||
        !artifact::CheckName(artifact.name()).ok()) {
      notes_.push_back(absl::StrCat("\"", artifact.name(),
                                    "\" is on offer with a malformed name or "
                                    "id, and was passed over."));
      continue;
    }
    Describe(artifact, *offer_.add_candidates() = offered);
    unvetted_.insert(artifact.id());
  }

  v1::GpuRules& rules = *offer_.mutable_rules() = offer.rules();
  if (!options.trusted_keys.empty()) rules.clear_opt_ins();
  const auto enabled = [&](const v1::SubstitutionOptIn& opt_in) {
    return std::ranges::any_of(rules.opt_ins(), [&](const auto& known) {
      return Equal(known, opt_in);
    });
  };
  for (const v1::SubstitutionOptIn& opt_in : options.opt_ins) {
    if (!enabled(opt_in)) *rules.add_opt_ins() = opt_in;
  }
  for (const v1::SubstitutionOptIn& opt_in : offer.rules().opt_ins()) {
    if (enabled(opt_in) ||
        std::ranges::count(site.host.usable_devices, opt_in.device_processor(),
                           &v1::Device::processor) == 0) {
      continue;
    }
    notes_.push_back(absl::StrCat(
        "With trusted keys, the server cannot enable a substitution. To agree "
        "to this one, give --allow-substitute ",
        opt_in.device_processor(), "=", opt_in.code_processor(), "."));
  }
}

absl::StatusOr<bool> VettedOffer::Vet(const v1::Slot& slot,
                                      v1::Install& install) {
  const std::string& id = install.artifact().id();
  if (unvetted_.erase(id) == 0) {
    // An install that fell back on the current one has no entry.
    if (const auto found = signatures_.find(id); found != signatures_.end()) {
      *install.mutable_signatures() = {found->second.begin(),
                                       found->second.end()};
    } else {
      *install.mutable_signatures() = slot.current().signatures();
    }
    return true;
  }
  const absl::StatusOr<v1::ArtifactSummary> summary = TrueSummary(slot, id);
  if (!summary.ok()) {
    Withhold(id, summary.status().message());
    return summary.status();
  }
  for (v1::Candidate& candidate : *offer_.mutable_candidates()) {
    if (candidate.artifact().id() == id) Describe(*summary, candidate);
  }
  return false;
}

void VettedOffer::Withhold(const std::string& id, absl::string_view reason) {
  for (v1::Candidate& candidate : *offer_.mutable_candidates()) {
    if (candidate.artifact().id() != id) continue;
    candidate.set_withheld_reason(ValidUtf8(reason));
  }
}

absl::StatusOr<artifact::Manifest> VettedOffer::ManifestOf(
    const Root& root, const std::string& id) {
  if (manifests_.contains(id)) return manifests_.at(id);
  if (auto own = ReadManifest(root, id); own.ok()) return own;
  ASSIGN_OR_RETURN(const Digest digest, Digest::FromHex(id));
  ASSIGN_OR_RETURN(auto fetched, depot_.GetManifest(digest));
  return std::move(fetched.manifest);
}

absl::Status VettedOffer::CheckTrust(
    const Digest& id, absl::Span<const v1::Signature> signatures) const {
  if (options_.trusted_keys.empty()) return absl::OkStatus();
  return artifact::CheckTrusted(id, signatures, options_.trusted_keys);
}

void VettedOffer::Describe(const v1::ArtifactSummary& artifact,
                           v1::Candidate& candidate) const {
  *candidate.mutable_artifact() = artifact;
  if (!site_.program) return;
  if (auto adapted = site_.program->Adapt(artifact); adapted.ok()) {
    *candidate.mutable_artifact() = *std::move(adapted);
  } else {
    candidate.set_withheld_reason(ValidUtf8(adapted.status().message()));
  }
}

absl::StatusOr<v1::ArtifactSummary> VettedOffer::TrueSummary(
    const v1::Slot& slot, const std::string& id) {
  ASSIGN_OR_RETURN(const Digest digest, Digest::FromHex(id));
  for (const v1::Install* known : {&slot.current(), &slot.previous()}) {
    std::vector signatures(known->signatures().begin(),
                           known->signatures().end());
    if (known->artifact().id() == id && CheckTrust(digest, signatures).ok()) {
      signatures_[id] = std::move(signatures);
      return known->artifact();
    }
  }
  ASSIGN_OR_RETURN(auto fetched, depot_.GetManifest(digest));
  RETURN_IF_ERROR(CheckTrust(digest, fetched.signatures));
  RETURN_IF_ERROR(artifact::CheckNoFatalProblem(fetched.manifest.summary()));
  signatures_[id] = std::move(fetched.signatures);
  manifests_.emplace(id, fetched.manifest);
  return fetched.manifest.summary();
}

}  // namespace gfxdepot::agent
