// How a block outlasts a restore of the catalog. A restored catalog's counters
// soon pass their old values again, so no host can tell that it is older.
// Instead a host keeps each block until it sees an unblock with a later time.
// Pure functions.

#ifndef GFXDEPOT_POLICY_BLOCKS_H_
#define GFXDEPOT_POLICY_BLOCKS_H_

#include <string>

#include "policy/shortlist.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::policy {

using KeptBlocks = google::protobuf::RepeatedPtrField<v1::KeptBlock>;
using Rulings = google::protobuf::RepeatedPtrField<v1::Ruling>;

// Beyond these, a host drops the oldest, first of builds that are not on offer.
inline constexpr int kMostKeptBlocks = 1000;

// The ruling on the same artifact and processor. Null if there is none.
const v1::Ruling* FindRuling(const Rulings& rulings, const v1::Ruling& like);

// What a host with that profile keeps once it has seen the offer. `kept` must
// come from the offer's catalog.
KeptBlocks BlocksAfter(const KeptBlocks& kept, const v1::Offer& offer,
                       const v1::Profile& profile);

// Excludes the builds of lost blocks that `rulings` do not lift.
void KeepToLostBlocks(const KeptBlocks& kept, const Rulings& rulings,
                      Shortlist& builds);

// Why a lost block holds, with the commands that settle it.
std::string ExplainLostBlock(const v1::KeptBlock& block);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_BLOCKS_H_
