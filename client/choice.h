// Choosing builds for a machine that keeps no root.

#ifndef GFXDEPOT_CLIENT_CHOICE_H_
#define GFXDEPOT_CLIENT_CHOICE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/vetted_offer.h"

namespace gfxdepot::client {

struct WantedBuild {
  std::string name;
  // Empty for the newest that has passed its canary; see policy::KeepToPassed.
  std::string version;
};

struct Order {
  v1::Profile profile = {};
  // Empty means all on offer. They are chosen together.
  std::vector<WantedBuild> builds = {};
  // The upload byte for byte, and not a cut.
  bool whole = false;
  // If set, and the first name has nothing that fits, it gets its newest build
  // for this OS. Empty for any.
  std::optional<std::string> or_newest_for = {};
  // Each device is another machine's, and the one build must serve them all.
  bool apart = false;
  // For the resolution.
  std::vector<std::string> notes = {};
};

// Downloads nothing, and so takes the offer's word where it is not vetted yet.
absl::StatusOr<v1::Resolution> Choose(const VettedOffer& offer,
                                      const Order& order);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_CHOICE_H_
