// What a rollout means for one machine.

#ifndef GFXDEPOT_POLICY_PASSAGE_H_
#define GFXDEPOT_POLICY_PASSAGE_H_

#include <map>
#include <set>
#include <string>

#include "gpu/tables.h"
#include "policy/shortlist.h"

namespace gfxdepot::policy {

using ProcessorNames = std::set<std::string>;

inline constexpr char kPaused[] = "its rollout is paused";

ProcessorNames ProcessorNamesOf(const v1::Profile& profile);

// The true processors that the choice serves.
ProcessorNames ServedBy(const v1::Choice& choice);

// Those that the build would serve if it were the only one. Its exclusions from
// the whole host do not count.
ProcessorNames ServedAlone(const Contender& build, const v1::Profile& profile,
                           const gpu::Tables& tables);

// The least on any of the processors.
Reach ReachOn(const Passage& passage, const ProcessorNames& processors,
              bool validates = true);

// Empty unless it has halted on one of them.
std::string WhyHalted(const Passage& passage, const ProcessorNames& processors);

// For an offer to no host in particular: each halt counts as a block.
void BlockHalts(Shortlist& builds);
void ExcludePaused(Shortlist& builds);

// Narrows such an offer for a machine that takes no turn. A paused build is
// excluded, and so is one that has not passed its canary on the machine's
// processors, if another serves them. `exempt` are artifact ids. Returns a note
// for each name whose newest build was passed over for that.
std::map<std::string, std::string> KeepToPassed(
    const v1::Profile& profile, const std::set<std::string>& exempt,
    const gpu::Tables& tables, Shortlist& builds);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_PASSAGE_H_
