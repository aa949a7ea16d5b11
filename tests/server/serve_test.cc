#include <map>

#include "base/digest.h"
#include "os/lookup.h"
#include "proto/transfer.pb.h"
#include "proto/upkeep.pb.h"
#include "tests/server/builds.h"
#include "tests/server/raw_call.h"

namespace gfxdepot::tests {
namespace {

using ::std::filesystem::perms;
using ::testing::HasSubstr;

class Serve : public ::testing::Test {
 protected:
  std::string In(const std::string& name) { return folder_.path() / name; }

  // For a `serve` that is expected not to start.
  ProcessResult TryServe(Arguments flags) {
    flags.insert(flags.begin(), {"serve", "--data", In("data")});
    for (const char* flag : {"--listen", "--http"}) {
      if (std::ranges::count(flags, flag) > 0) continue;
      flags.insert(flags.end(), {flag, "127.0.0.1:0"});
    }
    return RunProcess(Gfxdepot(flags), absl::Seconds(30)).value();
  }

  Arguments TlsFlags(const std::string& folder) {
    EXPECT_THAT(RunGfxdepot({"certificate", "create", "depot.example",
                             "--output", In(folder)}),
                ExitsWith(0));
    return {"--tls-cert", In(folder + "/server.crt"), "--tls-key",
            In(folder + "/server.key")};
  }

  const TempFolder folder_ = TempFolder::Create().value();
};

TEST_F(Serve, ReflectionDescribesTheHealthService) {
  ASSERT_OK_AND_ASSIGN(const TestServer server, TestServer::Start());
  ASSERT_OK_AND_ASSIGN(
      const std::string file,
      RawCall(server.address(),
              "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
              "\x22\x15grpc.health.v1.Health"));  // file_containing_symbol
  EXPECT_THAT(file, HasSubstr("HealthCheckResponse"));
}

TEST_F(Serve, TheFirstStartWritesAPrivateAdminTokenThatLasts) {
  ASSERT_OK_AND_ASSIGN(TestServer server, TestServer::Start());
  EXPECT_OK(AwaitHealth(server.address(), true));
  EXPECT_EQ(std::filesystem::status(server.admin_token_file()).permissions(),
            perms::owner_read | perms::owner_write);
  EXPECT_EQ(std::filesystem::status(server.data()).permissions(),
            perms::owner_all);
  const auto token = ReadFile(server.admin_token_file());
  ASSERT_OK(server.Restart());
  EXPECT_EQ(ReadFile(server.admin_token_file()), token);
  EXPECT_THAT(server.Run({"token", "list"}), ExitsWith(0));
}

TEST_F(Serve, ALostAdminTokenIsReplacedFromTheDataFolder) {
  ASSERT_OK_AND_ASSIGN(TestServer server, TestServer::Start());
  ASSERT_THAT(server.Run({"token", "list"}), ExitsWith(0));
  std::filesystem::rename(server.admin_token_file(), In("lost"));
  EXPECT_THAT(RunGfxdepot({"token", "reset-admin", "--data", server.data()}),
              ExitsWith(0));
  EXPECT_THAT(server.Run({"token", "list"}), ExitsWith(0));
  EXPECT_THAT(server.Run({"token", "list", "--token-file", In("lost")}),
              ExitsWith(6));
  EXPECT_THAT(RunGfxdepot({"token", "reset-admin", "--data", In("typo")}),
              ExitsWith(1, "cannot see a catalog"));
  EXPECT_FALSE(Exists(In("typo")));
}

TEST_F(Serve, ItsFolderAndItsPortAreItsOwn) {
  ASSERT_OK_AND_ASSIGN(TestServer server,
                       TestServer::Start({.data = In("data")}));
  EXPECT_THAT(TryServe({}), ExitsWith(1, "another gfxdepot is using"));
  EXPECT_THAT(RunGfxdepot({"serve", "--data", In("other"), "--listen",
                           server.address(), "--http", "127.0.0.1:0"}),
              ExitsWith(1, "cannot listen on"));
}

// The address is one for documentation, which no interface has.
TEST_F(Serve, ListeningBeyondLoopbackNeedsTls) {
  for (const char* flag : {"--listen", "--http"}) {
    EXPECT_THAT(TryServe({flag, "192.0.2.1:0"}), ExitsWith(2, "--plaintext"));
  }
  EXPECT_FALSE(Exists(In("data")));
  EXPECT_THAT(TryServe({"--listen", "7420"}), ExitsWith(2, "HOST:PORT"));
}

TEST_F(Serve, ClientsTrustThePinnedAuthorityAndNoOther) {
  ASSERT_OK_AND_ASSIGN(TestServer server,
                       TestServer::Start({.flags = TlsFlags("tls")}));
  TlsFlags("other");
  const auto list = [&](const std::string& authority) {
    return server.Run({"token", "list", "--ca-file", authority});
  };
  EXPECT_THAT(list(In("tls/ca.crt")), ExitsWith(0));
  EXPECT_THAT(list(server.data() / "server.ca"), ExitsWith(0));
  EXPECT_THAT(list(In("other/ca.crt")), ExitsWith(5));
  EXPECT_THAT(server.Run({"token", "list", "--plaintext"}), ExitsWith(5));

  // A renewal keeps the authority.
  const auto authority = ReadFile(In("tls/ca.crt"));
  TlsFlags("tls");
  ASSERT_OK(server.Restart());
  EXPECT_EQ(ReadFile(In("tls/ca.crt")), authority);
  EXPECT_THAT(list(In("tls/ca.crt")), ExitsWith(0));
}

TEST_F(Serve, ClientCertificatesCanBeRequired) {
  Arguments flags = TlsFlags("tls");
  flags.insert(flags.end(), {"--tls-client-ca", In("tls/ca.crt")});
  ASSERT_OK_AND_ASSIGN(TestServer server, TestServer::Start({.flags = flags}));
  ASSERT_THAT(RunGfxdepot({"certificate", "create", "--client", "node1",
                           "--output", In("tls")}),
              ExitsWith(0));
  Arguments list = {"token", "list", "--ca-file", In("tls/ca.crt")};
  EXPECT_THAT(server.Run(list), ExitsWith(5));
  list.insert(list.end(), {"--client-cert", In("tls/client-node1.crt"),
                           "--client-key", In("tls/client-node1.key")});
  EXPECT_THAT(server.Run(list), ExitsWith(0));
}

TEST_F(Serve, BadTlsFilesAreNamed) {
  Arguments flags = TlsFlags("tls");
  flags.back() = In("tls/ca.key");
  EXPECT_THAT(TryServe(flags), ExitsWith(2, "is not the key of"));
  flags.resize(2);
  EXPECT_THAT(TryServe(flags), ExitsWith(2, "--tls-key"));
  EXPECT_THAT(RunGfxdepot({"certificate", "create", "depot:7420,DNS:evil",
                           "--output", In("tls")}),
              ExitsWith(2, "no host name"));
}

TEST_F(Serve, APublisherKeepsToItsLibrariesAndChannels) {
  ASSERT_OK_AND_ASSIGN(TestServer server, TestServer::Start());
  ASSERT_THAT(server.Run({"token", "create", "ci", "--role", "publisher",
                          "--only-library", "mine", "--only-channel", "nightly",
                          "--output", In("ci")}),
              ExitsWith(0));
  const EnvironmentChanges ci = {{"GFXDEPOT_TOKEN_FILE", In("ci")}};
  const auto upload = [&](const std::string& name, const std::string& channel) {
    return server.Run({"upload", Build(name), "--channel", channel}, ci);
  };
  EXPECT_THAT(upload("theirs", "nightly"), ExitsWith(6, "only the libraries"));
  EXPECT_THAT(upload("mine", "stable"), ExitsWith(6, "only to nightly"));
  EXPECT_THAT(upload("mine", "nightly"), ExitsWith(0));
  EXPECT_THAT(server.Run({"promote", "mine", "--channel", "stable"}, ci),
              ExitsWith(6));
  EXPECT_EQ(ArtifactNames(server), "mine");
}

class Backup : public Serve {
 protected:
  ProcessResult BackUp() {
    return RunGfxdepot({"backup", "--data", server_.data(), "--output",
                        In("backup"), "--json"});
  }

  TestServer server_ = TestServer::Start().value();
};

TEST_F(Backup, OfARunningServerRestoresWhole) {
  ASSERT_THAT(server_.Run({"upload", Build("first")}), ExitsWith(0));
  const auto first = OutputOf<v1::CopyReport>(BackUp());
  ASSERT_THAT(server_.Run({"upload", Build("second")}), ExitsWith(0));
  const auto second = OutputOf<v1::CopyReport>(BackUp());
  EXPECT_EQ(second.artifacts(), 2);
  EXPECT_EQ(second.copied_blobs(),
            second.verified_blobs() - first.verified_blobs());

  ASSERT_THAT(RunGfxdepot({"migrate", "--data", In("backup"), "--to-data",
                           In("restored")}),
              ExitsWith(0));
  server_.Kill();
  ASSERT_OK_AND_ASSIGN(TestServer restored,
                       TestServer::Start({.data = In("restored")}));
  std::filesystem::copy(server_.admin_token_file(), restored.data());
  EXPECT_TRUE(ServesWhole(restored.environment(), "first"));
  EXPECT_TRUE(ServesWhole(restored.environment(), "second"));
  EXPECT_THAT(restored.Run({"audit"}).output, HasSubstr("first 1.0"));
}

TEST_F(Backup, IsPrivateInAFolderThatIsNot) {
  ASSERT_OK(MakeFolders(In("backup")));
  const auto expect_private = [&] {
    ASSERT_THAT(BackUp(), ExitsWith(0));
    for (const auto& entry :
         std::filesystem::directory_iterator(In("backup"))) {
      EXPECT_EQ(entry.status().permissions() & ~perms::owner_all, perms::none)
          << entry.path();
    }
  };
  expect_private();
  // As release 0.1.0 left them.
  std::filesystem::permissions(In("backup/catalog.db"), perms{0644});
  std::filesystem::permissions(In("backup/store"), perms{0755});
  expect_private();
}

TEST_F(Backup, RepairsItsOwnDamageAndRefusesTheSources) {
  ASSERT_THAT(server_.Run({"upload", Build("first")}), ExitsWith(0));
  ASSERT_THAT(BackUp(), ExitsWith(0));
  const auto damage = [](const Path& data) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(data / "store/pieces")) {
      if (entry.is_regular_file()) std::filesystem::resize_file(entry, 5);
    }
  };
  damage(In("backup"));
  EXPECT_GT(OutputOf<v1::CopyReport>(BackUp()).copied_blobs(), 0);
  damage(In("backup"));
  damage(server_.data());
  EXPECT_THAT(BackUp(), ExitsWith(7, "fsck"));
}

TEST_F(Backup, AndFsckGoOnPastUnreadableArtifactsAndGcSparesThem) {
  std::map<std::string, std::string> ids;
  for (const char* name : {"lost", "torn", "holed", "stuck", "sound"}) {
    ids[name] = OutputOf<v1::UploadReport>(
                    server_.Run({"upload", Build(name), "--json"}))
                    .artifact()
                    .id();
  }
  const auto blob = [&](const std::string& kind, const std::string& hex) {
    return server_.data() / "store" / kind / hex.substr(0, 1) / hex;
  };
  const auto filler = [&](const std::string& name) {
    return blob("pieces",
                Digest::Of(ReadFile(Build(name) + "/filler").value()).hex());
  };
  ASSERT_OK(RemoveFile(blob("manifests", ids["lost"])));
  ASSERT_OK(WriteFileDurably(blob("manifests", ids["torn"]), "torn"));
  ASSERT_OK(RemoveFile(filler("holed")));
  // Not even root can open a link to itself.
  const Path stuck = filler("stuck");
  ASSERT_OK(RemoveFile(stuck));
  ASSERT_OK(MakeLink(stuck.string(), stuck));

  const ProcessResult copied = BackUp();
  EXPECT_THAT(OutputOf<v1::CopyReport>(copied).hurt_artifact_ids(),
              ::testing::UnorderedElementsAre(ids["lost"], ids["torn"],
                                              ids["holed"], ids["stuck"]));
  const ProcessResult checked = server_.Run({"fsck"});
  EXPECT_THAT(checked, ExitsWith(7, "of 5 artifacts"));
  EXPECT_THAT(copied.errors, ::testing::HasSubstr(stuck.string()));
  EXPECT_TRUE(Exists(stuck));
  for (const auto& [name, id] : ids) {
    for (const ProcessResult& result : {copied, checked}) {
      EXPECT_EQ(::testing::Value(result, ExitsWith(7, ShortId(id))),
                name != "sound")
          << name;
    }
  }
  EXPECT_THAT(server_.Run({"gc"}), ExitsWith(7, "collection stopped"));
  EXPECT_TRUE(Exists(filler("lost")) && Exists(filler("torn")));

  ASSERT_OK_AND_ASSIGN(const TestServer restored,
                       TestServer::Start({.data = In("backup")}));
  ASSERT_OK(WriteFileDurably(restored.admin_token_file(),
                             ReadFile(server_.admin_token_file()).value()));
  EXPECT_TRUE(ServesWhole(restored.environment(), "sound"));
  for (const char* name : {"lost", "torn", "holed", "stuck"}) {
    EXPECT_THAT(restored.Run({"upload", Build(name)}), ExitsWith(0, "had it"));
  }
  EXPECT_THAT(restored.Run({"fsck"}), ExitsWith(0));
}

TEST_F(Backup, NeverOverwritesACatalogWithAHistoryOfItsOwn) {
  ASSERT_THAT(BackUp(), ExitsWith(0));
  ASSERT_OK_AND_ASSIGN(TestServer other,
                       TestServer::Start({.data = In("backup")}));
  std::filesystem::copy(server_.admin_token_file(), other.data());
  ASSERT_THAT(other.Run({"upload", Build("newer")}), ExitsWith(0));
  EXPECT_THAT(BackUp(), ExitsWith(1, "another gfxdepot is using"));
  other.Kill();
  EXPECT_THAT(BackUp(), ExitsWith(1, "TARGET_IN_USE"));
  ASSERT_OK(other.Restart());
  EXPECT_EQ(ArtifactNames(other), "newer");
}

// Collection would take the other catalog's pieces for garbage.
TEST_F(Serve, AStoreBelongsToOneCatalog) {
  const Arguments flags = {"--store", In("store")};
  ASSERT_OK_AND_ASSIGN(TestServer server, TestServer::Start({.flags = flags}));
  ASSERT_THAT(server.Run({"upload", Build("first")}), ExitsWith(0));
  EXPECT_THAT(TryServe(flags), ExitsWith(1, "belongs to another catalog"));
  server.Kill();
  EXPECT_THAT(
      TestServer::Start({.data = server.data()}),
      StatusIs(absl::StatusCode::kAborted, HasSubstr("give its --store")));
  ASSERT_OK(server.Restart());
  EXPECT_TRUE(ServesWhole(server.environment(), "first"));
}

}  // namespace
}  // namespace gfxdepot::tests
