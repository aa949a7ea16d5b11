// What an upload leaves out. The keys here are random bytes in a key's form.

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "artifact/formats/secrets.h"
#include "artifact/signature.h"
#include "artifact/test_base.h"
#include "base/compression.h"

namespace gfxdepot::artifact {
namespace {

using fixtures::RandomBytes;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string Lines(size_t bytes) {
  return absl::StrJoin(
      absl::StrSplit(absl::Base64Escape(RandomBytes(bytes, "")),
                     absl::ByLength(64)),
      "\n");
}

std::string Pem(const std::string& kind, const std::string& body) {
  return absl::StrCat("-----BEGIN ", kind, "-----\n", body, "\n-----END ", kind,
                      "-----\n");
}

std::string Utf16(const std::string& text) {
  std::string wide = "\xFF\xFE";
  for (const char letter : text) wide += {letter, '\0'};
  return wide;
}

bool HoldsSecret(const std::string& content, const char* path = "file") {
  MemoryBytes bytes(content);
  const Secrets found = FindSecrets(path, bytes.Stream()).value();
  return found.private_key || found.token;
}

TEST(SecretsTest, FindsKeysAndTokensHoweverTheyAreWrapped) {
  const std::string token = "gfxd_" + RandomHex(32);
  for (const std::string& secret :
       {SigningKey::Generate().Pem(), Pem("EC PRIVATE KEY", Lines(121)),
        Pem("OPENSSH PRIVATE KEY", Lines(1800)),
        Pem("RSA PRIVATE KEY",
            "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n" +
                Lines(600)),
        Pem("PGP PRIVATE KEY BLOCK", "Comment: a b\n\n" + Lines(400)),
        "PuTTY-User-Key-File-3: ssh-ed25519\nPrivate-Lines: 1\n" + Lines(36),
        token}) {
    const auto with = [&](const char* line_end) {
      return absl::StrReplaceAll(secret, {{"\n", line_end}});
    };
    int form = 0;
    for (const std::string& content :
         {secret, "\xEF\xBB\xBF" + with("\r\n"), Utf16(with("\r\n")),
          Pem("CERTIFICATE", Lines(900)) + secret,
          R"({"key": ")" + with("\\n") + "\"}", "KEY='" + with("\n  ") + "'",
          "key = (b\"" + with("\\n\"\n    b\"") + "\")", Compress(secret),
          std::string((256 << 10) - 30, ' ') + secret}) {
      EXPECT_TRUE(HoldsSecret(content)) << "form " << form << " of " << secret;
      ++form;
    }
  }
  EXPECT_TRUE(HoldsSecret("tls.key: " +
                          absl::Base64Escape(Pem("PRIVATE KEY", Lines(138)))));
  for (const char* end : {"", "\n"}) {
    EXPECT_TRUE(HoldsSecret("token: " + absl::Base64Escape(token + end)));
  }
  EXPECT_TRUE(HoldsSecret(fixtures::BuildBinary({}).value() + token));
  EXPECT_TRUE(HoldsSecret(RandomHex(32), "data/web/session.key"));
}

TEST(SecretsTest, FindsAKnownTextAcrossAnyBlock) {
  const std::string code = fixtures::BuildBinary({}).value();
  for (const std::string& secret : {"gfxd_" + RandomHex(32), RandomHex(24)}) {
    for (const size_t at : {100'000, (256 << 10) - 9, (512 << 10) - 9}) {
      for (std::string content : {code, std::string("text")}) {
        content.resize(at, ' ');
        content += secret + std::string(300'000, ' ');
        MemoryBytes bytes(content);
        EXPECT_TRUE(FindSecrets("file", bytes.Stream(), {secret})->known);
        EXPECT_FALSE(
            FindSecrets("file", bytes.Stream(), {secret + "0"})->known);
      }
    }
  }
}

TEST(SecretsTest, FindsKeysInBinaryForm) {
  for (const char* start :
       {"302e020100300506032b657004220420", "308204a40201000282010100",
        "30770201010420", "3081ec305706092a864886f70d01050d",
        "308209c70201033082097d060b2a864886f70d010c0a0102",
        "9458046500000016092b06"}) {
    EXPECT_TRUE(
        HoldsSecret(absl::HexStringToBytes(start) + RandomBytes(32, "")))
        << start;
  }
}

TEST(SecretsTest, PassesWhatOnlyLooksLikeOne) {
  const std::string begin = "-----BEGIN PRIVATE KEY-----";
  for (const std::string& content :
       {SigningKey::Generate().Public().Pem(), Pem("CERTIFICATE", Lines(900)),
        Pem("PGP PUBLIC KEY BLOCK", Lines(900)), RandomHex(32),
        RandomHex(32) + "  librocblas.so\n", std::string("Tokens start gfxd_."),
        "START = b\"" + begin + "\"\nEND = b\"-----END PRIVATE KEY-----\"\n",
        "A key starts " + begin + ", unlike\n" + Pem("CERTIFICATE", Lines(900)),
        Pem("PRIVATE KEY", Lines(48) + "\n..."),
        Pem("PRIVATE KEY", std::string(64, 'X')),
        // A library's own test vector, and a certificate in DER.
        fixtures::BuildBinary({}).value() + Pem("PRIVATE KEY", Lines(600)),
        absl::HexStringToBytes("308203213082020aa003020102")}) {
    EXPECT_FALSE(HoldsSecret(content)) << content.substr(0, 200);
  }
}

class ScreenTest : public ArtifactTest {
 protected:
  void SetUp() override { ASSERT_OK(fixtures::WriteLibrary(upload_)); }

  static Names LeftOut(const v1::ArtifactSummary& summary) {
    Names paths;
    for (const v1::Problem& problem : summary.problems()) {
      if (IsOmission(problem)) paths.push_back(problem.path());
    }
    return paths;
  }

  const std::string key_ = SigningKey::Generate().Pem();
};

TEST_F(ScreenTest, GivesTheCleanArtifactAndNoOtherPieceFromAnyArchive) {
  Put(".gitignore", "*.o");
  const Manifest clean = Read(upload_, {.version = "1"}).manifest.value();
  Put("lib/notes.txt", key_);
  Put("large", std::string(9 << 20, 'x') + key_);
  Put(".git/objects/ab", "history");
  Put("lib/.git", "gitdir: elsewhere");
  Put("lib/.svn/entries", "12");
  ASSERT_OK(MakeLink("lib/notes.txt", upload_ / "link"));
  ASSERT_OK(MakeLink("link", upload_ / "a-link"));
  ASSERT_OK(MakeLink("../.git/objects", upload_ / "lib/objects"));
  struct Sink : PieceSink {
    absl::Status Put(const Digest&, absl::string_view) override {
      ++pieces;
      return absl::OkStatus();
    }
    std::atomic<size_t> pieces = 0;
  };
  for (const std::string name : {"upload", "a.zip", "a.tar.zst", "a.rpm"}) {
    if (name != "upload") {
      ASSERT_OK(fixtures::WriteArchive(At(name),
                                       fixtures::MembersOf(upload_).value()));
    }
    Sink sink;
    const Ingested found = Ingest(At(name), {.version = "1"}, sink).value();
    EXPECT_EQ(found.summary.id(), clean.id().hex()) << name;
    EXPECT_EQ(sink.pieces, clean.pieces().size());
    EXPECT_THAT(LeftOut(found.summary),
                ElementsAre(".git", "a-link", "large", "lib/.git", "lib/.svn",
                            "lib/notes.txt", "lib/objects", "link"));
  }
}

TEST(NestedScreenTest, LooksIntoArchivesWithinAnUpload) {
  const TempFolder folder = TempFolder::Create().value();
  const Screen screen = Screen::Create({}).value();
  const auto pack = [&](const std::string& kind,
                        const fixtures::Member& member) {
    const Path file = folder.path() / (RandomHex(4) + kind);
    EXPECT_OK(
        fixtures::WriteArchive(file, {{"a", RandomBytes(999, "")}, member}));
    return ReadFile(file).value();
  };
  const auto search = [&](const std::string& content) {
    MemoryBytes bytes(content);
    return screen.Search("file", bytes.Stream()).value();
  };
  const fixtures::Member key = {"ci.key", SigningKey::Generate().Pem()};
  for (const char* kind : {".zip", ".7z", ".tar", ".tar.bz2", ".deb", ".rpm"}) {
    SCOPED_TRACE(kind);
    EXPECT_EQ(search(pack(kind, key)), Omission::kPrivateKey);
    EXPECT_EQ(search(pack(".zip", {"b", pack(kind, key)})),
              Omission::kPrivateKey);
    EXPECT_EQ(search(pack(kind, {"x/repo.git/HEAD", "ref"})),
              Omission::kVersionControl);
    EXPECT_EQ(search(pack(kind, {"notes.git", "text"})), std::nullopt);
  }
}

TEST_F(ScreenTest, AHardLinkIsLeftOutUnlessItIsAllowedItself) {
  std::vector<fixtures::Member> members = fixtures::MembersOf(upload_).value();
  members.insert(members.end(),
                 {{"key", key_},
                  {".hg/store", "history"},
                  {.name = "twin", .content = "key", .is_hard_link = true},
                  {.name = "x", .content = ".hg/store", .is_hard_link = true}});
  ASSERT_OK(fixtures::WriteArchive(At("a.tar"), members));
  const auto left_out = [&](const Names& allowed) {
    const Ingested found = Read(At("a.tar"), {.screen = {allowed}});
    EXPECT_TRUE(found.manifest);
    return LeftOut(found.summary);
  };
  EXPECT_THAT(left_out({}), ElementsAre(".hg", "key", "twin", "x"));
  EXPECT_THAT(left_out({"./key", ".hg/"}), ElementsAre("twin"));
  EXPECT_THAT(left_out({"."}), IsEmpty());
}

TEST_F(ScreenTest, AnArtifactThatExistsIsRefusedUnlessItsSecretsAreAllowed) {
  Put("test/server.key", key_);
  const Manifest manifest =
      Read(upload_, {.screen = {{"test"}}}).manifest.value();
  EXPECT_THAT(Screen::Create({{"tes"}})->Check(manifest, *spool_),
              StatusIs(absl::StatusCode::kDataLoss,
                       HasSubstr("test/server.key holds a private key")));
  EXPECT_OK(Screen::Create({{"test"}})->Check(manifest, *spool_));
}

}  // namespace
}  // namespace gfxdepot::artifact
