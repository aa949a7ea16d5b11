// Small real builds, and whether a server holds them whole.

#ifndef GFXDEPOT_TESTS_SERVER_BUILDS_H_
#define GFXDEPOT_TESTS_SERVER_BUILDS_H_

#include <string>

#include "tests/harness/test_server.h"

namespace gfxdepot::tests {

// The folder of a library of that name, with `filler` bytes that are its own.
// It is built once.
std::string Build(const std::string& name, size_t filler = 1000);

// Whether `fetch --whole` gives Build(name) back.
::testing::AssertionResult ServesWhole(const EnvironmentChanges& environment,
                                       const std::string& name);

// The names of the server's artifacts, newest first, with spaces between.
std::string ArtifactNames(const TestServer& server);

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_SERVER_BUILDS_H_
