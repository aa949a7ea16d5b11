#include "policy/supply.h"

#include "absl/strings/str_cat.h"

namespace gfxdepot::policy {
namespace {

Supply SupplyOf(const v1::Choice& choice, const std::string& library,
                int device) {
  Supply supply;
  supply.fit = choice.devices(device);
  if (!supply.covered()) return supply;
  const v1::DeviceFit* best = nullptr;
  for (const v1::LibraryFit& held : choice.libraries()) {
    if (held.name() == library &&
        (best == nullptr || held.devices(device).fit() < best->fit())) {
      best = &held.devices(device);
    }
  }
  if (best != nullptr) {
    supply.fit = *best;
  } else {
    supply.fit.set_fit(v1::FIT_NONE);
    supply.fit.clear_code_target();
    supply.fit.set_reason(absl::StrCat(choice.name(), " ", choice.version(),
                                       " does not hold it"));
  }
  if (supply.covered()) {
    supply.artifact_id = choice.artifact_id();
    supply.version = choice.version();
  }
  return supply;
}

}  // namespace

void AddLibraries(const Shortlist& builds, Libraries& libraries) {
  for (const Contender& build : builds) {
    const v1::ArtifactSummary& artifact = *build.artifact;
    std::set<std::string>& names = libraries[artifact.name()];
    if (artifact.libraries().empty()) names.insert(artifact.name());
    for (const v1::Library& library : artifact.libraries()) {
      if (!library.targets().empty()) names.insert(library.name());
    }
  }
}

std::set<std::string> LibrariesOf(const v1::Choice& choice,
                                  const Libraries& libraries) {
  const auto known = libraries.find(choice.name());
  return known == libraries.end() ? std::set{choice.name()} : known->second;
}

std::map<SupplyKey, Supply> SuppliesOf(const v1::Resolution& resolution,
                                       const Libraries& libraries) {
  std::map<SupplyKey, Supply> supplies;
  for (const v1::Choice& choice : resolution.choices()) {
    for (const std::string& library : LibrariesOf(choice, libraries)) {
      for (int device = 0; device < choice.devices_size(); ++device) {
        const v1::DeviceFit& fit = choice.devices(device);
        if (fit.processor().empty()) continue;
        const auto [entry, added] =
            supplies.try_emplace({choice.name(), library, fit.processor()});
        // Two devices of one processor can differ in their features.
        if (added || fit.fit() < entry->second.fit.fit()) {
          entry->second = SupplyOf(choice, library, device);
        }
      }
    }
  }
  return supplies;
}

}  // namespace gfxdepot::policy
