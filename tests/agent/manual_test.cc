// Runs the commands of the getting-started pages, on a simulated host.

#include "tests/harness/manual.h"

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "testing/packs/library_writer.h"
#include "testing/ports.h"
#include "tests/agent/host_fixture.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;

class ManualTest : public HostFixture {
 protected:
  ManualTest() {
    std::filesystem::create_directory(home_ / "bin");
    create_symlink(std::filesystem::absolute("cli/gfxdepot"),
                   home_ / "bin/gfxdepot");
    environment_["HOME"] = home_;
    environment_["GFXDEPOT_ROOT"] = root_;
  }

  ProcessOptions Shell(const std::string& script) const {
    ProcessOptions shell = Gfxdepot({}, environment_);
    shell.arguments = {"sh", "-exc", "PATH=$PWD/bin:$PATH\n" + script};
    shell.folder = home_;
    return shell;
  }

  ProcessResult RunScript(const std::string& script) const {
    return RunProcess(Shell(script), absl::Minutes(5)).value();
  }

  // The command that packs that release of the test library.
  std::string Tar(int release, const std::string& archive) {
    return absl::StrCat("tar -C ", Pack({release}).string(), " -czf ", archive,
                        " lib\n");
  }

  const Path home_ = scratch_.path();
};

// At a terminal, with a user who agrees to all.
TEST_F(ManualTest, OnePc) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  const Path ollama = InstallProgram(home_ / "ollama");
  const Snapshot original = SnapshotOf(ollama);
  for (const char* top : {"llama", "llama.cpp/build"}) {
    ASSERT_OK(
        simulation::WriteTestLibrary(home_ / top, {.hip_major = HipMajor()}));
    ASSERT_OK(Rename(home_ / top / "lib", home_ / top / "bin"));
  }
  std::string script = Tar(2, "rocblas.tar.gz");
  script += Tar(3, "rocblas-new.tar.gz");
  script +=
      "printf '#!/bin/sh\\necho under $HSA_OVERRIDE_GFX_VERSION' "
      ">llama/llama-server; chmod +x llama/llama-server\n";
  // The programs bring no HIP, so their loader must find it.
  if (HipMajor() == 6) script += "export LD_LIBRARY_PATH=$ROCM_PATH/lib\n";
  // No program of this machine's may be found, and fixed.
  script += "unset GFXDEPOT_SERVER SUDO_USER VIRTUAL_ENV CONDA_PREFIX\n";
  for (const std::string& line : LinesOfManual("one-pc.md", "sh")) {
    absl::StrAppend(&script,
                    "echo y | SHELL=/bin/sh script -qec 'PATH=$PWD/bin; ", line,
                    "' /dev/null\n");
  }
  const ProcessResult result = RunScript(script);
  ASSERT_THAT(result, ExitsWith(0, "under 10.3.0"));
  for (const std::string& line : LinesOfManual("one-pc.md", "text")) {
    EXPECT_THAT(result.output, HasSubstr(line));
  }
  EXPECT_TRUE(Exists(home_ / ".local/bin/llama-server-gpu"));
  EXPECT_EQ(SnapshotOf(ollama), original);
}

// With loopback in place of the page's addresses, and a data folder of its own.
TEST_F(ManualTest, Fleet) {
  const std::vector<int> ports = FreePorts(2).value();
  const std::string server = absl::StrCat("127.0.0.1:", ports[0]);
  environment_["GFXDEPOT_SERVER"] = server;
  environment_["GFXDEPOT_CA_FILE"] = "tls/ca.crt";
  environment_["GFXDEPOT_TOKEN_FILE"] = "data/admin.token";
  ASSERT_THAT(RunScript(Tar(2, "rocblas.tar.gz")), ExitsWith(0));
  std::vector<Process> daemons;
  const auto start = [&](const std::string& command, const char* ready) {
    daemons.push_back(Process::Start(Shell("exec " + command)).value());
    return daemons.back().AwaitLine(ready).status();
  };
  for (const std::string& line : LinesOfManual("fleet.md", "sh")) {
    const std::string command = absl::StrReplaceAll(
        line, {{"depot.example.com", "127.0.0.1"},
               {"0.0.0.0:7420", server},
               {"0.0.0.0:7421", absl::StrCat("127.0.0.1:", ports[1])},
               {"rack=7  ", "rack=7 --host-name mi50-1"},
               {" &", " --data data"}});
    if (absl::StartsWith(line, "gfxdepot serve")) {
      ASSERT_OK(start(command, "listening on"));
      ASSERT_THAT(RunScript("gfxdepot upload " + Pack().string()),
                  ExitsWith(0));
    } else if (absl::StartsWith(line, "gfxdepot agent")) {
      ASSERT_OK(start(command, "installed 0.1 (proven on gfx1030)"));
    } else {
      ASSERT_THAT(RunScript(command), ExitsWith(0));
    }
  }
  ASSERT_EQ(daemons.size(), 2);
  EXPECT_OK(daemons.back().AwaitLine("switched from 0.1 to 0.2"));
}

TEST_F(ManualTest, PublishingFromCi) {
  const TestServer server = TestServer::Start().value();
  environment_ = server.environment(environment_);
  environment_["BUILD_VERSION"] = "7.0~rc1";
  ASSERT_OK(fixtures::WriteLibrary(
      home_ / "install", {.targets = {"gfx90a", "gfx942", "gfx1100"}}));
  std::string script;
  for (const std::string& line : LinesOfManual("publishing.md", "sh")) {
    script += absl::StrReplaceAll(line + "\n",
                                  {{"depot.example.com", server.address()}});
  }
  ASSERT_THAT(RunScript(script), ExitsWith(0));
  EXPECT_THAT(
      server.Run({"resolve", "--channel", "nightly", "--device", "gfx942"}),
      ExitsWith(0, "7.0~rc1"));
}

}  // namespace
}  // namespace gfxdepot::tests
