// A compressed bundle that holds some of another's entries. zstd frames may
// follow each other, so it is put together from stored ones: nothing is
// compressed here, and its bytes depend on the manifest alone.

#ifndef GFXDEPOT_ARTIFACT_THIN_BUNDLE_H_
#define GFXDEPOT_ARTIFACT_THIN_BUNDLE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "artifact/cut.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

struct ThinBundle {
  // At their places in the file. Together they fill it from the unit's offset.
  std::vector<Extent> extents;
  std::vector<Patch> patches;
  uint64_t size = 0;
};

// `kept` is a unit with room, less the entries to leave out. Nothing if the
// sizes are too large for its version's header.
std::optional<ThinBundle> MakeThinBundle(v1::CodeUnit kept);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_THIN_BUNDLE_H_
