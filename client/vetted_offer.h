// An offer, taken as a list of hints. Nobody signs it, so a build must be
// vetted before it is used: the summary in its manifest, which the id and with
// trusted keys a signature vouch for, then stands in for the offer's, and the
// choice is made again. So no name, version, cut, path or variable rests on a
// depot's word.

#ifndef GFXDEPOT_CLIENT_VETTED_OFFER_H_
#define GFXDEPOT_CLIENT_VETTED_OFFER_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/depot.h"
#include "policy/shortlist.h"

namespace gfxdepot::client {

class VettedOffer {
 public:
  using Signatures = std::vector<v1::Signature>;

  // `source` must outlive it.
  VettedOffer(const v1::Offer& offer, ArtifactSource& source, v1::Trust trust);

  const policy::Shortlist& shortlist() const { return shortlist_; }
  const v1::GpuRules& rules() const { return rules_; }
  artifact::PieceSource& pieces() { return source_.pieces(); }

  // What was not taken from the offer, as far as that machine's user may care.
  std::vector<std::string> NotesFor(const v1::Profile& profile) const;

  bool NeedsVetting(const std::string& id) const { return hints_.contains(id); }
  // Downloads its manifest. After a failure the build is excluded.
  absl::Status Vet(const std::string& id);
  // Vets it from what an earlier vetting gave, if that is still trusted.
  void Recall(const v1::ArtifactSummary& vetted, Signatures signatures);

  // Null unless it has been vetted.
  const Signatures* SignaturesOf(const std::string& id) const;
  // For a build that has been vetted, now or earlier.
  absl::StatusOr<artifact::Manifest> ManifestOf(const std::string& id);

 private:
  absl::StatusOr<SignedManifest> Download(const std::string& id);
  absl::Status Accept(const v1::ArtifactSummary& summary,
                      Signatures signatures);

  ArtifactSource& source_;
  const v1::Trust trust_;
  const v1::GpuRules offered_rules_;
  const v1::GpuRules rules_;
  policy::Shortlist shortlist_;
  std::vector<std::string> notes_;
  // All three by id.
  std::set<std::string> hints_;
  std::map<std::string, Signatures> signatures_;
  std::map<std::string, artifact::Manifest> manifests_;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_VETTED_OFFER_H_
