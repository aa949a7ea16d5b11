// A Windows PC: Wine, with cards in its registry and a stand-in for HIP. Paths
// are Linux's, unless a name says that they are for Windows.

#ifndef GFXDEPOT_TESTS_WINDOWS_PC_H_
#define GFXDEPOT_TESTS_WINDOWS_PC_H_

#include <map>
#include <string>
#include <vector>

#include "testing/simulation/test_library.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {

struct Card {
  std::string processor;
  std::string device_id;
  std::string name;
};

inline const Card kRadeon780M = {"gfx1103", "15BF", "AMD Radeon 780M Graphics"};
inline const Card kRadeon7900 = {"gfx1100", "744C", "AMD Radeon RX 7900 XTX"};

// One of the files that testing/windows builds.
Path Built(const std::string& name);

// Makes the folders above `to`.
void Copy(const Path& from, const Path& to);

// Each path beneath it, with the digest of its content.
std::map<std::string, std::string> ContentOf(const Path& folder);

// "C:\users\...".
std::string ForWindows(const Path& path);

class WindowsPc : public ::testing::Test {
 protected:
  // It has a 780M with its driver, and nothing else.
  WindowsPc();

  // HIP lists them in this order, and Windows in another.
  void PlugIn(const std::vector<Card>& cards);
  void RemoveDriversHip() const;

  // The first word is a program for Windows.
  ProcessOptions UnderWine(const Arguments& words) const;
  ProcessOptions Exe(Arguments arguments) const;
  ProcessResult Run(const ProcessOptions& options) const;
  ProcessResult Do(const Arguments& arguments) const {
    return Run(Exe(arguments));
  }
  // The command's answer, and a failure of the test if it exits otherwise.
  template <typename Message>
  Message Ask(Arguments arguments, int exit_code = 0) const {
    arguments.emplace_back("--json");
    const ProcessResult result = Do(arguments);
    EXPECT_THAT(result, ExitsWith(exit_code));
    return OutputOf<Message>(result);
  }
  // The reasons of what `doctor` finds.
  std::vector<std::string> Findings(const Arguments& programs = {}) const;

  // rocblas.dll and its kernels, as AMD has them: with nothing for a 780M.
  static void InstallRocblas(const Path& folder);
  // Returns the folder of its ROCm, which is `rocm` within lib/ollama.
  static Path InstallOllama(const Path& top, const std::string& rocm = "rocm");
  // Whether a program that takes its DLLs from that folder gets a right result.
  bool Multiplies(const Path& program, const Path& folder) const;

  // A community pack for these GPUs, as its makers lay it out. `ending` chooses
  // the kind of archive.
  Path Pack(int release = 2, simulation::Flaw flaw = simulation::Flaw::kNone,
            const std::string& ending = ".7z") const;

  const Path disk_;
  const Path home_;
  const Path local_ = home_ / "AppData/Local";
  const Path ollama_ = local_ / "Programs/Ollama";
  const Path work_ = disk_ / "work";
  EnvironmentChanges environment_;
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_WINDOWS_PC_H_
