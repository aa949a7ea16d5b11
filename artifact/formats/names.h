// What the paths within an artifact say. Letter case never matters here.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_NAMES_H_
#define GFXDEPOT_ARTIFACT_FORMATS_NAMES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/target.h"

namespace gfxdepot::artifact {

// Of "a/b/c": "a/b" and "c". The top folder is "".
absl::string_view FolderOf(absl::string_view path);
absl::string_view NameOf(absl::string_view path);
std::string JoinPath(absl::string_view folder, absl::string_view name);

// Target::Parse, remembered: an artifact names a few targets very often.
std::optional<gpu::Target> ParseTarget(absl::string_view text);

// The targets that are whole words of the last name in `path`.
std::vector<gpu::Target> TargetsInName(absl::string_view path);

// What a file is to Tensile.
enum class Role {
  kNone,
  // TensileLibrary.dat, TensileLibrary_A.dat, TensileLibrary_lazy_A.dat.
  kIndex,
  // Any other TensileLibrary_*.dat.
  kShard,
  // TensileLibrary_*.co, TensileLibrary_*.hsaco, Kernels.so-*.hsaco.
  kCode,
};
Role RoleOf(absl::string_view path);

// An index or shard of a YAML build, whose content is not read.
bool IsYaml(absl::string_view path);

// The last name in lower case, without .dat, .dat.zlib, .yaml, .co or .hsaco.
std::string StemOf(absl::string_view path);

// Whether a loader would ask for it by this name: librocblas.so.4, rocblas.dll.
bool IsSharedLibraryName(absl::string_view name);

// Whether a library's file name starts as those of ROCm do.
bool IsNamedAsOfRocm(absl::string_view name);

// "rocblas", for lib/librocblas.so.4.4 and for rocblas.dll.
std::string LibraryNameOf(absl::string_view path);

// The binary that a unit of a kpack archive was moved out of: the unit's name,
// without the "#" and the number of its bundle.
absl::string_view BinaryOfKpackUnit(absl::string_view name);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_NAMES_H_
