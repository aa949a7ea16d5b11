// Archives of every kind, sound, damaged and unsafe.

#include <sys/stat.h>
#include <zip.h>

#include "artifact/test_base.h"

namespace gfxdepot::artifact {
namespace {

using fixtures::Member;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class ArchiveTest : public ArtifactTest {
 protected:
  // A sound library, and `more`.
  v1::ArtifactSummary ReadWith(const std::string& name,
                               std::vector<Member> more) {
    more.insert(more.begin(),
                {"demo.bin", fixtures::BuildBinary(library_).value()});
    EXPECT_OK(fixtures::WriteArchive(At(name), more));
    return Read(At(name)).summary;
  }

  absl::Status Refusal(const std::string& content) {
    EXPECT_OK(fixtures::Put(At("pack.7z"), content));
    const Ingested found = Read(At("pack.7z"));
    EXPECT_FALSE(found.manifest);
    return CheckNoFatalProblem(found.summary);
  }

  fixtures::Library library_;
};

class EachKind : public ArchiveTest,
                 public ::testing::WithParamInterface<const char*> {
 protected:
  std::string Bytes() {
    library_.tensile_pack = true;
    library_.filler_size = 100'000;
    library_.os = "windows";
    EXPECT_OK(fixtures::WriteLibrary(upload_ / "for hip 6.2", library_));
    EXPECT_OK(fixtures::WriteArchive(At(GetParam()),
                                     fixtures::MembersOf(upload_).value()));
    return ReadFile(At(GetParam())).value();
  }
};

INSTANTIATE_TEST_SUITE_P(Archive, EachKind,
                         ::testing::Values("a.zip", "a.7z", "a.rar", "a.tar",
                                           "a.tar.gz", "a.tar.bz2", "a.tar.xz",
                                           "a.tar.zst", "a.deb", "a.rpm"));

TEST_P(EachKind, IsKnownByContentAndGivesTheFoldersArtifact) {
  ASSERT_OK(fixtures::Put(At("misnamed.txt"), Bytes()));
  const Ingested packed = Read(At("misnamed.txt"), {.version = "1"});
  ASSERT_OK(CheckNoFatalProblem(packed.summary));
  EXPECT_EQ(packed.summary.id(), Inspect({.version = "1"}).id());
}

TEST_P(EachKind, IsRefusedWhenTruncated) {
  const std::string bytes = Bytes();
  for (const size_t size : {bytes.size() / 3, bytes.size() * 9 / 10}) {
    EXPECT_EQ(ReasonOf(Refusal(bytes.substr(0, size))), "DAMAGED_ARCHIVE")
        << size;
  }
}

TEST_F(ArchiveTest, AFlippedBitFailsTheChecksum) {
  for (const char* name : {"a.zip", "a.7z", "a.tar.gz", "a.tar.xz"}) {
    ReadWith(name, {{"noise", fixtures::RandomBytes(200'000, "")}});
    std::string bytes = ReadFile(At(name)).value();
    bytes[bytes.size() - 50'000] ^= 1;
    EXPECT_EQ(ReasonOf(Refusal(bytes)), "DAMAGED_ARCHIVE") << name;
  }
}

TEST_F(ArchiveTest, AFailedDownloadIsNamed) {
  const auto names = [](const char* cause) {
    return StatusIs(absl::StatusCode::kDataLoss, HasSubstr(cause));
  };
  EXPECT_THAT(Refusal(""), names("empty"));
  EXPECT_THAT(Refusal("\r\n"), names("only 2 bytes"));
  EXPECT_THAT(
      Refusal("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"),
      names("Git LFS"));
  EXPECT_THAT(Refusal("\xEF\xBB\xBF\n\n<!DOCTYPE html>\n<html>"),
              names("HTML"));
  EXPECT_THAT(Refusal(fixtures::RandomBytes(5000, "")),
              names("not an archive"));
  EXPECT_THAT(Refusal(std::string("PK\5\6") + std::string(18, 0)),
              names("empty"));
}

TEST_F(ArchiveTest, AnEncryptedZipIsNamed) {
  ReadWith("a.zip", {});
  zip_t* zip = zip_open(At("a.zip").c_str(), 0, nullptr);
  ASSERT_EQ(zip_file_set_encryption(zip, 0, ZIP_EM_AES_256, "secret"), 0);
  ASSERT_EQ(zip_close(zip), 0);
  EXPECT_THAT(ProblemsOf(Read(At("a.zip")).summary),
              ElementsAre("ENCRYPTED_ARCHIVE"));
}

TEST_F(ArchiveTest, AMissingPathIsAnErrorAndNoProblem) {
  EXPECT_THAT(Ingest(At("nothing"), {}, *spool_),
              StatusIs(absl::StatusCode::kNotFound));
}

TEST_F(ArchiveTest, KeepsSpacesAndOtherAlphabetsAndTurnsBackslashes) {
  for (const char* name : {"a.zip", "a.7z", "a.tar.gz"}) {
    ReadWith(name, {{"说明 é\\Ünï.txt", "text"}});
    const Cut cut = Cut::Whole(Read(At(name)).manifest.value());
    EXPECT_EQ(cut.entries.back().path, "说明 é/Ünï.txt") << name;
  }
}

TEST_F(ArchiveTest, APackageAndAWheelStateTheirVersions) {
  EXPECT_EQ(ReadWith("a.deb", {}).version(), "1:2.3-4");
  library_.name = "rocrand";
  const v1::ArtifactSummary wheel = ReadWith(
      "a.whl", {{"torch-2.6.0+rocm6.2.dist-info/METADATA", "Name: torch"},
                {"torch/lib/libdemo.so", fixtures::BuildBinary({}).value()}});
  EXPECT_EQ(wheel.name(), "torch");
  EXPECT_EQ(wheel.version(), "2.6.0+rocm6.2");
}

TEST_F(ArchiveTest, AHardLinkBecomesACopy) {
  ReadWith("a.tar",
           {{.name = "copy.bin", .content = "demo.bin", .is_hard_link = true}});
  const Cut cut = Cut::Whole(Read(At("a.tar")).manifest.value());
  ASSERT_EQ(cut.entries.size(), 2);
  EXPECT_THAT(cut.entries[0].extents, ::testing::Not(IsEmpty()));
  EXPECT_EQ(cut.entries[0].extents, cut.entries[1].extents);
}

TEST_F(ArchiveTest, RefusesWhatCouldLeaveTheTreeOrGainRights) {
  const auto link = [](const char* name, const char* target) {
    return Member{name, target, S_IFLNK | 0777};
  };
  const std::vector<std::vector<Member>> cases = {
      {{"/etc/profile"}},
      {{"C:\\Windows\\x.dll"}},
      {{"a/../../x"}},
      {{"..\\x"}},
      {{"line\nbreak"}},
      {{"twice"}, {"./twice"}},
      {{"tool", "", S_IFREG | 04755}},
      {{"tool", "", S_IFREG | 02755}},
      {{"null", "", S_IFCHR | 0666}},
      {{"pipe", "", S_IFIFO | 0644}},
      {link("out", "/etc")},
      {link("a/out", "../..")},
      {link("here", "."), link("out", "here/..")},
      {{"real/file"}, link("alias", "real"), {"alias/file2"}},
      {{"alias/file"}, link("alias", "real")},
      {{"file"}, {"file/beneath"}},
      {{.name = "hard", .content = "../outside", .is_hard_link = true}},
      {{.name = "hard", .content = "absent", .is_hard_link = true}},
  };
  for (const std::vector<Member>& members : cases) {
    EXPECT_THAT(ProblemsOf(ReadWith("a.tar", members)),
                ElementsAre("UNSAFE_PATH"))
        << members.back().name;
  }
  EXPECT_THAT(ProblemsOf(ReadWith("a.zip", {{"../x"}})),
              ElementsAre("UNSAFE_PATH"));
  EXPECT_THAT(ProblemsOf(ReadWith("a.zip", {link("out", "../x")})),
              ElementsAre("UNSAFE_PATH"));
}

TEST_F(ArchiveTest, LetterCaseMakesDuplicatesOnlyOnWindows) {
  const std::vector<Member> pair = {{"Ünï.txt"}, {"üNÏ.TXT"}};
  EXPECT_THAT(ProblemsOf(ReadWith("a.tar", pair)), IsEmpty());
  library_.os = "windows";
  EXPECT_THAT(ProblemsOf(ReadWith("a.tar", pair)), ElementsAre("UNSAFE_PATH"));
}

TEST_F(ArchiveTest, NothingStaysWritableByAll) {
  ReadWith("a.tar", {{"open", "", S_IFREG | 0666}});
  EXPECT_EQ(Cut::Whole(Read(At("a.tar")).manifest.value()).entries[1].mode,
            0644);
}

TEST_F(ArchiveTest, PassesOnTheSinksFailure) {
  struct Refusing : PieceSink {
    absl::Status Put(const Digest&, absl::string_view) override {
      return absl::DataLossError("the server's disk");
    }
  } sink;
  ASSERT_OK(fixtures::WriteLibrary(upload_));
  EXPECT_THAT(Ingest(upload_, {}, sink),
              StatusIs(absl::StatusCode::kDataLoss, "the server's disk"));
}

}  // namespace
}  // namespace gfxdepot::artifact
