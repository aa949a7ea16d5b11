// The parts of an artifact that go into a program's folder, each as a whole.

#ifndef GFXDEPOT_ARTIFACT_LIBRARY_UNIT_H_
#define GFXDEPOT_ARTIFACT_LIBRARY_UNIT_H_

#include <string>

#include "absl/status/statusor.h"
#include "artifact/cut.h"
#include "artifact/manifest.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// Where a program's folder keeps gfxdepot's own files. No upload takes it.
inline constexpr char kSwapFolder[] = ".gfxdepot-swap";
// The same in a prefix that a module stands for.
inline constexpr char kPrefixFolder[] = ".gfxdepot-prefix";

// The unit of all kpack archives, and its one folder. In TheRock's layouts that
// is beside the folder of the libraries.
inline constexpr char kKpackUnit[] = "kpack";
inline constexpr char kKpackFolder[] = ".kpack";

// `name` is that of a library of the summary, laid out as LibraryUnit does; of
// a library with no GPU code, such as "roctx64"; or kKpackUnit. kDataLoss if
// the artifact has no such thing.
absl::StatusOr<Cut> UnitNamed(const Manifest& manifest, const Cut& cut,
                              const std::string& name);

// Null if there is no such unit, or it has no binary.
const v1::FileEntry* BinaryOfUnit(const Manifest& manifest,
                                  const std::string& name);

bool IsKpackArchive(const v1::FileEntry& file);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_LIBRARY_UNIT_H_
