// Modules under Debian's module systems, and the manual's pages for clusters
// and containers.

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "testing/packs/archive_writer.h"
#include "testing/packs/library_writer.h"
#include "tests/agent/release_fixture.h"
#include "tests/harness/manual.h"
#include "tests/harness/module_systems.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;

class SiteTest : public ReleaseFixture {
 protected:
  SiteTest() {
    environment_ = server_.environment(environment_);
    const Path pack = Pack();
    EXPECT_OK(MakeFolders(At("downloads")));
    EXPECT_OK(fixtures::WriteArchive(At("downloads/blas.deb"),
                                     *fixtures::MembersOf(pack)));
    EXPECT_OK(fixtures::WriteArchive(At("downloads/sdk.tar.gz"),
                                     *fixtures::MembersOf(Sdk(pack))));
  }

  // With the page's folders in the scratch one.
  std::string CommandsOf(const Path& page) const {
    std::string script;
    for (const std::string& line : LinesOfManual(page, "sh")) {
      script +=
          absl::StrReplaceAll(line + "\n", {{" /sw/", " $PWD/sw/"},
                                            {" /opt/gfxdepot", " $PWD/root"},
                                            {" /run/", " $PWD/run/"}});
    }
    return script;
  }

  TestServer server_ = TestServer::Start().value();
};

TEST_F(SiteTest, ThePageForContainers) {
  const ProcessResult result = Shell(
      "gfxdepot upload downloads/* --name rocm --version 7.2.4\n"
      "umoci init --layout app; umoci new --image app:latest\n" +
      CommandsOf("containers.md") +
      "umoci unpack --rootless --image app:latest bundle");
  ASSERT_THAT(result, ExitsWith(0, "gfxdepot.local/libraries"));
  EXPECT_TRUE(Exists(At("run/cdi/gfxdepot.json")));
  EXPECT_THAT(Run({"validate", At("bundle/rootfs/opt/rocm")}),
              ExitsWith(0, "is proven"));
}

struct Language {
  friend void PrintTo(const Language& one, std::ostream* out) {
    *out << (one.system == ModuleSystem::kLmod ? "Lmod" : "Modules")
         << one.ending;
  }

  ModuleSystem system;
  std::string ending;
};

class ModuleTest : public SiteTest,
                   public ::testing::WithParamInterface<Language> {
 protected:
  // The folder has each sign that a shell, Tcl or Lua might take for its own.
  void WriteModule() const {
    ASSERT_THAT(Shell("gfxdepot upload downloads/*"), ExitsWith(0));
    ASSERT_THAT(Run({"fetch", "--device", "gfx90a", "--device", "gfx1031",
                     "--output", prefix_, "--modulefile",
                     At("modules/rocm/1" + GetParam().ending)}),
                ExitsWith(0));
  }

  // `show` prints the variables that steer GPUs.
  ProcessResult Job(const std::string& script) const {
    return Shell(absl::StrCat(
        DefineModule(GetParam().system), "module use $PWD/modules\n",
        R"(show() { echo "${HSA_OVERRIDE_GFX_VERSION--} ${ROCR_VISIBLE_DEVICES--}"; })",
        "\n", script));
  }

  const Path prefix_ = At("it's [exit] {a} `b`");
};

TEST_P(ModuleTest, ThePageForClusters) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  const ProcessResult result = Shell(
      absl::StrCat(DefineModule(GetParam().system),
                   "printf '#!/bin/sh\\nhipcc; echo as "
                   "$HSA_OVERRIDE_GFX_VERSION' >solver; chmod +x solver\n",
                   CommandsOf("clusters.md"), "gfxdepot coverage"));
  ASSERT_THAT(result, ExitsWith(0, "our hipcc\nas 10.3.0"));
  EXPECT_THAT(result.output, HasSubstr("rocm 7.2.4 is proven on gfx1031"));
  EXPECT_THAT(result.output, HasSubstr("(1 proven)"));
}

TEST_P(ModuleTest, GivesEachNodeItsOwnAndUnloadsWhole) {
  WriteModule();
  const std::string script = R"(
      export ROCM_PATH=/old HSA_OVERRIDE_GFX_VERSION=1.2.3; path=$PATH
      module load rocm/1; show; hipcc; echo "$ROCM_PATH"
      module unload rocm/1; echo "$ROCM_PATH"; [ "$path" = "$PATH" ])";
  const std::string rest = "our hipcc\n" + prefix_.string() + "\n/old\n";
  for (const auto& [gpus, shown] :
       {std::pair(Arguments{"gfx1031"}, "10.3.0 -\n"),
        std::pair(Arguments{"gfx90a"}, "- -\n"),
        std::pair(Arguments{}, "- -\n")}) {
    ASSERT_OK(host_.ReplaceGpus(gpus));
    EXPECT_THAT(Job(script), ExitsWith(0, shown + rest));
  }
  ASSERT_OK(host_.ReplaceGpus({"gfx908"}));
  const ProcessResult refused = Job("module load rocm/1");
  EXPECT_NE(refused.exit_code, 0);
  EXPECT_THAT(refused.errors, HasSubstr("serves no GPU in sight (gfx908)"));
}

TEST_P(ModuleTest, NeverShowsAnotherJobsGpu) {
  WriteModule();
  ASSERT_OK(host_.ReplaceGpus({"gfx906", "gfx90a", "gfx90a", "gfx90a"}));
  EXPECT_THAT(Job(R"(
      module load rocm/1; show
      export ROCR_VISIBLE_DEVICES=2; module unload rocm/1; show
      module load rocm/1; show; module unload rocm/1; show
      export ROCR_VISIBLE_DEVICES=0,1; module load rocm/1; module load rocm/1; show; module purge; show
      export ROCR_VISIBLE_DEVICES=0,3; module load rocm/1; show; module unload rocm/1; show)"),
              ExitsWith(0, "- 1,2,3\n- 2\n- 2\n- 2\n- 1\n- 0,1\n- 3\n- 0,3\n"));
}

INSTANTIATE_TEST_SUITE_P(
    , ModuleTest,
    ::testing::Values(Language{ModuleSystem::kLmod, ""},
                      Language{ModuleSystem::kLmod, ".lua"},
                      Language{ModuleSystem::kEnvironmentModules, ""}));

}  // namespace
}  // namespace gfxdepot::tests
