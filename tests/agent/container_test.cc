// Layers and CDI files. site_test.cc gives a layer to a real tool.

#include <google/protobuf/util/json_util.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "proto/cdi.pb.h"
#include "proto/transfer.pb.h"
#include "testing/packs/library_writer.h"
#include "tests/agent/release_fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

class ContainerTest : public ReleaseFixture {
 protected:
  ProcessResult Fetch(const std::string& file, Arguments more = {}) const {
    more.insert(more.begin(), {"fetch", "--from", pack_, "--device", "gfx1031",
                               "--output", At(file)});
    return Run(more);
  }

  v1::CdiSpec::Edits Edits() const {
    v1::CdiSpec spec;
    EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(
                    ReadFile(cdi_).value(), &spec)
                    .ok());
    return spec.devices(0).container_edits();
  }

  const Path pack_ = Pack();
  const Path cdi_ = At("cdi/gfxdepot.json");
};

TEST_F(ContainerTest, ALayerIsTheSameEachTimeAndItsCompactLibraryIsProven) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  for (const std::string ending : {".tar", ".tar.gz", ".tar.zst"}) {
    const ProcessResult first =
        Fetch("a" + ending, {"--prefix", "opt/blas/", "--json"});
    ASSERT_THAT(first, ExitsWith(0));
    const auto report = OutputOf<v1::FetchReport>(first);
    EXPECT_EQ(report.environment().at("LD_LIBRARY_PATH"), "/opt/blas/lib");
    EXPECT_EQ(report.environment().at("HSA_OVERRIDE_GFX_VERSION"), "10.3.0");
    EXPECT_EQ(report.tar_bytes(), ExamineTarget(At("a" + ending))->size);
    ASSERT_THAT(
        Shell("find " + pack_.string() + " -exec touch -h -d 2011-01-01 {} +"),
        ExitsWith(0));
    ASSERT_THAT(Fetch("b" + ending, {"--prefix", "/opt/blas"}), ExitsWith(0));
    EXPECT_THAT(Shell(absl::StrCat("cmp a", ending, " b", ending)),
                ExitsWith(0));
  }
  ASSERT_THAT(Shell("tar -xf a.tar.gz"), ExitsWith(0));
  EXPECT_LT(ExamineTarget(At("opt/blas/lib/librocblas.so.0"))->size,
            ExamineTarget(pack_ / "lib/librocblas.so.0")->size);
  EXPECT_THAT(Run({"validate", At("opt/blas")}),
              ExitsWith(0, "is proven on gfx1031"));
}

TEST_F(ContainerTest, WhatIsNoLayerIsRefusedAndNothingIsLost) {
  ASSERT_OK(fixtures::Put(At("notes.tar"), "my notes"));
  EXPECT_THAT(Fetch("notes.tar"), ExitsWith(1));
  EXPECT_THAT(ReadFile(At("notes.tar")), IsOkAndHolds("my notes"));
  EXPECT_THAT(Fetch("a.tar.xz"), ExitsWith(2, ".tar.zst"));
  EXPECT_THAT(Fetch("a.tar", {"--prefix", "/opt/../../x"}),
              ExitsWith(2, "cannot be a prefix"));
  EXPECT_THAT(Fetch("folder", {"--prefix", "/opt"}), ExitsWith(2, "FILE.tar"));
  EXPECT_THAT(Run({"fetch", "--from", pack_, "--output", "oci://x/y"}),
              ExitsWith(2, "no URL"));
}

TEST_F(ContainerTest, TheCdiFileFollowsWhatIsInService) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1031", "gfx803"}));
  ASSERT_THAT(Run({"sync", "--from", pack_, "--cdi-file", cdi_}), ExitsWith(0));
  EXPECT_THAT(ReadFile(cdi_),
              IsOkAndHolds(Run({"env", "--format", "cdi"}).output));
  EXPECT_THAT(*ReadFile(cdi_), HasSubstr("\"cdiVersion\""));
  const std::string first = RealOrSame(root_ / "rocblas/current");
  EXPECT_EQ(Edits().mounts(0).host_path(), first);
  EXPECT_THAT(Edits().mounts(0).options(), Contains("ro"));
  EXPECT_THAT(Edits().env(), ElementsAre("HSA_OVERRIDE_GFX_VERSION=10.3.0",
                                         "LD_LIBRARY_PATH=" + first + "/lib"));
  ASSERT_THAT(Run({"sync", "--from", Pack({2})}), ExitsWith(0));
  EXPECT_THAT(Edits().mounts(0).host_path(), Not(EndsWith(first)));
  ASSERT_THAT(Run({"rollback"}), ExitsWith(0));
  EXPECT_EQ(Edits().mounts(0).host_path(), first);
  ASSERT_THAT(Run({"rollback", "--original"}), ExitsWith(0));
  EXPECT_FALSE(Exists(cdi_));
}

TEST_F(ContainerTest, OnlyTheRootsOwnCdiFileIsReplacedOrRemoved) {
  ASSERT_THAT(Run({"sync", "--from", pack_, "--cdi-file", cdi_}), ExitsWith(0));
  const Arguments other = {"sync",      "--from",     pack_, "--root",
                           At("other"), "--cdi-file", cdi_};
  EXPECT_THAT(Run(other), ExitsWith(1, "is not the CDI file of"));
  ASSERT_THAT(Run({"sync", "--from", pack_, "--forget", "cdi-file"}),
              ExitsWith(0));
  EXPECT_FALSE(Exists(cdi_));
  EXPECT_THAT(Run(other), ExitsWith(0));
  EXPECT_THAT(Run({"sync", "--from", pack_, "--cdi-file", At("cdi")}),
              ExitsWith(2, ".json"));
}

}  // namespace
}  // namespace gfxdepot::tests
