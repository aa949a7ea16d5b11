#include "agent/round/blocked.h"

#include "absl/strings/str_cat.h"
#include "agent/root/state.h"

namespace gfxdepot::agent {
namespace {

// Empty if it is not.
std::string WhyBlocked(const v1::Install& install,
                       const policy::Shortlist& offered,
                       const policy::KeptBlocks& kept) {
  const std::string& id = install.artifact().id();
  const policy::Contender* build = policy::FindContender(offered, id);
  std::vector<policy::Exclusion> exclusions;
  if (build != nullptr) exclusions = build->exclusions;
  if (const v1::KeptBlock* block = FindBlock(kept, install)) {
    exclusions.push_back({block->reason(), block->ruling().processor()});
  }
  for (const auto& [reason, processor] : exclusions) {
    if (!processor || !Covers(install, *processor)) continue;
    return absl::StrCat(install.artifact().version(), ": blocked on ",
                        *processor, ": ", reason);
  }
  return "";
}

}  // namespace

void RememberBlocks(const v1::Offer& offer, const v1::Profile& profile,
                    v1::AgentState& state) {
  if (offer.catalog_id() != state.catalog_id()) state.clear_blocks();
  state.set_catalog_id(offer.catalog_id());
  *state.mutable_blocks() = policy::BlocksAfter(state.blocks(), offer, profile);
}

Withdrawal WithdrawBlocked(const policy::Shortlist& offered,
                           const policy::KeptBlocks& kept,
                           v1::AgentState& state) {
  Withdrawal withdrawal;
  for (v1::Slot& slot : *state.mutable_slots()) {
    const std::string why = WhyBlocked(slot.current(), offered, kept);
    if (!why.empty()) {
      withdrawal.reasons[slot.name()] = why;
      Retire(slot);
      slot.clear_held();
    }
    const std::string& folder = slot.previous().tree().folder();
    if (folder != slot.current().tree().folder() &&
        !WhyBlocked(slot.previous(), offered, kept).empty()) {
      withdrawal.folders.insert(folder);
    }
  }
  return withdrawal;
}

}  // namespace gfxdepot::agent
