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
      {{"twice", "one"}, {"./twice", "two"}},
      {{"twice"}, link("twice", "demo.bin")},
      {{"tool", "", S_IFREG | 04755}},
      {{"tool", "", S_IFREG | 02755}},
      {{"null", "", S_IFCHR | 0666}},
      {{"pipe", "", S_IFIFO | 0644}},
      {link("out", "/etc"), {"out/profile"}},
      {link("a/out", "../..")},
      {link("here", "."), link("out", "here/..")},
      {{"real/file"}, link("alias", "real"), {"alias/file2"}},
      {{"alias/file"}, link("alias", "real")},
      {{"file"}, {"file/beneath"}},
      {{.name = "hard", .content = "../outside", .is_hard_link = true}},
      {{.name = "hard", .content = "absent", .is_hard_link = true}},
  };
  for (const std::vector<Member>& members : cases) {
    EXPECT_EQ(ReasonOf(CheckNoFatalProblem(ReadWith("a.tar", members))),
              "UNSAFE_PATH")
        << members.back().name;
  }
  EXPECT_THAT(ProblemsOf(ReadWith("a.zip", {{"../x"}})),
              ElementsAre("UNSAFE_PATH"));
  EXPECT_THAT(ProblemsOf(ReadWith("a.zip", {link("out", "../x")})),
              ElementsAre("UNSAFE_PATH"));
}

TEST_F(ArchiveTest, AMacsSideFilesAreNoPartOfIt) {
  const std::string side("\0\5\26\7\0\2\0\0Mac OS X        ", 24);
  const std::string id = ReadWith("a.tar", {{"._notes", "text"}}).id();
  for (const char* name : {"a.tar", "a.zip"}) {
    EXPECT_EQ(ReadWith(name, {{"._notes", "text"},
                              {"./._demo.bin", side},
                              {"._Kernels.so-000-gfx1030.hsaco", side},
                              {".\\._other", side},
                              {".DS_Store", std::string("\0\0\0\1Bud1", 8)},
                              {"__MACOSX/", "", S_IFDIR | 0755},
                              {"__MACOSX/lib/._demo.bin", side}})
                  .id(),
              id);
  }
}

TEST_F(ArchiveTest, ARepeatWithTheSameContentIsIgnored) {
  std::vector<Member> members = {
      {"a", "text"},
      {"link", "a", S_IFLNK | 0777},
      {.name = "hard", .content = "a", .is_hard_link = true},
      {.name = "twin", .content = "link", .is_hard_link = true}};
  const std::string id = ReadWith("a.tar", members).id();
  members.insert(members.end(),
                 {members[0],
                  members[1],
                  members[2],
                  {.name = "./a", .content = "a", .is_hard_link = true},
                  {.name = "link", .content = "link", .is_hard_link = true}});
  EXPECT_THAT(id, ::testing::Not(IsEmpty()));
  EXPECT_EQ(ReadWith("a.tar", members).id(), id);
}

TEST_F(ArchiveTest, AnAbsoluteLinkIsMendedOrLeftOut) {
  const v1::ArtifactSummary summary = ReadWith(
      "a.deb", {{"usr/doc/LICENSE", "/usr/share/licenses/MIT", S_IFLNK | 0777},
                {"usr/doc/COPYING", "LICENSE", S_IFLNK | 0777},
                {"usr/lib/real"},
                {"usr/lib/self", "/usr/lib/self", S_IFLNK | 0777},
                {"lib", "usr/lib", S_IFLNK | 0777},
                {"usr/via", "/lib/real", S_IFLNK | 0777},
                {"usr/bin/alias", "/usr/lib/real", S_IFLNK | 0777}});
  EXPECT_THAT(ProblemsOf(summary),
              ElementsAre("LEFT_OUT_ABSOLUTE_LINK", "LEFT_OUT_ABSOLUTE_LINK",
                          "LEFT_OUT_ABSOLUTE_LINK"));
  Names links;
  for (const CutEntry& entry :
       Cut::Whole(Read(At("a.deb")).manifest.value()).entries) {
    if (entry.kind == CutEntry::Kind::kLink) links.push_back(entry.link_target);
  }
  EXPECT_THAT(links, ElementsAre("usr/lib", "../lib/real", "../lib/real"));
}

TEST_F(ArchiveTest, AnArchiveAroundOneArchiveGivesWhatThatHolds) {
  const std::string id = ReadWith("a.tar.gz", {}).id();
  const Member inner = {"out/a.tgz", ReadFile(At("a.tar.gz")).value()};
  ASSERT_OK(fixtures::WriteArchive(At("b.zip"), {{"README", "text"}, inner}));
  EXPECT_EQ(Read(At("b.zip")).summary.id(), id);
  ASSERT_OK(fixtures::WriteArchive(At("c.tar"),
                                   {{"b.zip", ReadFile(At("b.zip")).value()}}));
  EXPECT_EQ(Read(At("c.tar")).summary.id(), id);
  EXPECT_THAT(ProblemsOf(Read(At("b.zip")).summary),
              ElementsAre("INNER_ARCHIVE"));
  EXPECT_EQ(
      ReadWith(
          "beside.tar",
          {inner,
           {.name = inner.name, .content = inner.name, .is_hard_link = true}})
          .file_count(),
      2);
  ASSERT_OK(fixtures::WriteArchive(
      At("lfs.zip"), {inner, {"rocblas.dll", "version https://git-lfs.x"}}));
  EXPECT_THAT(ProblemsOf(Read(At("lfs.zip")).summary),
              ::testing::Contains("DAMAGED_FILE"));

  ASSERT_OK(fixtures::WriteArchive(At("two.zip"),
                                   {inner, {"out/b.tgz", inner.content}}));
  EXPECT_THAT(CheckNoFatalProblem(Read(At("two.zip")).summary).message(),
              HasSubstr("out/a.tgz, out/b.tgz; extract it"));
}

TEST_F(ArchiveTest, ACondaPackageGivesItsFilesAndItsVersion) {
  ReadWith("pkg.tar.zst", {});
  ASSERT_OK(fixtures::WriteArchive(At("info.tar.zst"), {{"info/index.json"}}));
  ASSERT_OK(fixtures::WriteArchive(
      At("a.zip"),
      {{"metadata.json", "{}"},
       {"info-roc-demo-6.3.3-h5a_1.tar.zst", *ReadFile(At("info.tar.zst"))},
       {"pkg-roc-demo-6.3.3-h5a_1.tar.zst", *ReadFile(At("pkg.tar.zst"))}}));
  const v1::ArtifactSummary summary = Read(At("a.zip")).summary;
  EXPECT_EQ(summary.version(), "6.3.3");
  EXPECT_EQ(summary.file_count(), 1);
  EXPECT_THAT(TargetsOf(summary), ElementsAre("gfx1030", "gfx1100"));
}

TEST_F(ArchiveTest, AVolumeIsNamedAsOneOfSeveral) {
  const auto expect_volume = [&](const char* name, const std::string& bytes) {
    ASSERT_OK(fixtures::Put(At(name), bytes));
    EXPECT_THAT(CheckNoFatalProblem(Read(At(name)).summary).message(),
                HasSubstr("one volume"))
        << name;
  };
  for (const char* name : {"a.7z", "a.zip"}) {
    ReadWith(name, {});
    const std::string bytes = ReadFile(At(name)).value();
    expect_volume("pack.001", bytes.substr(0, bytes.size() / 2));
    expect_volume("pack.Z02", bytes.substr(bytes.size() / 2, 200));
  }
  ReadWith("a.rar", {});
  std::string rar = ReadFile(At("a.rar")).value();
  rar[10] = 1;
  expect_volume("pack.part1.rar", rar);
}

TEST_F(ArchiveTest, RarsEncryptionIsNamed) {
  // Each header has a checksum, a size, a type and flags.
  const std::string main("....\3\1\0\0", 8);
  const std::string file_with_record("....\7\2\3\2\100.\1\1", 12);
  EXPECT_EQ(ReasonOf(Refusal(std::string("Rar!\x1A\7\1\0", 8) + main +
                             file_with_record + std::string(64, '.'))),
            "ENCRYPTED_ARCHIVE");
}

TEST_F(ArchiveTest, WhatMayBeSoundIsNotCalledDamaged) {
  ReadWith("a.rar", {});
  std::string rar = ReadFile(At("a.rar")).value();
  rar[rar.find("demo.bin")] ^= 1;
  EXPECT_THAT(Refusal(rar), StatusIs(absl::StatusCode::kDataLoss,
                                     HasSubstr("if another tool reads it")));
}

TEST_F(ArchiveTest, LetterCaseMakesDuplicatesOnlyOnWindows) {
  const std::vector<Member> pair = {{"Ünï.txt"}, {"üNÏ.TXT"}};
  EXPECT_THAT(ProblemsOf(ReadWith("a.tar", pair)), IsEmpty());
  library_.os = "windows";
  EXPECT_THAT(ProblemsOf(ReadWith("a.tar", pair)), ElementsAre("UNSAFE_PATH"));
}

TEST_F(ArchiveTest, OnlyForWindowsAreItsReservedNamesRefused) {
  for (const char* name :
       {"CON", "doc/nul.txt", "Aux .tar.gz", "com1/a", "LPT²", "doc/a:stream",
        "why?", "dot.", "space /a"}) {
    library_.os = "linux";
    EXPECT_THAT(ProblemsOf(ReadWith("a.tar", {{name}})), IsEmpty()) << name;
    library_.os = "windows";
    EXPECT_THAT(ProblemsOf(ReadWith("a.tar", {{name}})),
                ElementsAre("UNSAFE_PATH"))
        << name;
  }
  EXPECT_THAT(
      ProblemsOf(ReadWith("a.tar", {{"console"}, {"a.con"}, {"com10"}})),
      IsEmpty());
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
