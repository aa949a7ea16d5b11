#include "policy/blocks.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

bool SameSubject(const v1::Ruling& a, const v1::Ruling& b) {
  return a.artifact_id() == b.artifact_id() && a.processor() == b.processor();
}

bool Lifted(const v1::KeptBlock& block, const Rulings& rulings) {
  const v1::Ruling* last = FindRuling(rulings, block.ruling());
  return last != nullptr && !last->blocked() &&
         last->time_micros() > block.ruling().time_micros();
}

const v1::Candidate* FindCandidate(const v1::Offer& offer,
                                   const v1::Ruling& ruling) {
  for (const v1::Candidate& candidate : offer.candidates()) {
    if (candidate.artifact().id() == ruling.artifact_id()) return &candidate;
  }
  return nullptr;
}

void Keep(const v1::Ruling& ruling, const v1::Candidate& candidate,
          std::vector<v1::KeptBlock>& blocks) {
  const auto known = std::ranges::find_if(blocks, [&](const auto& block) {
    return SameSubject(block.ruling(), ruling);
  });
  v1::KeptBlock& block = known == blocks.end() ? blocks.emplace_back() : *known;
  if (block.ruling().time_micros() > ruling.time_micros()) return;
  *block.mutable_ruling() = ruling;
  block.set_name(candidate.artifact().name());
  block.set_version(candidate.artifact().version());
  const auto told = std::ranges::find(candidate.blocks(), ruling.processor(),
                                      &v1::Block::processor);
  if (told != candidate.blocks().end()) block.set_reason(told->reason());
}

}  // namespace

const v1::Ruling* FindRuling(const Rulings& rulings, const v1::Ruling& like) {
  for (const v1::Ruling& ruling : rulings) {
    if (SameSubject(ruling, like)) return &ruling;
  }
  return nullptr;
}

KeptBlocks BlocksAfter(const KeptBlocks& kept, const v1::Offer& offer,
                       const v1::Profile& profile) {
  std::vector<v1::KeptBlock> blocks(kept.begin(), kept.end());
  std::erase_if(blocks, [&](const v1::KeptBlock& block) {
    return Lifted(block, offer.rulings());
  });
  const gpu::ProcessorSet own = ProcessorsOf(profile);
  for (const v1::Ruling& ruling : offer.rulings()) {
    const v1::Candidate* candidate = FindCandidate(offer, ruling);
    if (ruling.blocked() && candidate != nullptr &&
        std::ranges::count(own, ruling.processor(), &gpu::Processor::name)) {
      Keep(ruling, *candidate, blocks);
    }
  }
  const auto gone = [&](const v1::KeptBlock& block) {
    return FindCandidate(offer, block.ruling()) == nullptr;
  };
  for (v1::KeptBlock& block : blocks) {
    const v1::Ruling* last = FindRuling(offer.rulings(), block.ruling());
    block.set_lost(!gone(block) && (last == nullptr || !last->blocked()));
  }
  while (std::ssize(blocks) > kMostKeptBlocks) {
    const auto unused = std::ranges::find_if(blocks, gone);
    blocks.erase(unused == blocks.end() ? blocks.begin() : unused);
  }
  return {blocks.begin(), blocks.end()};
}

void KeepToLostBlocks(const KeptBlocks& kept, const Rulings& rulings,
                      Shortlist& builds) {
  for (const v1::KeptBlock& block : kept) {
    if (!block.lost() || Lifted(block, rulings)) continue;
    Exclude(block.ruling().artifact_id(),
            {block.reason() + " (the host keeps this block, which the catalog "
                              "has lost)",
             block.ruling().processor()},
            builds);
  }
}

std::string ExplainLostBlock(const v1::KeptBlock& block) {
  const v1::Ruling& ruling = block.ruling();
  return absl::StrCat(
      block.name(), " ", block.version(), " stays blocked on ",
      ruling.processor(), " (", block.reason(),
      "), though the server has lost that block, as after a restore. An admin "
      "can block it again, or lift it with `gfxdepot unblock ",
      ShortId(ruling.artifact_id()), " --arch ", ruling.processor(), "`.");
}

}  // namespace gfxdepot::policy
