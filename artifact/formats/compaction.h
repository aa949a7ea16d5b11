// A file without the holes that a cut has left among its bundles, for archives,
// which would store those as zeros.
//
// In a library the bundles move to the start of their section, and the pointers
// to them follow. The rest of the section leaves the file and is no longer
// mapped, so that every other address stays as it was.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_COMPACTION_H_
#define GFXDEPOT_ARTIFACT_FORMATS_COMPACTION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/formats/bytes.h"

namespace gfxdepot::artifact {

// How to make the compact file from the one with holes.
struct Compaction {
  struct Copy {
    uint64_t from;
    uint64_t to;
    uint64_t size;
  };

  uint64_t size = 0;
  // All else is zeros.
  std::vector<Copy> copies = {};
  // By offset. They are written after the copies.
  std::map<uint64_t, std::string> patches = {};
};

// For an ELF file, or a bundle by itself. Nothing for any other file, and for
// one that would be no smaller. A failure says why the file must stay whole.
absl::StatusOr<std::optional<Compaction>> PlanCompaction(Bytes& file);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_COMPACTION_H_
