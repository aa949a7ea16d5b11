// What a server and a host check of a manifest that somebody else made, and the
// signatures and export files that carry one.

#include <google/protobuf/unknown_field_set.h>

#include <functional>

#include "absl/strings/str_replace.h"
#include "artifact/ingest/claims.h"
#include "artifact/ingest/summary/summarize.h"
#include "artifact/output/export_file.h"
#include "artifact/signature.h"
#include "artifact/test_base.h"

namespace gfxdepot::artifact {
namespace {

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

  static v1::ArtifactSummary& Summary(v1::ManifestData& data) {
    return *data.mutable_summary();
  }
  static v1::RuntimeNeeds& Needs(v1::ManifestData& data) {
    return *Summary(data).mutable_needs();
  }
  static v1::Library& Library(v1::ManifestData& data) {
    return *Summary(data).mutable_libraries(0);
  }
  static void Claim(v1::ManifestData& data, const std::string& target) {
    Summary(data).add_targets()->set_id(target);
    Library(data).add_targets()->set_id(target);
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
              StatusIs(absl::StatusCode::kDataLoss));
}

TEST_F(ManifestTest, RefusesANewerFormatAsSuch) {
  EXPECT_THAT(
      Manifest::Parse("\x08\x03 anything at all"),
      StatusIs(absl::StatusCode::kFailedPrecondition, HasSubstr("upgrade")));
}

TEST_F(ManifestTest, ItsSummaryMayNameOnlyWhatIsThere) {
  ExpectRefused(
      "FALSE_CLAIM",
      {[](auto& data) { Summary(data).add_targets()->set_id("gfx1201"); },
       [](auto& data) { Claim(data, "gfx1201"); },
       [](auto& data) { Claim(data, "GFX1030"); },
       [](auto& data) { Claim(data, "gfx1030\nLD_PRELOAD=x"); },
       [](auto& data) {
         Claim(data, "gfx900");
         LastCode(data).set_target("gfx11-generic");
         data.add_generic_members()->set_processor("gfx900");
         data.mutable_generic_members(0)->set_generic("gfx11-generic");
         Library(data).mutable_targets()->DeleteSubrange(1, 1);
         Summary(data).mutable_targets()->DeleteSubrange(1, 1);
       },
       [](auto& data) { LastCode(data).set_fault("it is torn"); },
       [](auto& data) { Library(data).add_targets()->set_id("gfx1201"); },
       [](auto& data) { Summary(data).clear_libraries(); },
       [](auto& data) { Library(data).set_name("../demo"); },
       [](auto& data) { Library(data).clear_name(); },
       [](auto& data) { Library(data).set_binary_path("/bin/sh"); },
       [](auto& data) { Library(data).set_binary_path("lib/../../x.so"); },
       [](auto& data) { Library(data).set_binary_path(Link(data).path()); },
       [](auto& data) { Library(data).set_binary_path("lib"); },
       [](auto& data) { Library(data).set_kernels_path(".."); },
       [](auto& data) { Library(data).set_kernels_path(Binary(data).path()); },
       [](auto& data) { Needs(data).set_bundled_hip_path("/tmp/hip.so"); },
       [](auto& data) { Needs(data).set_hip_major(~uint32_t{0}); },
       [](auto& data) { Summary(data).set_size(1); },
       [](auto& data) { Summary(data).set_file_count(9); }});
  ExpectRefused("OVER_LIMIT", {[](auto& data) {
                  for (int i = 0; i < kMaxPathSharers; ++i) {
                    *Summary(data).add_libraries() = Library(data);
                  }
                }});
}

TEST_F(ManifestTest, AnUploadMayNotClaimWhatItsLibrariesLack) {
  Put("more/a.hsaco", fixtures::BuildCodeObject("gfx1201").value());
  Put("more/libdemo.txt", "no binary");
  for (const Edit& lie : std::vector<Edit>{
           [](auto& data) { Claim(data, "gfx1201"); },
           [](auto& data) { Needs(data).clear_glibc(); },
           [](auto& data) { Needs(data).set_bundled_hip_path("more/a.hsaco"); },
           [](auto& data) { Summary(data).set_cpu("aarch64"); },
           [](auto& data) { Summary(data).clear_os(); },
           [](auto& data) { Library(data).set_name("rocblas"); },
           [](auto& data) { Library(data).set_kernels_path("more"); },
           [](auto& data) {
             Library(data).set_binary_path("more/libdemo.txt");
           }}) {
    ASSERT_OK_AND_ASSIGN(const Manifest forged, Edited(lie));
    EXPECT_EQ(ReasonOf(CheckUploadedSummary(forged)), "FALSE_CLAIM")
        << forged.summary().DebugString();
  }
}

TEST_F(ManifestTest, AnotherReleasesSummaryIsReadAndImported) {
  const Cut cut = Cut::For(Publish(), {"gfx1030"});
  for (const Edit& heuristic : std::vector<Edit>{
           [](auto& data) { Needs(data).set_hip_major(0); },
           [](auto& data) { Needs(data).add_libraries("libextra.so.1"); },
           [](auto& data) { Needs(data).set_glibc("2.99"); },
           [](auto& data) { Library(data).set_name("libdemo"); },
           [](auto& data) { Library(data).mutable_targets(0)->set_size(1); },
           [](auto& data) { Claim(data, "gfx1030:xnack-"); },
           [](auto& data) {
             Library(data).mutable_targets()->RemoveLast();
             Summary(data).mutable_targets()->RemoveLast();
           }}) {
    ASSERT_OK_AND_ASSIGN(const Manifest other, Edited(heuristic));
    EXPECT_NE(other.id(), Publish().id());
    EXPECT_OK(CheckUploadedSummary(other));
    EXPECT_OK(CheckClaims(other, *spool_));
    EXPECT_EQ(Cut::For(other, {"gfx1030"}), cut);
  }
}

TEST_F(ManifestTest, AnotherReleasesFactsMayClaimLess) {
  Put("more/Index.dat", fixtures::TensileData(true, {"gfx1030"}, {}));
  ASSERT_OK_AND_ASSIGN(
      const Manifest other, Edited([](auto& data) {
        LastCode(data).set_fault("its processor is not known");
        LastCode(data).clear_code_object_version();
        Library(data).mutable_targets()->RemoveLast();
        Summary(data).mutable_targets()->RemoveLast();
        auto& index =
            *data.mutable_files(4)->mutable_facts()->mutable_tensile();
        index.set_has_solutions(true);
        index.add_processors("gfx1030");
      }));
  EXPECT_OK(CheckUploadedSummary(other));
  EXPECT_OK(CheckClaims(other, *spool_));
}

TEST_F(ManifestTest, ALaterReleasesFieldsAreReadButNotTakenOnTrust) {
  ASSERT_OK_AND_ASSIGN(
      const Manifest later, Edited([](auto& data) {
        for (google::protobuf::Message* part :
             std::vector<google::protobuf::Message*>{
                 &data, &Summary(data), &Library(data), &LastCode(data)}) {
          part->GetReflection()->MutableUnknownFields(part)->AddLengthDelimited(
              99, "new");
        }
      }));
  EXPECT_EQ(later.id(), Digest::Of(later.bytes()));
  EXPECT_EQ(Cut::For(later, {"gfx1030"}), Cut::For(Publish(), {"gfx1030"}));
  EXPECT_THAT(
      CheckUploadedSummary(later),
      StatusIs(absl::StatusCode::kFailedPrecondition, HasSubstr("upgrade")));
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
              StatusIs(absl::StatusCode::kNotFound));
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
              StatusIs(absl::StatusCode::kPermissionDenied));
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
              StatusIs(absl::StatusCode::kInvalidArgument, HasSubstr(".pub")));
  EXPECT_THAT(PublicKey::FromPem(public_pem.substr(0, 50)),
              StatusIs(absl::StatusCode::kInvalidArgument));
  EXPECT_THAT(SigningKey::FromPem(public_pem),
              StatusIs(absl::StatusCode::kInvalidArgument));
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
    EXPECT_THAT(Import(bytes.substr(0, at)),
                StatusIs(absl::StatusCode::kDataLoss))
        << at;
    std::string damaged = bytes;
    damaged.replace(at, 4, "\xDE\xAD\xBE\xEF");
    EXPECT_NE(Import(damaged), absl::OkStatus()) << at;
  }
}

TEST_F(ExportFileTest, RefusesANewerFormatAsSuch) {
  std::string bytes = Exported();
  bytes[16] = 2;
  EXPECT_THAT(Import(bytes), StatusIs(absl::StatusCode::kFailedPrecondition,
                                      HasSubstr("upgrade")));
}

TEST_F(ExportFileTest, IsNotWrittenUnlessWhole) {
  EXPECT_THAT(WriteExportFile({{Publish(), {}}}, *PieceSpool::Create().value(),
                              At("out/a")),
              StatusIs(absl::StatusCode::kNotFound));
  EXPECT_THAT(ListFolder(At("out")), IsOkAndHolds(::testing::IsEmpty()));
}

}  // namespace
}  // namespace gfxdepot::artifact
