// What it takes for a library to be proven.

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "agent/host/library_code.h"
#include "agent/host/test_base.h"
#include "testing/packs/library_writer.h"
#include "testing/packs/tensile_writer.h"

namespace gfxdepot::agent {
namespace {

using simulation::Flaw;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;

class LibraryTest : public GpuTest {
 protected:
  LibraryTest() { Boot({"gfx1030"}); }

  static Path Kernels(const StagedTree& tree) {
    return tree.folder / "lib/rocblas/library";
  }

  static void Copy(const Path& from, const Path& to, absl::string_view text,
                   absl::string_view replacement) {
    const std::string bytes = ReadFile(from).value();
    ASSERT_TRUE(absl::StrContains(bytes, text)) << from;
    ASSERT_OK(MakeFolders(to.parent_path()));
    ASSERT_OK(WriteFileDurably(
        to, absl::StrReplaceAll(bytes, {{text, replacement}})));
  }

  void ExpectKeptOutByGarbled(const std::string& file) {
    const StagedTree tree = Stage({}, {"gfx1030"});
    ASSERT_OK(WriteFileDurably(Kernels(tree) / file, std::string(4096, '?')));
    // On this, some releases of HIP abort.
    EXPECT_THAT(Validate(tree).at(0),
                ::testing::AnyOf(Ended(v1::OUTCOME_NO_CODE, file),
                                 Ended(v1::OUTCOME_CRASH, file)));
  }

  // A library that is only loaded, as kpack's tool leaves one.
  StagedTree StageWithKpack(const std::string& archive) {
    StagedTree tree = Stage({}, {"gfx1030"});
    v1::Library& library = *tree.artifact.mutable_libraries(0);
    library.set_name("rocfft");
    library.clear_kernels_path();
    EXPECT_OK(RemoveTree(Kernels(tree)));
    const Path binary = tree.folder / library.binary_path();
    const Path marker = scratch_.path() / "marker";
    Copy(binary, binary, "FPIH", "HIPK");
    EXPECT_OK(WriteFileDurably(marker, fixtures::KpackMarker("librocfft.so")));
    EXPECT_EQ(RunProcess({{"llvm-objcopy-22", "--add-section",
                           ".rocm_kpack_ref=" + marker.string(), binary}})
                  .value()
                  .exit_code,
              0);
    EXPECT_OK(WriteFileDurably(tree.folder / "fft.kpack", archive));
    return tree;
  }

  // Puts a checker in place that runs `script` first.
  void BeforeTheChecker(const std::string& script) {
    const Path checker = scratch_.path() / "checker";
    std::filesystem::copy_file(options_.checker.program, checker);
    options_.checker.program = scratch_.path() / "wrapper";
    ASSERT_OK(WriteFileDurably(options_.checker.program,
                               absl::StrCat("#!/bin/sh\n", script, "\nexec ",
                                            checker.string(), " \"$@\"\n")));
    std::filesystem::permissions(options_.checker.program,
                                 std::filesystem::perms{0755});
  }
};

TEST_F(LibraryTest, AFlawInOneFormOfAnyGatingTypeKeepsItOut) {
  struct Case {
    const char* family;
    const char* in_rocblas;
    const char* in_hipblaslt;
  };
  for (const auto& [family, in_rocblas, in_hipblaslt] :
       {Case{"SS TT", "sgemm TT", "matmul fp32 TT"},
        Case{"HH_HPA NT", "gemm_ex fp16 NT", "matmul fp16 NT"},
        Case{"BB_HPA TN", "gemm_ex bf16 TN", "matmul bf16 TN"},
        Case{"HS_HPA NN", "gemm_ex fp16 to fp32 NN", "matmul fp16 to fp32 NN"},
        Case{"BS_HPA TT", "gemm_ex bf16 to fp32 TT",
             "matmul bf16 to fp32 TT"}}) {
    const simulation::TestLibrary flawed = {.flaw = Flaw::kWrongResults,
                                            .flawed_family = family};
    EXPECT_THAT(Prove(flawed), Ended(v1::OUTCOME_WRONG_RESULT, in_rocblas));
    EXPECT_THAT(Prove(flawed, "hipblaslt"),
                Ended(v1::OUTCOME_WRONG_RESULT, in_hipblaslt));
  }
}

TEST_F(LibraryTest, AFlawInAnotherTypeCostsOnlyThatCapability) {
  const v1::ValidationResult crashed =
      Prove({.flaw = Flaw::kCrash, .flawed_family = "HH"});
  EXPECT_THAT(crashed, Ended(v1::OUTCOME_PASSED, "; not hgemm NN 33x17x9;"));
  EXPECT_THAT(PassedChecks(crashed), IsSupersetOf({"dgemm", "zgemm"}));
  EXPECT_EQ(crashed.depth(), v1::DEPTH_COMPUTED);
  EXPECT_THAT(Prove({.flaw = Flaw::kWrongResults, .flawed_family = "ZZ CT"}),
              Ended(v1::OUTCOME_PASSED, "; not zgemm CT 33x17x9;"));
}

TEST_F(LibraryTest, WhatTheLibraryLacksIsSkipped) {
  const v1::ValidationResult rocblas = Prove({.lacking_family = "BB_HPA"});
  EXPECT_THAT(rocblas, Passed());
  EXPECT_THAT(rocblas.skipped(), ElementsAre("gemm_ex bf16"));
  const v1::ValidationResult hipblaslt =
      Prove({.lacking_family = "SS TT"}, "hipblaslt");
  EXPECT_THAT(hipblaslt, Ended(v1::OUTCOME_PASSED, "passed; 2 code files"));
  EXPECT_THAT(hipblaslt.skipped(),
              IsSupersetOf({"matmul fp32 TT", "matmul fp8 to fp16"}));
}

TEST_F(LibraryTest, OnlyTheFamiliesOfALazyIndexAreAskedFor) {
  const StagedTree tree = Stage({}, {"gfx1030"});
  // The test library finds its kernel's name anywhere in an index.
  const auto listing = [&](const std::string& shard) {
    EXPECT_OK(WriteFileDurably(
        Kernels(tree) / "TensileLibrary_lazy_gfx1030.dat",
        fixtures::TensileData(false, {"name\x0ftest_gemm_right"}, {shard})));
    return Validate(tree).at(0);
  };
  const v1::ValidationResult some = listing("TensileLibrary_Type_HH_HPA_C");
  EXPECT_THAT(some, Passed());
  EXPECT_THAT(PassedChecks(some), IsSupersetOf({"gemm_ex fp16", "hgemm"}));
  EXPECT_THAT(PassedChecks(some), Not(Contains("dgemm")));
  EXPECT_THAT(some.skipped(), Contains("sgemm"));
  EXPECT_THAT(listing("TensileLibrary_Type_DD_C"),
              Ended(v1::OUTCOME_NO_CODE, "no kernel for fp32, fp16 or bf16"));
  EXPECT_THAT(listing("TensileLibrary_Type_4xi8I_C").skipped(),
              Contains("type 4xi8I, not tried"));
}

TEST_F(LibraryTest, AnotherProcessorsFolderBlamesNoBuild) {
  StagedTree tree = Stage({}, {"gfx1030"});
  for (const char* name : {"gfx1030", "gfx1100"}) {
    ASSERT_OK(MakeFolders(Kernels(tree) / name));
  }
  tree.environment["ROCBLAS_TENSILE_LIBPATH"] = Kernels(tree) / "gfx1100";
  EXPECT_THAT(Validate(tree).at(0),
              Ended(v1::OUTCOME_MISSING_DEPENDENCY, "that of gfx1100"));
}

TEST_F(LibraryTest, APacksDamagedCodeKeepsItOutUnderAnyName) {
  ExpectKeptOutByGarbled("Transform.hsaco");
}

TEST(ShardNamesTest, GiveTypesOnlyIfAllOfThemDo) {
  std::vector<std::string> shards = {
      "TensileLibrary_Type_I8I_HPA_Contraction_l_Ailk_Bjlk_Cijk_Dijk_fallback",
      "TensileLibrary_F8NF8N_SF8N_HA_Bias_SAV_UA_Type_F8NS_HPA_Contraction"};
  EXPECT_THAT(TypesOfShards(shards), ElementsAre("F8S", "I8I"));
  shards.emplace_back("TensileLibrary_gfx1030");
  EXPECT_THAT(TypesOfShards(shards), IsEmpty());
}

TEST_F(LibraryTest, OneCodeFileThatDoesNotLoadKeepsItOut) {
  EXPECT_THAT(Prove({.flaw = Flaw::kUnloadable}),
              Ended(v1::OUTCOME_NO_CODE, "load TensileLibrary_Type_4xi8I"));

  const StagedTree embedded = Stage({}, {"gfx1030"});
  const Path binary = embedded.folder / "lib/librocblas.so.0.1";
  Copy(binary, binary, "\xaetest_philox.kd", "\xaeTest_philox.kd");
  EXPECT_THAT(Validate(embedded),
              ElementsAre(Ended(v1::OUTCOME_NO_CODE, "embedded bundle 0")));

  ExpectKeptOutByGarbled("TensileLibrary_A_gfx1030.co");
}

TEST_F(LibraryTest, CodeIsKnownByItsContentAndLoadedOnlyInItsOwnMode) {
  ASSERT_OK(host_->ReplaceGpus({"gfx90a"}));
  const StagedTree tree = Stage({}, {"gfx90a"});
  for (const char* target : {"gfx90a:xnack-", "gfx90a:xnack+", "gfx908"}) {
    ASSERT_OK(WriteFileDurably(Kernels(tree) / absl::StrCat(target, ".bin"),
                               fixtures::BuildCodeObject(target).value()));
  }
  ASSERT_OK(MakeLink("gfx90a:xnack-.bin", Kernels(tree) / "again.co"));
  ASSERT_OK(WriteFileDurably(Kernels(tree) / "TensileLibrary_gfx90a.co", ""));
  EXPECT_THAT(Validate(tree),
              ElementsAre(Ended(v1::OUTCOME_PASSED,
                                "3 code files loaded, 2 computed")));
}

TEST_F(LibraryTest, KernelsAloneWithNothingToLoadAreNotProven) {
  StagedTree tree = Stage({.processors = {"gfx906"}}, {"gfx1030"});
  tree.artifact.mutable_libraries(0)->clear_binary_path();
  EXPECT_THAT(Validate(tree),
              ElementsAre(Ended(v1::OUTCOME_NO_CODE, "none holds code")));
}

TEST_F(LibraryTest, RocblasIsProvenWithItsOwnKernelsAndAsProgramsGetIt) {
  Set("ROCBLAS_USE_HIPBLASLT", "1");
  EXPECT_THAT(Prove({.flaw = Flaw::kWrongResults, .handed_over = Flaw::kNone}),
              Ended(v1::OUTCOME_WRONG_RESULT, "sgemm"));

  // It need only be in the process.
  const Path helper = scratch_.path() / "libhipblaslt.so.1";
  ASSERT_EQ(
      RunProcess({{"clang-22", "-shared", "-xc", "/dev/null", "-o", helper}})
          .value()
          .exit_code,
      0);
  Set("LD_PRELOAD",
      *options_.checker.environment["LD_PRELOAD"] + " " + helper.string());
  EXPECT_THAT(PassedChecks(Prove({.handed_over = Flaw::kNone})),
              Contains("with hipBLASLt"));
  const simulation::TestLibrary spoilt = {.handed_over = Flaw::kWrongResults};
  EXPECT_THAT(Prove(spoilt),
              Ended(v1::OUTCOME_MISSING_DEPENDENCY, helper.string()));
  Set("ROCBLAS_USE_HIPBLASLT", "0");
  EXPECT_THAT(Prove(spoilt), Passed());
}

TEST_F(LibraryTest, KpackBlamesAHostWhoseHipCannotReadIt) {
  const v1::ValidationResult result =
      Validate(StageWithKpack(
                   fixtures::BuildKpack("librocfft.so", 1, {"gfx1030"}, true)
                       .value()))
          .at(0);
  EXPECT_THAT(result, Ended(v1::OUTCOME_NO_RUNTIME, "this HIP cannot read"));
  EXPECT_THAT(result.next_step(), HasSubstr("a HIP that reads kpack"));
}

TEST_F(LibraryTest, KpackIsProvenOnlyOnceItsCodeHasLoaded) {
  if (HipMajor() != 5) GTEST_SKIP() << "conda-forge's HIP cannot be moved";
  // A HIP that links kpack's library, under which name it gets another.
  const Path hip = Facts().runtimes.back().path();
  const Path folder = scratch_.path() / "hip";
  Copy(hip, folder / "libamdhip64.so.5", "libstdc++.so.6", "librocm_kpack.");
  ASSERT_OK(MakeLink((hip.parent_path() / "libstdc++.so.6").string(),
                     folder / "librocm_kpack."));
  Set("LD_LIBRARY_PATH", folder);

  const auto archive = [](const char* binary, bool compressed) {
    return fixtures::BuildKpack(binary, 2, {"gfx906", "gfx1030"}, compressed)
        .value();
  };
  StagedTree tree = StageWithKpack(archive("librocfft.so", true));
  const v1::ValidationResult sound = Validate(tree).at(0);
  ASSERT_THAT(sound, Ended(v1::OUTCOME_PASSED, "1 code file loaded"));
  EXPECT_EQ(sound.checks(3).detail(), "2 entries loaded");
  tree.artifact.mutable_libraries(0)->clear_binary_path();
  EXPECT_THAT(Validate(tree), ElementsAre(Passed()));

  EXPECT_THAT(Validate(StageWithKpack(archive("libother.so", true))),
              ElementsAre(Ended(v1::OUTCOME_NO_CODE, "none has its code")));
  std::string damaged = archive("librocfft.so", false);
  damaged.at(damaged.rfind(".kd", damaged.rfind("amdhsa.target")) + 1) = 'K';
  EXPECT_THAT(Validate(StageWithKpack(damaged)),
              ElementsAre(Ended(v1::OUTCOME_NO_CODE, "load kpack entry 1")));
}

TEST_F(LibraryTest, AHipThatCannotBeLoadedGivesWayToOneThatCan) {
  ASSERT_OK(WriteFileDurably(scratch_.path() / "libamdhip64.so.7", "broken"));
  Set("LD_LIBRARY_PATH", scratch_.path());
  EXPECT_THAT(Validate(), ElementsAre(Passed()));
  ASSERT_OK(host_->ReplaceGpus({"gfx950", "gfx1030"}));
  EXPECT_THAT(Validate().at(0), Ended(v1::OUTCOME_NO_RUNTIME, "does not list"));
}

TEST_F(LibraryTest, AnUnloadableHipDoesNotSpeakForOneThatLoaded) {
  if (HipMajor() != 6) GTEST_SKIP() << "it takes two runtimes";
  ASSERT_OK(WriteFileDurably(scratch_.path() / "libamdhip64.so.5", "broken"));
  Set("LD_LIBRARY_PATH", scratch_.path());
  ASSERT_OK(host_->ReplaceGpus({"gfx950", "gfx1030"}));
  EXPECT_THAT(Validate().at(0), Ended(v1::OUTCOME_NO_RUNTIME, "does not list"));
}

// tests/simulated has a HIP whose cache mixes up bundles.
TEST_F(LibraryTest, CodeComesFromItsFilesAndNotFromHipsCache) {
  Set("AMD_COMGR_CACHE", "1");
  BeforeTheChecker(R"([ "$AMD_COMGR_CACHE" = 0 ] || exit)");
  EXPECT_THAT(Prove({}), Passed());
}

// tests/simulated has this on a C library that really refuses.
TEST_F(LibraryTest, ARefusedExecutableStackIsAllowedAndMentioned) {
  BeforeTheChecker(R"(
    [ "$GLIBC_TUNABLES" = glibc.malloc.perturb=0:glibc.rtld.execstack=2 ] || {
      printf 'step\tstart HIP\nverdict\tMISSING_DEPENDENCY\t%s\n' \
        'libhsa-runtime64.so.1: cannot enable executable stack'
      exit
    })");
  const std::vector<v1::Device> devices = Facts().devices;
  const v1::ValidationResult refused =
      ValidateDevices(devices, options_.checker).value().at(0);
  EXPECT_THAT(refused, Ended(v1::OUTCOME_MISSING_DEPENDENCY, "stack"));
  EXPECT_THAT(refused.next_step(), HasSubstr("--clear-execstack"));

  Set("GLIBC_TUNABLES", "glibc.malloc.perturb=0");
  const v1::ValidationResult allowed = Prove({});
  EXPECT_THAT(allowed.evidence(), EndsWith("2 computed"));
  EXPECT_THAT(allowed.notes(), ElementsAre(HasSubstr("execstack=2")));
}

}  // namespace
}  // namespace gfxdepot::agent
