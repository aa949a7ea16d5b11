// What a server and a host check of a manifest that somebody else made, and the
// signatures and export files that carry one.

#include <functional>

#include "absl/strings/str_replace.h"
#include "artifact/ingest/claims.h"
#include "artifact/output/export_file.h"
#include "artifact/signature.h"
#include "artifact/summary/summarize.h"
#include "artifact/test_base.h"

namespace gfxdepot::artifact {
namespace {

using Code = absl::StatusCode;
using Edit = std::function<void(v1::ManifestData&)>;
using ::testing::HasSubstr;

// Its entries are lib, lib/libdemo.so.1 and lib/libdemo.so.1.0.
class ManifestTest : public ArtifactTest {
 protected:
  void SetUp() override { ASSERT_OK(fixtures::WriteLibrary(upload_)); }

  static v1::FileEntry& Link(v1::ManifestData& data) {
    return *data.mutable_files(1);
  }
  static v1::FileEntry& Binary(v1::ManifestData& data) {
    return *data.mutable_files(2);
  }
  static v1::CodeEntry& LastCode(v1::ManifestData& data) {
    return *Binary(data).mutable_facts()->mutable_units(0)->mutable_entries(2);
  }

  absl::StatusOr<Manifest> Edited(const Edit& edit) {
    v1::ManifestData data = Publish().data();
    edit(data);
    return Manifest::Parse(data.SerializeAsString());
  }

  void ExpectRefused(const std::string& reason,
                     const std::vector<Edit>& edits) {
    for (size_t i = 0; i < edits.size(); ++i) {
      EXPECT_EQ(ReasonOf(Edited(edits[i]).status()), reason) << "edit " << i;
    }
  }
};

TEST_F(ManifestTest, IsNamedByItsBytes) {
  const Manifest manifest = Publish();
  EXPECT_EQ(manifest.summary().id(), Digest::Of(manifest.bytes()).hex());
  EXPECT_EQ(Publish().bytes(), manifest.bytes());
}

TEST_F(ManifestTest, AnInstallRefusesUnsafeEntriesToo) {
  ExpectRefused(
      "UNSAFE_PATH",
      {[](auto& data) { data.mutable_files(0)->set_path("/lib"); },
       [](auto& data) { Link(data).set_path("lib/../../x"); },
       [](auto& data) { Link(data).set_path("lib/a\\b"); },
       [](auto& data) { Link(data).set_path(Binary(data).path()); },
       [](auto& data) { Link(data).set_link_target("../../etc"); },
       [](auto& data) { Link(data).set_link_target("/etc"); },
       [](auto& data) { Link(data).set_kind(v1::FileEntry::Kind(7)); },
       [](auto& data) { Binary(data).set_path("lib/libdemo.so.1/x"); },
       [](auto& data) { Binary(data).set_mode(04755); },
       [](auto& data) { Binary(data).set_mode(0666); }});
}

TEST_F(ManifestTest, RefusesSizesAndNamesThatCannotBe) {
  ExpectRefused(
      "BAD_MANIFEST",
      {[](auto& data) { Binary(data).set_size(Binary(data).size() + 1); },
       [](auto& data) { Binary(data).mutable_pieces()->SwapElements(0, 1); },
       [](auto& data) { Binary(data).mutable_pieces(0)->set_digest("short"); },
       [](auto& data) { LastCode(data).set_offset(~uint64_t{0}); },
       [](auto& data) { LastCode(data).set_target("GFX1100"); },
       [](auto& data) { data.mutable_summary()->set_name("../x"); },
       [](auto& data) { data.mutable_summary()->set_version(""); },
       [](auto& data) { data.clear_format_version(); }});
  EXPECT_THAT(Manifest::Parse(Publish().bytes().substr(0, 100)),
              StatusIs(Code::kDataLoss));
}

TEST_F(ManifestTest, RefusesANewerFormatAsSuch) {
  EXPECT_THAT(Manifest::Parse("\x08\x02 anything at all"),
              StatusIs(Code::kFailedPrecondition, HasSubstr("upgrade")));
}

TEST_F(ManifestTest, ItsSummaryMustFollowFromItsFiles) {
  ExpectRefused(
      "FALSE_CLAIM",
      {[](auto& data) {
         data.mutable_summary()->add_targets()->set_id("gfx1201");
       },
       [](auto& data) {
         data.mutable_summary()->mutable_needs()->clear_glibc();
       },
       [](auto& data) {
         data.mutable_summary()->mutable_libraries(0)->set_binary_path(
             "/bin/sh");
       }});
}

TEST_F(ManifestTest, ItsFactsMustFollowFromTheStoredCode) {
  ASSERT_OK(fixtures::WriteLazyPack(upload_ / "more/library", {"gfx1100"}));
  EXPECT_OK(CheckClaims(Publish(), *spool_));
  for (const Edit& lie : std::vector<Edit>{
           [](auto& data) { LastCode(data).set_target("gfx1201"); },
           [](auto& data) {
             Binary(data).mutable_facts()->mutable_binary()->clear_needed();
           },
           [](auto& data) {
             data.mutable_files()
                 ->rbegin()
                 ->mutable_facts()
                 ->mutable_tensile()
                 ->clear_shards();
           }}) {
    ASSERT_OK_AND_ASSIGN(const Manifest forged,
                         Edited([&](v1::ManifestData& data) {
                           lie(data);
                           *data.mutable_summary() = Summarize(data).value();
                           data.mutable_summary()->set_name("demo");
                           data.mutable_summary()->set_version("1");
                         }));
    EXPECT_EQ(ReasonOf(CheckClaims(forged, *spool_)), "FALSE_CLAIM");
  }
  EXPECT_THAT(CheckClaims(Publish(), *PieceSpool::Create().value()),
              StatusIs(Code::kNotFound));
}

TEST_F(ManifestTest, IsTrustedOnlyIfATrustedKeySignedIt) {
  const Digest id = Publish().id();
  const SigningKey old_key = SigningKey::Generate();
  const SigningKey new_key = SigningKey::Generate();
  const std::vector<PublicKey> both = {old_key.Public(), new_key.Public()};
  EXPECT_OK(CheckTrusted(id, {old_key.Sign(id)}, both));
  EXPECT_OK(CheckTrusted(id, {old_key.Sign(id), new_key.Sign(id)},
                         {new_key.Public()}));
  v1::Signature borrowed = old_key.Sign(id);
  borrowed.set_public_key(new_key.Public().bytes());
  for (const v1::Signature& wrong :
       {old_key.Sign(id), new_key.Sign(Digest::Of("another")), borrowed,
        v1::Signature()}) {
    EXPECT_EQ(ReasonOf(CheckTrusted(id, {wrong}, {new_key.Public()})),
              "UNTRUSTED_ARTIFACT");
  }
  EXPECT_THAT(CheckTrusted(id, {old_key.Sign(id)}, {}),
              StatusIs(Code::kPermissionDenied));
}

TEST(KeyTest, ReadsTheKeysOfRfc8410AsEditorsSaveThem) {
  const std::string public_pem =
      "-----BEGIN PUBLIC KEY-----\n"
      "MCowBQYDK2VwAyEAGb9ECWmEzf6FQbrBZ9w7lshQhqowtrbLDFw4rXAxZuE=\n"
      "-----END PUBLIC KEY-----\n";
  const SigningKey key = SigningKey::Generate();
  for (const auto& [before, line_end] : {std::pair("", "\n"),
                                         {"\xEF\xBB\xBF", "\r\n"},
                                         {"# Our CI\n\n", " \n"}}) {
    const auto saved = [&](const std::string& text) {
      return before + absl::StrReplaceAll(text, {{"\n", line_end}});
    };
    ASSERT_OK_AND_ASSIGN(
        const auto keys,
        PublicKey::FromPem(saved(public_pem) + saved(key.Public().Pem())));
    ASSERT_EQ(keys.size(), 2);
    EXPECT_EQ(keys[0].Pem(), public_pem);
    EXPECT_EQ(SigningKey::FromPem(saved(key.Pem())).value().Public().bytes(),
              keys[1].bytes());
  }
  EXPECT_THAT(PublicKey::FromPem(key.Pem()),
              StatusIs(Code::kInvalidArgument, HasSubstr(".pub")));
  EXPECT_THAT(PublicKey::FromPem(public_pem.substr(0, 50)),
              StatusIs(Code::kInvalidArgument));
  EXPECT_THAT(SigningKey::FromPem(public_pem),
              StatusIs(Code::kInvalidArgument));
}

class ExportFileTest : public ManifestTest {
 protected:
  std::string Exported() {
    const Manifest first = Publish();
    Put("notes", "second");
    const v1::Signature signature = SigningKey::Generate().Sign(first.id());
    artifacts_ = {{first, {signature}}, {Publish(), {}}};
    EXPECT_OK(WriteExportFile(artifacts_, *spool_, file_));
    return ReadFile(file_).value();
  }

  // Opens the file, and writes its last artifact.
  absl::Status Import(const std::string& bytes) {
    RETURN_IF_ERROR(fixtures::Put(file_, bytes));
    ASSIGN_OR_RETURN(ExportFile file, ExportFile::Open(file_));
    return WriteTree(Cut::Whole(file.artifacts().back().manifest), file,
                     At(RandomHex(4)))
        .status();
  }

  const Path file_ = At("a.export");
  std::vector<SignedManifest> artifacts_;
};

TEST_F(ExportFileTest, CarriesArtifactsWithTheirSignatures) {
  EXPECT_OK(Import(Exported()));
  ASSERT_OK_AND_ASSIGN(const ExportFile file, ExportFile::Open(file_));
  ASSERT_EQ(file.artifacts().size(), 2);
  EXPECT_EQ(file.artifacts()[1].manifest.id(), artifacts_[1].manifest.id());
  EXPECT_OK(CheckSignature(artifacts_[0].manifest.id(),
                           file.artifacts()[0].signatures.at(0)));
}

TEST_F(ExportFileTest, NoticesTruncationAndDamageAnywhere) {
  const std::string bytes = Exported();
  for (size_t at = 20; at < bytes.size(); at += 151) {
    EXPECT_THAT(Import(bytes.substr(0, at)), StatusIs(Code::kDataLoss)) << at;
    std::string damaged = bytes;
    damaged.replace(at, 4, "\xDE\xAD\xBE\xEF");
    EXPECT_NE(Import(damaged), absl::OkStatus()) << at;
  }
}

TEST_F(ExportFileTest, RefusesANewerFormatAsSuch) {
  std::string bytes = Exported();
  bytes[16] = 2;
  EXPECT_THAT(Import(bytes),
              StatusIs(Code::kFailedPrecondition, HasSubstr("upgrade")));
}

TEST_F(ExportFileTest, IsNotWrittenUnlessWhole) {
  EXPECT_THAT(WriteExportFile({{Publish(), {}}}, *PieceSpool::Create().value(),
                              At("out/a")),
              StatusIs(Code::kNotFound));
  EXPECT_THAT(ListFolder(At("out")), IsOkAndHolds(::testing::IsEmpty()));
}

}  // namespace
}  // namespace gfxdepot::artifact
