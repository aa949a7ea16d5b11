#include "policy/stock.h"

#include <algorithm>

#include "policy/passage.h"

namespace gfxdepot::policy {

bool Stock::Satisfies(const v1::Trust& trust, const std::string& id) const {
  return trust.keys().empty() ||
         std::ranges::any_of(trust.keys(), [&](const std::string& key) {
           return signatures.contains({id, key});
         });
}

v1::Offer OfferOf(const Stock& stock, const Shortlist& builds) {
  v1::Offer offer = OfferOf(builds, stock.rules);
  offer.set_catalog_id(stock.catalog_id);
  for (const v1::Ruling& ruling : stock.rulings) {
    if (FindContender(builds, ruling.artifact_id())) {
      *offer.add_rulings() = ruling;
    }
  }
  return offer;
}

const v1::Installation* FindInstallation(const v1::CohortTraits& traits,
                                         const std::string& name) {
  const auto found =
      std::ranges::find(traits.installations(), name, &v1::Installation::name);
  return found == traits.installations().end() ? nullptr : &*found;
}

bool HasInstalled(const v1::CohortTraits& traits, const std::string& id) {
  return std::ranges::count(traits.installations(), id,
                            &v1::Installation::artifact_id) > 0;
}

std::set<std::string> ServedBy(const v1::Installation& installed,
                               const v1::CohortTraits& traits) {
  std::set<std::string> processors(installed.processors().begin(),
                                   installed.processors().end());
  if (!processors.empty()) return processors;
  for (const v1::CohortTraits::Verdict& verdict : traits.verdicts()) {
    if (verdict.artifact_id() != installed.artifact_id()) continue;
    processors.insert(verdict.processor());
  }
  return processors.empty() ? ProcessorNamesOf(traits.profile()) : processors;
}

}  // namespace gfxdepot::policy
