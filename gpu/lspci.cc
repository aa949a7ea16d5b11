#include "gpu/lspci.h"

#include <re2/re2.h>

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace gfxdepot::gpu {
namespace {

// The vendor and the product with which the rest of an lspci entry begins.
std::string DescriptionAt(re2::StringPiece rest) {
  // A terminal may have wrapped the line before it came to the product.
  static const RE2 kWrapped(R"(^([^\n\[]*(?:\[AMD/ATI\])?) *\n([^\s$#]))");
  static const RE2 kDescription(
      R"(^(.*?)(?:\n|$|Subsystem:|DeviceName:| ?\(prog-if|" -r|)"
      R"((?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7] ))");
  std::string entry(rest.substr(0, kMaxDescriptionSize));
  if (absl::StartsWith(entry, "Advanced")) {
    RE2::Replace(&entry, kWrapped, R"(\1 \2)");
  }
  std::string description;
  RE2::PartialMatch(entry, kDescription, &description);
  return description;
}

}  // namespace

std::vector<Sighting> TakeLspci(std::string& text, const Tables& tables) {
  static const RE2 kEntry(
      R"((?i)(?:([0-9a-f]{4}:)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7]) +"?)?)"
      R"((?:vga compatible controller|display controller|3d controller|)"
      R"(processing accelerators|\b(?:030[02]|0380|1200):))"
      R"((?: \[[0-9a-f]{4}\])?[:"]? +"?)");
  std::vector<Sighting> sightings;
  // People run it again with other options.
  std::map<std::string, size_t> first_at;
  re2::StringPiece rest(text);
  std::string domain;
  std::string address;
  while (sightings.size() <= kMaxSightings &&
         RE2::FindAndConsume(&rest, kEntry, &domain, &address)) {
    const std::string description = DescriptionAt(rest);
    std::optional<Sighting> sighting = SightingOf(description, tables);
    if (!sighting.has_value()) continue;
    size_t index = sightings.size();
    if (!address.empty()) {
      sighting->pci_address =
          absl::AsciiStrToLower((domain.empty() ? "0000:" : domain) + address);
      index = first_at.emplace(sighting->pci_address, index).first->second;
    }
    sighting->seat = Seat{.roster = kBusRoster, .index = index};
    sightings.push_back(*std::move(sighting));
    Blank(text, rest.data() - text.data(), description.size());
  }
  return sightings;
}

}  // namespace gfxdepot::gpu
