#include "client/vetted_offer.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "artifact/signature.h"
#include "base/message.h"
#include "base/status.h"
#include "base/text.h"
#include "policy/resolve.h"

namespace gfxdepot::client {

VettedOffer::VettedOffer(const v1::Offer& offer, ArtifactSource& source,
                         v1::Trust trust)
    : source_(source),
      trust_(std::move(trust)),
      offered_rules_(offer.rules()),
      rules_(policy::RulesFor(trust_, offer.rules())) {
  for (policy::Contender& build : policy::ShortlistOf(offer)) {
    const v1::ArtifactSummary& claimed = *build.artifact;
    const auto id = Digest::FromHex(claimed.id());
    if (id.ok() && id->hex() == claimed.id() &&
        artifact::CheckName(claimed.name()).ok()) {
      hints_.insert(claimed.id());
      shortlist_.push_back(std::move(build));
    } else {
      notes_.push_back(absl::StrCat("\"", claimed.name(),
                                    "\" is on offer with a malformed name or "
                                    "id, and was passed over."));
    }
  }
}

std::vector<std::string> VettedOffer::NotesFor(
    const v1::Profile& profile) const {
  std::vector<std::string> notes = notes_;
  const gpu::ProcessorSet processors = policy::ProcessorsOf(profile);
  for (const v1::SubstitutionOptIn& opt_in : offered_rules_.opt_ins()) {
    if (std::ranges::count(processors, opt_in.device_processor(),
                           &gpu::Processor::name) &&
        !std::ranges::count(rules_.opt_ins(), StableBytes(opt_in),
                            StableBytes)) {
      notes.push_back(absl::StrCat(
          "With trusted keys, the server cannot enable a substitution. To "
          "agree to this one, give --allow-substitute ",
          opt_in.device_processor(), "=", opt_in.code_processor(), "."));
    }
  }
  return notes;
}

absl::Status VettedOffer::Vet(const std::string& id) {
  const absl::StatusOr<SignedManifest> got = Download(id);
  absl::Status status = got.ok()
                            ? Accept(got->manifest.summary(), got->signatures)
                            : got.status();
  if (status.ok()) {
    manifests_.emplace(id, got->manifest);
  } else {
    hints_.erase(id);
    policy::Exclude(id, {ValidUtf8(status.message())}, shortlist_);
  }
  return status;
}

void VettedOffer::Recall(const v1::ArtifactSummary& vetted,
                         Signatures signatures) {
  if (!NeedsVetting(vetted.id())) return;
  Accept(vetted, std::move(signatures)).IgnoreError();
}

const VettedOffer::Signatures* VettedOffer::SignaturesOf(
    const std::string& id) const {
  return signatures_.contains(id) ? &signatures_.at(id) : nullptr;
}

absl::StatusOr<artifact::Manifest> VettedOffer::ManifestOf(
    const std::string& id) {
  if (manifests_.contains(id)) return manifests_.at(id);
  ASSIGN_OR_RETURN(SignedManifest got, Download(id));
  return std::move(got.manifest);
}

absl::StatusOr<SignedManifest> VettedOffer::Download(const std::string& id) {
  ASSIGN_OR_RETURN(const Digest digest, Digest::FromHex(id));
  return source_.GetManifest(digest);
}

absl::Status VettedOffer::Accept(const v1::ArtifactSummary& summary,
                                 Signatures signatures) {
  ASSIGN_OR_RETURN(const Digest id, Digest::FromHex(summary.id()));
  std::vector<artifact::PublicKey> keys;
  for (const std::string& bytes : trust_.keys()) {
    ASSIGN_OR_RETURN(const auto key, artifact::PublicKey::FromBytes(bytes));
    keys.push_back(key);
  }
  if (!keys.empty()) {
    RETURN_IF_ERROR(artifact::CheckTrusted(id, signatures, keys));
  }
  RETURN_IF_ERROR(artifact::CheckNoFatalProblem(summary));
  const auto truth = std::make_shared<v1::ArtifactSummary>(summary);
  for (policy::Contender& build : shortlist_) {
    if (build.artifact->id() == summary.id()) build.artifact = truth;
  }
  hints_.erase(summary.id());
  signatures_[summary.id()] = std::move(signatures);
  return absl::OkStatus();
}

}  // namespace gfxdepot::client
