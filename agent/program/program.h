// A program: all that its process will load. Nothing here runs it.

#ifndef GFXDEPOT_AGENT_PROGRAM_PROGRAM_H_
#define GFXDEPOT_AGENT_PROGRAM_PROGRAM_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/program/place.h"
#include "artifact/ingest/installed.h"
#include "gpu/programs.h"
#include "os/this_process.h"
#include "policy/program.h"

namespace gfxdepot::agent {

// A library or a command with GPU code in it, or in files of its own.
struct GpuFile {
  const std::string& name() const { return code.library.name(); }
  bool lost_kernels() const { return kernels && kernels_folder.empty(); }

  Path path;
  std::string soname = {};
  // The checker can load it, as it cannot a command or a module of Python's.
  bool loadable = true;
  // See policy::CodeFile.
  bool expendable = false;
  artifact::InstalledCode code = {};
  // For a library with Tensile kernels: those that it finds, and their folder,
  // which is empty if it finds none.
  std::optional<v1::Library> kernels = {};
  Path kernels_folder = {};
  // The kpack archives in which it looks for its code.
  std::vector<Path> archives = {};
};

// One of the ways in which a program can use a GPU: an engine, such as
// libggml-hip.so, with its ROCm; or a copy of ROCm by itself.
struct BackEnd {
  // That of the engine, or of the copy.
  Path folder;
  // Where the program has ROCm's libraries for it. Empty if it has none.
  Path copy = {};
  // It takes them from outside the program, and a library path could lead it to
  // others. On Windows it is given new ones in the folder that it takes them
  // from, which is then its `copy`.
  bool shares_rocm = false;
  // Where it is installed, if it is a part of Python's packages.
  Path site_packages = {};
  std::string os = {};
  std::string cpu = {};
  // Empty if it is not found, as the driver's is not from another system.
  Path hip = {};
  uint32_t hip_major = 0;
  // "7.2", or the major alone. Empty if nothing tells.
  std::string hip_version = {};
  std::optional<bool> reads_kpack = {};
  // Null unless it is one of a known program.
  const gpu::KnownProgram* known = nullptr;
  std::vector<GpuFile> gpu_files = {};
  // Every library, under each name that finds it once it is loaded.
  std::map<std::string, Path> loaded = {};
  // The program's folders in which its libraries are looked for.
  std::vector<Path> own_folders = {};
  std::vector<policy::UnmetNeed> unmet = {};
  // Why its libraries cannot open their kernels where they are. Usually empty.
  std::string path_trouble = {};
  // What could not be checked, or was left out of account.
  std::vector<std::string> notes = {};
};

// What a verdict on each goes by. Pure.
policy::BackEnd Judged(const BackEnd& back_end);
std::vector<policy::BackEnd> Judged(absl::Span<const BackEnd> back_ends);

// Whether it has GPU code beside ROCm's. Pure.
bool HasEngine(const BackEnd& back_end);

// Nobody knows which libraries of a copy with no engine its programs call. So
// once some have been renewed, the others become expendable. Pure.
void SpareAllBut(const std::set<std::string>& renewed, BackEnd& back_end);

// The alternatives that the program has, as it would start under `variables`.
// None if it has no GPU code. `count_kernels` takes longer, and serves the
// substitutions that depend on each kernel's registers.
absl::StatusOr<std::vector<BackEnd>> ExamineProgram(const ProgramPlace& place,
                                                    const Variables& variables,
                                                    bool count_kernels = false);

// One library's file, with the kernels that it finds by itself. Nothing if it
// has no part in a GPU's work.
std::optional<GpuFile> ExamineLibrary(const Path& file);

// The files and folders whose change calls for another look at the program.
std::vector<std::string> WatchedPaths(const ProgramPlace& place,
                                      absl::Span<const BackEnd> back_ends);
// Changes when one of them does. It reads no content.
std::string StampOfPaths(absl::Span<const std::string> paths);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_PROGRAM_H_
