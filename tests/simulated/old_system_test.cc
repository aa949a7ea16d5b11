// The tarball and the rpm, which `./dev test --real` makes, under the oldest C
// library that they are for.

#include <cstdlib>
#include <string>

#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "testing/packs/library_writer.h"
#include "testing/simulation/simulated_host.h"
#include "tests/harness/program.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;

class OldSystemTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(std::getenv("GFXDEPOT_PACKAGES"), nullptr)
        << "run ./dev test --real";
  }

  ProcessOptions Shell(const std::string& script) const {
    ProcessOptions shell = Gfxdepot({}, environment_);
    shell.arguments = {"sh", "-ec", script};
    shell.folder = folder_.path();
    return shell;
  }

  ProcessResult Run(const std::string& script) const {
    return RunProcess(Shell(script), absl::Minutes(5)).value();
  }

  const TempFolder folder_ = simulation::SharedTempFolder();
  EnvironmentChanges environment_;
};

// conda-forge builds its HIP for such systems.
TEST_F(OldSystemTest, TheTarballServesUploadsAndProves) {
  ASSERT_THAT(Run(R"(
      tar -xf "$GFXDEPOT_PACKAGES"/gfxdepot-*.tar.gz --strip-components=1
      cp -a "$GFXDEPOT_PACKAGES"/glibc "$GFXDEPOT_PACKAGES"/driver.so .
      patchelf --set-interpreter "$PWD"/glibc/ld-linux-x86-64.so.2 bin/gfxdepot libexec/gfxdepot/*)"),
              ExitsWith(0));
  ASSERT_OK(fixtures::WriteLibrary(folder_.path() / "build"));
  const std::string gfxdepot =
      "LD_LIBRARY_PATH=$PWD/glibc:$GFXDEPOT_HIP6_PREFIX/lib exec bin/gfxdepot ";
  Process server =
      Process::Start(
          Shell(gfxdepot +
                "serve --data data --listen 127.0.0.1:0 --http 127.0.0.1:0"))
          .value();
  const std::string line = server.AwaitLine("listening on").value();
  std::string address;
  ASSERT_TRUE(RE2::PartialMatch(line, R"((127\.0\.0\.1:\d+))", &address))
      << line;

  const auto host = simulation::SimulatedHost::Create({"gfx1031"}).value();
  environment_ = host.environment();
  environment_["GFXDEPOT_SERVER"] = address;
  environment_["GFXDEPOT_TOKEN_FILE"] = "data/admin.token";
  environment_["LD_PRELOAD"] = folder_.path() / "driver.so";
  ASSERT_THAT(Run(gfxdepot + "upload build"), ExitsWith(0));
  EXPECT_THAT(Run(gfxdepot + "sync --root root --check-user $(id -un)"),
              ExitsWith(0, "proven on gfx1031 as gfx1030"));
  EXPECT_THAT(Run(gfxdepot + "host list --json").output,
              HasSubstr(R"("glibc": "2.28")"));
  EXPECT_THAT(Run(gfxdepot + "coverage"), ExitsWith(0, "(1 proven)"));
  EXPECT_THAT(Run(gfxdepot + "fetch --device gfx1100 --output cut.tar.zst"),
              ExitsWith(0));
}

TEST_F(OldSystemTest, TheRpmInstallsIntoAnEmptyFolderAndLeavesIt) {
  const std::string rpm = R"(unshare --map-root-user rpm --root "$PWD/top" )";
  ASSERT_THAT(Run(rpm + R"(--install "$GFXDEPOT_PACKAGES"/gfxdepot-*.rpm)"),
              ExitsWith(0));
  const Path top = folder_.path() / "top";
  for (const std::string unit : {"agent", "server"}) {
    EXPECT_THAT(ReadFile(top / absl::StrCat("usr/lib/systemd/system/gfxdepot-",
                                            unit, ".service")),
                IsOkAndHolds(HasSubstr("ExecStart=/usr/bin/gfxdepot ")));
    EXPECT_TRUE(Exists(top / absl::StrCat("etc/gfxdepot/", unit, ".conf")));
  }
  const auto host = simulation::SimulatedHost::Create({"gfx1030"}).value();
  environment_ = host.environment();
  EXPECT_THAT(Run("top/usr/bin/gfxdepot validate"),
              ExitsWith(0, "fp32: passed"));
  environment_.clear();
  ASSERT_THAT(Run(rpm + "--erase gfxdepot"), ExitsWith(0));
  EXPECT_FALSE(Exists(top / "usr/lib/gfxdepot"));
}

}  // namespace
}  // namespace gfxdepot::tests
