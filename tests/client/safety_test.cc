// That commands on their default settings neither leak nor destroy a file.

#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "artifact/signature.h"
#include "testing/packs/library_writer.h"
#include "tests/client/fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;
using ::testing::SizeIs;

class Safety : public ServerTest {
 protected:
  ProcessResult FetchTo(const std::string& output, const Arguments& devices,
                        const std::string& from = "") {
    Arguments arguments = {"fetch", "-o", At(output)};
    for (const std::string& device : devices) {
      arguments.insert(arguments.end(), {"--device", device});
    }
    if (!from.empty()) arguments.insert(arguments.end(), {"--from", At(from)});
    return Run(arguments);
  }

  void WriteLibrary(const std::string& name, const fixtures::Library& library) {
    ASSERT_OK(fixtures::WriteLibrary(At(name), library));
  }
};

TEST_F(Safety, AnUploadNamesWhatItLeavesOutAndNeverTakesItsOwnSecrets) {
  const std::string pack = Pack();
  const std::string id = Ask<v1::ArtifactSummary>({"inspect", pack}).id();
  const std::string key =
      Write("pack1/ci.key", artifact::SigningKey::Generate().Pem());
  Write("pack1/.env", "TOKEN=" + ReadFile(server().admin_token_file()).value());
  EXPECT_EQ(Ask<v1::ArtifactSummary>({"inspect", pack}).id(), id);
  const auto report =
      Ask<v1::UploadReport>({"upload", pack, "--sign-key", key});
  EXPECT_EQ(report.artifact().id(), id);
  ASSERT_THAT(report.artifact().problems(), SizeIs(2));
  EXPECT_EQ(report.artifact().problems(0).reason(), "LEFT_OUT_TOKEN");
  EXPECT_THAT(Run({"upload", pack}), ExitsWith(0, "ci.key is left out"));
  EXPECT_THAT(Run({"upload", pack, "--allow-secret", ".env"}),
              ExitsWith(7, "this command was given"));
  EXPECT_THAT(
      Run({"upload", pack, "--sign-key", key, "--allow-secret", "ci.key"}),
      ExitsWith(7, "this command was given"));

  ASSERT_THAT(
      Run({"upload", pack, "--allow-secret", "ci.key", "--version", "2"}),
      ExitsWith(0));
  ASSERT_THAT(Run({"export", "rocblas=2", "-o", At("file")}), ExitsWith(0));
  EXPECT_THAT(Run({"import", At("file")}), ExitsWith(7, "ci.key holds"));
  EXPECT_THAT(Run({"import", At("file"), "--allow-secret", "ci.key"}),
              ExitsWith(0));
}

TEST_F(Safety, AnUploadSaysWhenItSortsBelowAnother) {
  const std::string pack = Pack();
  EXPECT_EQ(Ask<v1::UploadReport>({"upload", pack, "--version", "f3a"})
                .outranked_by(),
            "");
  EXPECT_THAT(Run({"upload", pack, "--version", "c07"}),
              ExitsWith(0, "c07 sorts below f3a"));
}

TEST_F(Safety, FetchSparesItsSource) {
  const std::string pack = Pack();
  const auto before = TreeOf(pack);
  ASSERT_THAT(FetchTo("a.zip", {"gfx906", "gfx1030"}, "pack1"), ExitsWith(0));
  ASSERT_OK(MakeLink("pack1", At("link")));
  std::filesystem::create_hard_link(At("a.zip"), At("twin.zip"));
  for (const auto& [output, from] : {std::pair("pack1/", "pack1"),
                                     {"link", "pack1"},
                                     {"link/new/cut", "pack1"},
                                     {"pack1/cut.zip", "link"},
                                     {".", "pack1"},
                                     {"link/../a.zip", "a.zip"},
                                     {"twin.zip", "a.zip"}}) {
    EXPECT_THAT(FetchTo(output, {"gfx906"}, from), ExitsWith(1, "overlaps"))
        << output;
  }
  EXPECT_EQ(TreeOf(pack), before);
  EXPECT_THAT(FetchTo(".", {"gfx906"}, "a.zip"), ExitsWith(0));
}

TEST_F(Safety, FetchSparesAnotherArchsCut) {
  Publish();
  ASSERT_THAT(FetchTo("out", {"gfx906"}), ExitsWith(0));
  const auto before = TreeOf(At("out"));
  EXPECT_THAT(FetchTo("out", {"gfx1030"}), ExitsWith(1, "code for gfx906"));
  Publish({.release = 2});
  EXPECT_THAT(FetchTo("out", {"gfx1030"}), ExitsWith(1, "code for gfx906"));
  EXPECT_EQ(TreeOf(At("out")), before);
  EXPECT_THAT(FetchTo("out", {"gfx906"}), ExitsWith(0));
  EXPECT_THAT(FetchTo("out", {"gfx906", "gfx1030"}), ExitsWith(0));
  EXPECT_THAT(FetchTo("out", {"gfx906"}), ExitsWith(1, "code for gfx1030"));
}

TEST_F(Safety, FetchTellsAnUpgradeFromAnotherArchsCut) {
  WriteLibrary("v1", {.targets = {"gfx1030"}, .tensile_pack = true});
  WriteLibrary("v2", {.version = "1.1",
                      .targets = {"gfx1030", "gfx1031"},
                      .tensile_pack = true});
  // Its substitute may as well be another GPU's own code.
  ASSERT_THAT(FetchTo("out", {"gfx1031"}, "v1"), ExitsWith(0));
  EXPECT_THAT(FetchTo("out", {"gfx1031"}, "v1"), ExitsWith(0));
  EXPECT_THAT(FetchTo("out", {"gfx1031"}, "v2"), ExitsWith(1, "gfx1030"));
  EXPECT_THAT(FetchTo("out", {"gfx1030", "gfx1031"}, "v2"), ExitsWith(0));
  Write("out/lib/libdemo.so.1.1", "damaged");
  EXPECT_THAT(FetchTo("out", {"gfx1030", "gfx1031"}, "v2"), ExitsWith(0));
  ASSERT_THAT(FetchTo("other", {"gfx1030"}, "v2"), ExitsWith(0));
  EXPECT_THAT(FetchTo("other", {"gfx1031"}, "v2"), ExitsWith(1, "gfx1030"));
}

TEST_F(Safety, WhatRootFetchesIntoAUsersFolderIsThatUsers) {
  constexpr uid_t kUser = 4321;
  ASSERT_OK(MakeFolders(At("home")));
  if (geteuid() != 0 || chown(At("home").c_str(), kUser, kUser) != 0) {
    GTEST_SKIP() << "this process cannot give a folder away";
  }
  Publish();
  Write("home/roots-own", "not fetched");
  for (const char* output : {"home", "home/new/cut/", "home/zips/a.zip"}) {
    ASSERT_THAT(FetchTo(output, {"gfx906"}), ExitsWith(0));
  }
  for (const auto& [path, content] : TreeOf(At("home"))) {
    struct stat info{};
    ASSERT_EQ(lstat((Path(At("home")) / path).c_str(), &info), 0);
    EXPECT_EQ(info.st_uid, path == "roots-own" ? 0 : kUser) << path;
  }
}

TEST_F(Safety, OnlyAFileOfItsOwnKindIsReplaced) {
  Publish();
  const std::string mine = Write("mine.zip", "my only copy");
  EXPECT_THAT(FetchTo("mine.zip", {"gfx906"}), ExitsWith(1, "is not a zip"));
  EXPECT_THAT(Run({"export", "rocblas", "-o", mine}),
              ExitsWith(1, "is not an export file"));
  EXPECT_EQ(ReadFile(mine).value(), "my only copy");
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(FetchTo("cut.zip", {"gfx906"}), ExitsWith(0));
    EXPECT_THAT(Run({"export", "rocblas", "-o", At("file")}), ExitsWith(0));
    EXPECT_THAT(Run({"certificate", "create", "a", "--output", At("tls")}),
                ExitsWith(0));
  }
  for (const char* name : {"ca.key", "server.key", "server.crt"}) {
    const std::string file = Write(name, "my only copy");
    EXPECT_THAT(Run({"certificate", "create", "a", "--output", At("")}),
                ExitsWith(1, absl::StrCat(name, " exists")));
    EXPECT_EQ(ReadFile(file).value(), "my only copy");
    ASSERT_OK(RemoveFile(file));
  }
}

TEST_F(Safety, ASettingTakesEffectOrIsAnError) {
  const auto list = [&](const std::string& text) {
    return server().Run({"token", "list", "--config", Write("conf", text)},
                        {{"HOME", At("")}});
  };
  EXPECT_THAT(list("[serve]\ntls-client-ca = \"\""),
              ExitsWith(2, At("conf") + ": line 2: tls-client-ca is empty"));
  EXPECT_THAT(list("\nstall-timeout = soon"), ExitsWith(2, "conf: line 2"));
  EXPECT_THAT(list("[token list]\nca-file = '~/c#.pem'").errors,
              HasSubstr(At("") + "/c#.pem"));
  EXPECT_THAT(server().Run({"token", "list"}, {{"GFXDEPOT_CA_FILE", ""}}),
              ExitsWith(2, "GFXDEPOT_CA_FILE is empty"));
}

}  // namespace
}  // namespace gfxdepot::tests
