// A depot's offer, taken as a list of hints. Before a plan may use a candidate,
// its summary is replaced by the one in its manifest, which the id, and with
// trusted keys a signature, vouch for. So cuts, paths and the environment never
// rest on the depot's word.

#ifndef GFXDEPOT_AGENT_ROUND_VETTED_OFFER_H_
#define GFXDEPOT_AGENT_ROUND_VETTED_OFFER_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/round/options.h"
#include "agent/round/site.h"
#include "client/depot.h"

namespace gfxdepot::agent {

// Whether the failure is the artifact's, so that another may do better.
bool BlamesArtifact(const absl::Status& failure);

class VettedOffer {
 public:
  // The other arguments must outlive it.
  VettedOffer(const v1::Offer& offer, client::Depot& depot, const Site& site,
              const SyncOptions& options);

  const v1::Offer& offer() const { return offer_; }
  const std::vector<std::string>& notes() const { return notes_; }

  // Gives `install` its signatures. False if it was planned from a summary that
  // had not been vetted, and so must be planned again. What `slot` holds needs
  // no download.
  absl::StatusOr<bool> Vet(const v1::Slot& slot, v1::Install& install);

  // No later plan chooses it.
  void Withhold(const std::string& id, absl::string_view reason);

  // From the root if it is there.
  absl::StatusOr<artifact::Manifest> ManifestOf(const Root& root,
                                                const std::string& id);

 private:
  absl::Status CheckTrust(const Digest& id,
                          absl::Span<const v1::Signature> signatures) const;
  void Describe(const v1::ArtifactSummary& artifact,
                v1::Candidate& candidate) const;
  absl::StatusOr<v1::ArtifactSummary> TrueSummary(const v1::Slot& slot,
                                                  const std::string& id);

  v1::Offer offer_;
  client::Depot& depot_;
  const Site& site_;
  const SyncOptions& options_;
  std::vector<std::string> notes_;
  // All three by id.
  std::set<std::string> unvetted_;
  std::map<std::string, std::vector<v1::Signature>> signatures_;
  std::map<std::string, artifact::Manifest> manifests_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_VETTED_OFFER_H_
