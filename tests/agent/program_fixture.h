// Folders that are shaped like people's programs, on a simulated host.

#ifndef GFXDEPOT_TESTS_AGENT_PROGRAM_FIXTURE_H_
#define GFXDEPOT_TESTS_AGENT_PROGRAM_FIXTURE_H_

#include <string>
#include <vector>

#include "tests/agent/host_fixture.h"

namespace gfxdepot::tests {

using Targets = std::vector<std::string>;

// Every entry beneath the folder, gfxdepot's own and empty folders too.
Snapshot WholeSnapshotOf(const Path& folder);

class ProgramFixture : public HostFixture {
 protected:
  ProgramFixture();

  // A library with GPU code, whose soname is its file's name.
  static void PutEngine(const Path& file, const Targets& targets);
  // One without.
  static void PutPlainLibrary(const Path& file);
  // The test rocBLAS, straight in the folder, with kernels for those.
  static void PutBlas(const Path& folder, const Targets& targets);
  // One that keeps its code in ../.kpack, and an archive there for it.
  static void PutKpackLibrary(const Path& file);
  static void PutKpack(const Path& top, const std::string& library,
                       const std::string& target);
  // A command that prints its variables.
  static void PutCommand(const Path& file);
  static void Patch(const Path& file, Arguments options);

  // On the host, from the user's shell.
  ProcessResult Start(const Arguments& arguments,
                      const EnvironmentChanges& more = {}) const;

  // The top of the simulated host's file system.
  Path Machine() const { return host_.sysfs_root().parent_path(); }

  const Path home_ = scratch_.path() / "home";
  const Path app_ = scratch_.path() / "It's mine";
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_AGENT_PROGRAM_FIXTURE_H_
