// Where this system's loader finds libraries, and where ROCm is put outside its
// search. Each system has one source for it, chosen at link time.

#ifndef GFXDEPOT_AGENT_HOST_LOADER_H_
#define GFXDEPOT_AGENT_HOST_LOADER_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "base/path.h"
#include "gpu/programs.h"
#include "os/this_process.h"

namespace gfxdepot::agent {

inline constexpr char kHipLibrary[] = "amdhip64";

// The name that programs ask for: "libamdhip64.so.7".
std::string LibraryFileName(absl::string_view library,
                            std::optional<int> major = std::nullopt);
// The inverse. Nothing for any other name.
std::optional<int> MajorInName(absl::string_view library,
                               absl::string_view file);

// It ignores letter case if the loader does.
struct LibraryNameOrder {
  bool operator()(const std::string& one, const std::string& other) const;
};

// By the name that is asked for.
using LibraryFiles = std::map<std::string, Path, LibraryNameOrder>;

// What the loader finds under these variables, for a file with no run path.
LibraryFiles LoaderLibraries(const Variables& variables);

// Folders that may hold HIP, best first. They need not exist.

// Those of the ROCm, the Python environment or the conda environment that the
// variables point at.
std::vector<Path> NamedRocmFolders(const Variables& variables);
// Those of AMD's and TheRock's packages, then pip's for this user and for all.
std::vector<Path> UsualRocmFolders(const Variables& variables);

// Those in which a program has a HIP of its own, if that must stand in where
// the driver has none: at the usual places, and of the program at `path`.
std::vector<Path> ProgramsRocmFolders(const Variables& variables);
std::vector<Path> RocmFoldersOfProgram(const Path& path);

// Where the program is installed. `machine` stands for the top of a Linux file
// system.
std::vector<Path> InstalledPaths(const gpu::KnownProgram& known,
                                 const Path& machine,
                                 const Variables& variables);

// What ends the name of a command's file.
extern const char* const kCommandEnding;

// `hip_folder`, then the others over which its release is spread.
std::vector<Path> CompanionFolders(const Path& hip_folder);

// Whether the name is that of a part of the C library, which belongs to the
// loader. No other folder's may stand in for the system's.
bool IsCLibrary(absl::string_view file);
// Whether the folder has a C or C++ runtime, as a whole system's or conda's
// does. On the library path, it would reach far more than ROCm.
bool HoldsLanguageRuntime(const Path& folder);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_LOADER_H_
