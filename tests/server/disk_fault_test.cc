// A real server meets each kind of disk fault at each of its file operations.

#include "testing/faults/sweep.h"
#include "tests/server/builds.h"

namespace gfxdepot::tests {
namespace {

using ::gfxdepot::faults::Fault;
using ::gfxdepot::faults::FaultyDisk;
using ::testing::AnyOf;

// A data folder that holds "kept", and the garbage that "gone" has left.
const Path& Start() {
  static const TempFolder folder = [] {
    TempFolder made = TempFolder::Create().value();
    TestServer server = TestServer::Start({.data = made.path()}).value();
    EXPECT_THAT(server.Run({"upload", Build("kept")}), ExitsWith(0));
    EXPECT_THAT(server.Run({"upload", Build("gone")}), ExitsWith(0));
    EXPECT_THAT(server.Run({"artifact", "delete", "gone"}), ExitsWith(0));
    EXPECT_THAT(server.Stop(), ExitsWith(0));
    return made;
  }();
  return folder.path();
}

class DiskFault : public ::testing::TestWithParam<Fault> {
 protected:
  // Runs `command` under the fault at each point, and then `check` with whether
  // it was acknowledged. A server that was not killed must go on as it is.
  void Sweep(Arguments command,
             const std::function<void(const TestServer&, bool)>& check) {
    command.insert(command.end(), {"--retry-time", "0s"});
    const int points = faults::Sweep(GetParam(), [&](FaultyDisk& disk) {
      std::filesystem::copy(Start(), disk.folder(),
                            std::filesystem::copy_options::recursive);
      const auto variables = disk.environment();
      TestServer server = TestServer::Start({.environment = {variables.begin(),
                                                             variables.end()},
                                             .data = disk.folder()})
                              .value();
      disk.Arm();
      const ProcessResult result = server.Run(command);
      const bool done = result.exit_code == 0;
      SCOPED_TRACE(disk.struck() + "\n" + result.errors);
      if (GetParam() != Fault::kCrash) {
        disk.Recover();
        check(server, done);
        return;
      }
      server.Kill();
      disk.ForEachAftermath(done, [&](faults::Aftermath) {
        ASSERT_OK(server.Restart());
        check(server, done);
        server.Kill();
      });
    });
    EXPECT_GT(points, 10);
  }
};

TEST_P(DiskFault, AnUploadIsWholeOrAbsentAndCanBeRepeated) {
  Sweep({"upload", Build("new")}, [](const TestServer& server, bool done) {
    EXPECT_THAT(ArtifactNames(server),
                AnyOf("new kept", done ? "new kept" : "kept"));
    EXPECT_THAT(server.Run({"fsck"}), ExitsWith(0));
    if (!done) EXPECT_THAT(server.Run({"upload", Build("new")}), ExitsWith(0));
    EXPECT_TRUE(ServesWhole(server.environment(), "new"));
  });
}

TEST_P(DiskFault, ACollectionTakesNothingNeededAndCanBeRepeated) {
  Sweep({"gc"}, [](const TestServer& server, bool done) {
    if (!done) EXPECT_THAT(server.Run({"gc"}), ExitsWith(0));
    EXPECT_THAT(server.Run({"gc", "--dry-run", "--json"}),
                ExitsWith(0, R"("freed_bytes": "0")"));
    EXPECT_TRUE(ServesWhole(server.environment(), "kept"));
  });
}

INSTANTIATE_TEST_SUITE_P(Every, DiskFault,
                         ::testing::ValuesIn(faults::kAllFaults),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace gfxdepot::tests
