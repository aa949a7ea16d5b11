// A fresh copy of what a release has stored. README.md lists its parts.

#ifndef GFXDEPOT_TESTS_RELEASED_RELEASED_H_
#define GFXDEPOT_TESTS_RELEASED_RELEASED_H_

#include <array>
#include <string>

#include "os/file.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {

inline constexpr std::array kReleases = {"0.1.0"};

class Released : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { Unpack(""); }

  // Adds the fixture whose name has that after the release's.
  void Unpack(const std::string& suffix) const;

  std::string In(const std::string& name) const {
    return (folder_.path() / name).string();
  }

  // With the old admin token, and as if no time had passed.
  TestServer Serve(const std::string& data, Arguments flags = {}) const;

  // Names, modes, links and bytes.
  void ExpectSameFiles(const std::string& folder,
                       const std::string& other) const;

  // Each build comes back as it was uploaded, under its signature.
  void ExpectAllBuilds(const TestServer& server,
                       const std::string& channel_of_odd = "testing") const;

  // Also lists each record as the release did, and loses nothing to `gc`.
  void ExpectWhole(const TestServer& server) const;

 private:
  const TempFolder folder_ = TempFolder::Create().value();
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_RELEASED_RELEASED_H_
