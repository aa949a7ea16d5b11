// A resolution regrouped by library and processor, as reports on a fleet need
// it.

#ifndef GFXDEPOT_POLICY_SUPPLY_H_
#define GFXDEPOT_POLICY_SUPPLY_H_

#include <map>
#include <set>
#include <string>

#include "policy/shortlist.h"

namespace gfxdepot::policy {

// For each name, the libraries with device code in any of its artifacts.
using Libraries = std::map<std::string, std::set<std::string>>;

void AddLibraries(const Shortlist& builds, Libraries& libraries);

// Those of the choice's name. A name that has none counts as one.
std::set<std::string> LibrariesOf(const v1::Choice& choice,
                                  const Libraries& libraries);

// What one processor of a host gets of one library.
struct Supply {
  bool covered() const { return fit.fit() != v1::FIT_NONE; }

  v1::DeviceFit fit;
  // Both empty unless it is covered.
  std::string artifact_id;
  std::string version;
};

struct SupplyKey {
  std::string name;
  std::string library;
  std::string processor;

  friend auto operator<=>(const SupplyKey&, const SupplyKey&) = default;
};

// One entry for each choice, each of its name's libraries and each known
// processor.
std::map<SupplyKey, Supply> SuppliesOf(const v1::Resolution& resolution,
                                       const Libraries& libraries);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_SUPPLY_H_
