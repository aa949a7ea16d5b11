// Tensile packs and kpack archives for tests: real code objects, and tables of
// the real shape with nothing in their solutions.

#ifndef GFXDEPOT_TESTING_PACKS_TENSILE_WRITER_H_
#define GFXDEPOT_TESTING_PACKS_TENSILE_WRITER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "os/file.h"

namespace gfxdepot::fixtures {

// An index or a shard that selects by these processors and names these shards.
std::string TensileData(bool has_solutions,
                        const std::vector<std::string>& processors = {},
                        const std::vector<std::string>& shards = {});

// For each processor A: TensileLibrary_lazy_A.dat, Kernels.so-000-A.hsaco,
// TensileLibrary_Type_SS_A.dat and .co, and the code of the shared
// TensileLibrary_Type_DD_fallback.dat in ..._fallback_A.hsaco. A target with an
// xnack mode adds that to the names of its code.
absl::Status WriteLazyPack(const Path& folder,
                           const std::vector<std::string>& targets);

// The code of `bundles` bundles of `binary`, for each of the targets.
absl::StatusOr<std::string> BuildKpack(const std::string& binary, int bundles,
                                       const std::vector<std::string>& targets,
                                       bool compressed);

// The content of a library's .rocm_kpack_ref section.
std::string KpackMarker(const std::string& binary);

// As a zlib stream.
std::string Deflate(const std::string& bytes);

}  // namespace gfxdepot::fixtures

#endif  // GFXDEPOT_TESTING_PACKS_TENSILE_WRITER_H_
