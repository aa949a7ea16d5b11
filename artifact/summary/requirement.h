// A library works on a target if each of its requirements has code for it.

#ifndef GFXDEPOT_ARTIFACT_SUMMARY_REQUIREMENT_H_
#define GFXDEPOT_ARTIFACT_SUMMARY_REQUIREMENT_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "gpu/target.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// From a processor to the generic processor whose code it runs.
using Generics = std::map<gpu::Processor, gpu::Processor>;

struct Code {
  gpu::Target target;
  const v1::CodeEntry* entry;
  uint32_t compressed_version;
};

// Alternatives of which a device loads one: a bundle's entries, or the xnack
// variants of a file.
struct Requirement {
  // Adds the unit's entries that are AMD GPU code, faulty ones too.
  void Add(const v1::CodeUnit& unit);

  // What a device of this target loads: its own code, or else generic code, or
  // else SPIR-V. Null if there is none.
  const Code* For(const gpu::Target& target, const Generics& generics) const;

  std::string path;
  std::vector<Code> codes = {};
};

// The widest targets within `scope` for which every requirement has sound code:
// gfx90a if it can be, and otherwise perhaps gfx90a:xnack-. Sizes are not set.
std::vector<v1::TargetCode> CompleteTargets(
    const gpu::Target& scope, absl::Span<const Requirement* const> requirements,
    const Generics& generics);

// Adds `part`'s counts and size to `total`, and raises its versions.
void Accumulate(const v1::TargetCode& part, v1::TargetCode& total);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_SUMMARY_REQUIREMENT_H_
