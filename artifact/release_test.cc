// Several archives as one artifact, and what that needs.

#include <string>
#include <vector>

#include "artifact/test_base.h"
#include "testing/packs/archive_writer.h"

namespace gfxdepot::artifact {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using fixtures::Member;

class ReleaseTest : public ArtifactTest {
 protected:
  ReleaseTest() { EXPECT_OK(fixtures::WriteLibraryArchive(At("demo.deb"))); }

  void Pack(const std::string& name, const std::vector<Member>& members) const {
    ASSERT_OK(fixtures::WriteArchive(At(name), members));
  }

  Ingested ReadAll(const Names& names) {
    std::vector<Source> sources;
    for (const std::string& name : names) sources.push_back({At(name), name});
    return Ingest(sources, {.name = "rocm", .version = "1"}, *spool_).value();
  }
};

TEST_F(ReleaseTest, ArchivesOfAnyKindsInAnyOrderAreTheirOneFolder) {
  const std::string front =
      fixtures::BuildBinary({.name = "hipblas", .targets = {}}).value();
  const Member header = {"include/demo.h", "int demo();"};
  Pack("front.rpm", {{"lib/libhipblas.so.1", front}, header});
  Pack("dev.whl", {header, {"lib/cmake/demo-config.cmake", "# demo"}});
  Pack("links.tar.zst", {{"lib/libdemo.so", "libdemo.so.1", S_IFLNK | 0777}});
  const Ingested all =
      ReadAll({"demo.deb", "front.rpm", "dev.whl", "links.tar.zst"});
  ASSERT_THAT(ProblemsOf(all.summary), IsEmpty());
  EXPECT_EQ(ReadAll({"links.tar.zst", "dev.whl", "front.rpm", "demo.deb"})
                .summary.id(),
            all.summary.id());
  ASSERT_OK(WriteTree(Cut::Whole(*all.manifest), *spool_, upload_));
  EXPECT_THAT(ReadFile(upload_ / "lib/libhipblas.so.1"), IsOkAndHolds(front));
  EXPECT_OK(ExamineTarget(upload_ / "lib/libdemo.so"));
  EXPECT_EQ(ReadAll({"upload"}).summary.id(), all.summary.id());
}

TEST_F(ReleaseTest, TwoThingsAtOnePathNameBothArchives) {
  Pack("a.tar", {{"share/notes", "one"}});
  for (const Member& other : {Member{"share/notes", "two"},
                              Member{"share/notes", "x", S_IFLNK | 0777},
                              Member{"share/notes/inner", "one"}}) {
    ASSERT_OK(RemoveTree(At("b.tar")));
    Pack("b.tar", {other});
    const absl::Status status =
        CheckNoFatalProblem(ReadAll({"a.tar", "demo.deb", "b.tar"}).summary);
    EXPECT_EQ(ReasonOf(status), "CONFLICTING_FILES");
    EXPECT_THAT(std::string(status.message()),
                AllOf(HasSubstr("share/notes"), HasSubstr("a.tar"),
                      HasSubstr("b.tar")));
  }
}

TEST_F(ReleaseTest, ADamagedArchiveIsNamed) {
  ASSERT_OK(
      fixtures::Put(At("cut.deb"), ReadFile(At("demo.deb"))->substr(0, 500)));
  EXPECT_THAT(
      std::string(CheckNoFatalProblem(ReadAll({"demo.deb", "cut.deb"}).summary)
                      .message()),
      HasSubstr("cut.deb"));
}

TEST_F(ReleaseTest, AFolderOfPackagesStandsForThem) {
  Pack("dev.deb", {{"include/demo.h", "int demo();"}});
  const std::string id = ReadAll({"demo.deb", "dev.deb"}).summary.id();
  Put("SHA256SUMS", "none");
  for (const char* name : {"demo.deb", "dev.deb"}) {
    ASSERT_OK(Rename(At(name), upload_ / name));
  }
  const v1::ArtifactSummary found = ReadAll({"upload"}).summary;
  EXPECT_THAT(ProblemsOf(found), ElementsAre("NOT_A_PACKAGE"));
  EXPECT_EQ(found.id(), id);
}

TEST_F(ReleaseTest, TheNeedsAreThoseOfAllButPlugIns) {
  const std::string newer =
      fixtures::BuildBinary({.name = "hipblas", .targets = {}, .hip_major = 7})
          .value();
  Pack("plugin.tar", {{"lib/plugins/libextra.so", newer}});
  Pack("front.tar", {{"lib/libhipblas.so.1", newer}});
  EXPECT_EQ(ReadAll({"demo.deb", "plugin.tar"}).summary.needs().hip_major(), 6);
  EXPECT_EQ(ReadAll({"demo.deb", "front.tar"}).summary.needs().hip_major(), 7);
}

}  // namespace
}  // namespace gfxdepot::artifact
