// What a channel has, as the server knows it.

#ifndef GFXDEPOT_POLICY_STOCK_H_
#define GFXDEPOT_POLICY_STOCK_H_

#include <set>
#include <string>
#include <utility>

#include "policy/blocks.h"
#include "policy/shortlist.h"
#include "proto/fleet.pb.h"

namespace gfxdepot::policy {

struct Stock {
  // Whether a host with that trust would accept the artifact's signatures.
  bool Satisfies(const v1::Trust& trust, const std::string& id) const;

  Shortlist builds = {};
  v1::GpuRules rules = {};
  // Artifact ids, with the public keys that have signed them.
  std::set<std::pair<std::string, std::string>> signatures = {};
  Rulings rulings = {};
  std::string catalog_id = {};
  // Blocked builds that are not in the channel. A host may still run one.
  Shortlist bygone = {};
};

// `builds`, with what the stock has to say of them.
v1::Offer OfferOf(const Stock& stock, const Shortlist& builds);

// The cohort's installation of that name, or null.
const v1::Installation* FindInstallation(const v1::CohortTraits& traits,
                                         const std::string& name);
bool HasInstalled(const v1::CohortTraits& traits, const std::string& id);

// The true processors that an installation of the cohort serves.
std::set<std::string> ServedBy(const v1::Installation& installed,
                               const v1::CohortTraits& traits);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_STOCK_H_
