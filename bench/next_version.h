#ifndef GFXDEPOT_BENCH_NEXT_VERSION_H_
#define GFXDEPOT_BENCH_NEXT_VERSION_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "os/file.h"

namespace gfxdepot::bench {

struct Changes {
  uint64_t total_bytes = 0;
  uint64_t changed_bytes = 0;
  int changed_code_objects = 0;
  // Those that only have another offset.
  int shifted_bundles = 0;
};

// Edits an unpacked library so that it moves like its next version, though it
// no longer runs. 1% of its bytes change: instructions of a few code objects of
// each target, in files and in bundles. Then the first bundle of each binary
// goes behind the others, which shifts them all.
absl::StatusOr<Changes> MakeNextVersion(const Path& folder);

}  // namespace gfxdepot::bench

#endif  // GFXDEPOT_BENCH_NEXT_VERSION_H_
