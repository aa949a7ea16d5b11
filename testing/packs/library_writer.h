// Small real libraries and archives for tests, built with clang-22 and lld-22
// when they are asked for: about 0.1 s for each target. A process builds each
// distinct binary once, so another version costs nothing. Thread-safe.

#ifndef GFXDEPOT_TESTING_PACKS_LIBRARY_WRITER_H_
#define GFXDEPOT_TESTING_PACKS_LIBRARY_WRITER_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "os/file.h"

namespace gfxdepot::fixtures {

struct Library {
  std::string name = "demo";
  // Its first number is the soname's.
  std::string version = "1.0";
  // With none, the library has no device code.
  std::vector<std::string> targets = {"gfx1030", "gfx1100"};
  // "linux" or "windows".
  std::string os = "linux";
  int hip_major = 6;
  int code_object_version = 4;
  // Translation units, each of which gives one bundle.
  int bundles = 1;
  // 2 or 3 for compressed bundles of that version.
  int compressed_version = 0;
  // Adds a kernel named "hog" that needs RDNA3's large register file.
  bool oversized_kernel = false;
  // Adds a lazy Tensile pack for the same targets.
  bool tensile_pack = false;
  // Adds share/filler with this many random bytes, which differ by version.
  size_t filler_size = 0;
};

// Writes lib/libNAME.so.VERSION with its soname's link and lib/NAME/library/,
// or for Windows NAME.dll and library/. The folder can be uploaded as it is.
absl::Status WriteLibrary(const Path& folder, const Library& library = {});

// The same as an archive; see WriteArchive for the kinds.
absl::Status WriteLibraryArchive(const Path& file, const Library& library = {});

// The bytes of the shared library alone.
absl::StatusOr<std::string> BuildBinary(const Library& library);

// A bare code object, with one kernel or with none.
absl::StatusOr<std::string> BuildCodeObject(const std::string& target,
                                            bool empty = false);

// A bundle as a file of its own, plain or of that compressed version.
absl::StatusOr<std::string> BuildBundle(const std::vector<std::string>& targets,
                                        int compressed_version = 0);

// Bytes that do not compress, and are the same for the same seed.
std::string RandomBytes(size_t size, const std::string& seed);

// Writes a file, and the folders above it.
absl::Status Put(const Path& file, const std::string& content);

}  // namespace gfxdepot::fixtures

#endif  // GFXDEPOT_TESTING_PACKS_LIBRARY_WRITER_H_
