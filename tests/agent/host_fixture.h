// A simulated host on which the built program installs the test library.

#ifndef GFXDEPOT_TESTS_AGENT_HOST_FIXTURE_H_
#define GFXDEPOT_TESTS_AGENT_HOST_FIXTURE_H_

#include <map>
#include <string>
#include <vector>

#include "proto/sync.pb.h"
#include "testing/simulation/simulated_host.h"
#include "testing/simulation/test_library.h"
#include "tests/harness/program.h"

namespace gfxdepot::tests {

// The program without the server's commands.
inline constexpr char kHostProgram[] = "cli/gfxdepot-host";

// By path: the digest of each file and the target of each link. gfxdepot's own
// folder within a program's is left out.
using Snapshot = std::map<std::string, std::string>;
Snapshot SnapshotOf(const Path& folder);

// With GFXDEPOT_TEST_HIP6 naming a prefix that holds HIP 6, it uses that.
class HostFixture : public ::testing::Test {
 protected:
  HostFixture();

  static int HipMajor();

  // A space, except on HIP 6, which cannot load code from such a path.
  static std::string Gap() { return HipMajor() == 6 ? "_" : " "; }

  // A new folder that holds the library.
  Path Pack(simulation::TestLibrary library = {});

  // A program whose own rocBLAS, release 1, has kernels only for gfx900.
  // Returns the folder of its libraries, beneath `top`.
  static Path InstallProgram(const Path& top, int release = 1);

  // On the host, with root_ as the default root.
  ProcessResult Run(const Arguments& arguments) const;
  // `sync`, with --json.
  ProcessResult Sync(const Arguments& arguments) const;

  // The version that programs get from the root: "0.1", or "" for none.
  std::string VersionInUse() const;

  const TempFolder scratch_ = simulation::SharedTempFolder();
  const simulation::SimulatedHost host_ =
      simulation::SimulatedHost::Create({"gfx1030"}).value();
  Path root_ = scratch_.path() / "root";
  Path program_ = kHostProgram;
  EnvironmentChanges environment_ = host_.environment();

 private:
  int packs_ = 0;
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_AGENT_HOST_FIXTURE_H_
