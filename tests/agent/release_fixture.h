// The test library within a release: beside libraries that have no GPU code,
// and an SDK.

#ifndef GFXDEPOT_TESTS_AGENT_RELEASE_FIXTURE_H_
#define GFXDEPOT_TESTS_AGENT_RELEASE_FIXTURE_H_

#include <string>
#include <vector>

#include "tests/agent/host_fixture.h"

namespace gfxdepot::tests {

class ReleaseFixture : public HostFixture {
 protected:
  ReleaseFixture();

  // Builds a library whose soname is its file's name. It links the `needed`
  // files, and `options` are the linker's.
  static void Link(const Path& file, const std::vector<Path>& needed = {},
                   const Arguments& options = {});

  // A new folder with a hipBLAS for the pack's rocBLAS, a hipcc and headers.
  Path Sdk(const Path& pack);

  // Runs in the scratch folder, with the built gfxdepot on PATH.
  ProcessResult Shell(const std::string& script) const;

  // What `env` sets.
  Variables EnvOf(const Path& root) const;

  Path At(const std::string& name) const { return scratch_.path() / name; }
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_AGENT_RELEASE_FIXTURE_H_
