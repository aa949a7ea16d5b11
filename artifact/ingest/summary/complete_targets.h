// A library works on a target if each of its requirements has code for it.

#ifndef GFXDEPOT_ARTIFACT_INGEST_SUMMARY_COMPLETE_TARGETS_H_
#define GFXDEPOT_ARTIFACT_INGEST_SUMMARY_COMPLETE_TARGETS_H_

#include <vector>

#include "absl/types/span.h"
#include "artifact/requirement.h"

namespace gfxdepot::artifact {

// The widest targets within `scope` for which every requirement has sound code:
// gfx90a if it can be, and otherwise perhaps gfx90a:xnack-. Sizes are not set.
std::vector<v1::TargetCode> CompleteTargets(
    const gpu::Target& scope, absl::Span<const Requirement* const> requirements,
    const Generics& generics);

// Adds `part`'s counts and size to `total`, and raises its versions.
void Accumulate(const v1::TargetCode& part, v1::TargetCode& total);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SUMMARY_COMPLETE_TARGETS_H_
