// Following a program's needs from file to file, as its loader would. A program
// for Windows is followed within its own folders alone, unless this is Windows.

#ifndef GFXDEPOT_AGENT_PROGRAM_LINKER_H_
#define GFXDEPOT_AGENT_PROGRAM_LINKER_H_

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/host/loader.h"
#include "artifact/ingest/installed.h"
#include "policy/program.h"

namespace gfxdepot::agent {

// Reads each file's headers, and the system's list of libraries, once.
class Binaries {
 public:
  // As ReadInstalledBinary. The reference lasts as long as this does.
  const absl::StatusOr<artifact::InstalledBinary>& At(const Path& file);
  const LibraryFiles& system() const { return system_; }

 private:
  std::map<Path, absl::StatusOr<artifact::InstalledBinary>> read_;
  const LibraryFiles system_ = LoaderLibraries({});
};

// What a program does for its libraries beside what their files say.
struct OwnSearch {
  // Its own folders, which come before the system's.
  std::vector<Path> first = {};
  // Those from which it may have loaded a library by its whole path.
  std::vector<Path> last = {};
  // If it was unpacked there, an absolute run path starts at this folder.
  Path top = {};
  // It puts `first` at the start of the library path.
  bool leads = false;
  // On Windows, the file of its process. A DLL beside that wins over all
  // others.
  Path executable = {};
};

// One process.
class Linker {
 public:
  struct Loaded {
    Path path;
    const artifact::InstalledBinary* binary;
    // The run paths that it hands down to what it needs.
    std::vector<Path> inherited = {};
  };

  // `binaries` must outlive it.
  Linker(Binaries& binaries, const Variables& variables, OwnSearch own);

  // Loads a command or a library, with all that it needs.
  void Load(const Path& file);

  // In the order of loading.
  const std::deque<Loaded>& files() const { return files_; }
  // See BackEnd::loaded.
  const std::map<std::string, Path>& names() const { return names_; }
  const std::vector<policy::UnmetNeed>& unmet() const { return unmet_; }

 private:
  void Add(const Path& file, const std::vector<Path>& inherited);
  void Meet(const Loaded& needer, const std::string& name);
  bool IsWindowsOwn(const Path& file) const;
  std::vector<Path> Candidates(const Loaded& needer, const std::string& name);
  std::vector<Path> RunPath(const Path& file, const std::string& list) const;
  Path FileIn(const Path& folder, const std::string& name, bool windows);
  void CheckVersions(const Loaded& needer);

  Binaries* binaries_;
  OwnSearch own_;
  std::vector<Path> library_path_;
  std::deque<Loaded> files_;
  std::set<Path> real_files_;
  std::map<std::string, Path> names_;
  std::set<std::string> versions_checked_;
  std::vector<policy::UnmetNeed> unmet_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_LINKER_H_
