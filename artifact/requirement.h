// Which of several code objects a device loads. Cuts depend on this, so it is
// part of the manifest format, and it reads no table.

#ifndef GFXDEPOT_ARTIFACT_REQUIREMENT_H_
#define GFXDEPOT_ARTIFACT_REQUIREMENT_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gpu/target.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// From a processor to the generic processor whose code it runs.
using Generics = std::map<gpu::Processor, gpu::Processor>;

Generics GenericsOf(const v1::ManifestData& data);

// Whether the features of `wide` allow all that those of `narrow` do.
bool Includes(const gpu::Target& wide, const gpu::Target& narrow);

// Whether every device of `target` can load code that is built for `code`.
bool Serves(const gpu::Target& code, const gpu::Target& target,
            const Generics& generics);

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

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_REQUIREMENT_H_
