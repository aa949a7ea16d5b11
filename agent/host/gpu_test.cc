#include <string>
#include <vector>

#include "agent/host/test_base.h"

namespace gfxdepot::agent {
namespace {

using ::absl::StatusCode;
using simulation::Fault;
using simulation::Flaw;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

TEST_F(GpuTest, ProbeJoinsSysfsWithHipAndRunsNoKernel) {
  Boot({"gfx1030", "gfx90a"});
  const HostFacts facts = Facts();
  ASSERT_EQ(facts.usable_devices.size(), 2);
  EXPECT_EQ(facts.devices[0].reported_target(), "gfx1030");
  EXPECT_EQ(facts.devices[0].name(), "Simulated GPU");
  // Only HIP knows xnack.
  EXPECT_EQ(facts.profile.devices(1).target(), "gfx90a:sramecc-:xnack-");
  EXPECT_THAT(facts.profile.hip_versions(),
              Contains(StartsWith(HipMajor() == 6 ? "6.3." : "5.2.")));
  EXPECT_THAT(facts.profile.libstdcxx(), StartsWith("3.4.3"));
  EXPECT_THAT(facts.profile.glibc(), StartsWith("2."));
  EXPECT_THAT(host_->LaunchedKernels(), IsEmpty());
}

TEST_F(GpuTest, TheCallersVariablesChangeWhatIsShownAndNotTheProfile) {
  Boot({"gfx90a", "gfx1031"});
  const HostFacts plain = Facts();
  Set("ROCR_VISIBLE_DEVICES", "1");
  Set("HSA_OVERRIDE_GFX_VERSION", "10.3.0");
  const HostFacts steered = Facts();
  EXPECT_THAT(steered.devices[0].notes(), Contains(HasSubstr("hide it")));
  EXPECT_EQ(steered.devices[1].processor(), "gfx1031");
  EXPECT_EQ(steered.devices[1].reported_target(), "gfx1030");
  EXPECT_EQ(steered.profile.DebugString(), plain.profile.DebugString());
  EXPECT_EQ(steered.fingerprint, plain.fingerprint);
}

TEST_F(GpuTest, PartitionsOfOneGpuAreToldApart) {
  Boot({"gfx90a", "gfx90a"});
  const Path second =
      host_->sysfs_root() / "class/kfd/kfd/topology/nodes/2/properties";
  ASSERT_OK(
      WriteFileDurably(second, ReadFile(second).value() + "location_id 769\n"));
  const Results results = Validate();
  ASSERT_THAT(results, ElementsAre(Passed(), Passed()));
  EXPECT_EQ(results[1].pci_address(), "0000:03:00.1");
  Set("ROCR_VISIBLE_DEVICES", "1");
  const HostFacts facts = Facts();
  EXPECT_THAT(facts.devices[0].reported_target(), IsEmpty());
  EXPECT_THAT(facts.devices[1].reported_target(), StartsWith("gfx90a"));
}

TEST_F(GpuTest, HipAloneIsEnoughWhereSysfsShowsNothing) {
  Boot({"gfx1030"});
  options_.sysfs_root = scratch_.path();
  const HostFacts facts = Facts();
  ASSERT_EQ(facts.profile.devices_size(), 1);
  EXPECT_EQ(facts.profile.devices(0).target(), "gfx1030");
  EXPECT_THAT(Validate(), ElementsAre(Passed()));
}

TEST_F(GpuTest, TheFingerprintFollowsGpusAndDriverAndNotFaults) {
  Boot({"gfx1030"});
  const HostFacts first = Facts();
  EXPECT_TRUE(Unchanged(first, options_));

  ASSERT_OK(host_->SetFault(Fault::kNoPermission));
  const HostFacts denied = Facts();
  EXPECT_EQ(denied.fingerprint, first.fingerprint);
  EXPECT_FALSE(Unchanged(denied, options_));
  ASSERT_OK(host_->SetFault(Fault::kNone));

  ASSERT_OK(host_->ReplaceGpus({"gfx1031"}));
  EXPECT_FALSE(Unchanged(first, options_));
  const HostFacts second = Facts();
  EXPECT_NE(second.fingerprint, first.fingerprint);

  const Path module = host_->sysfs_root() / "module/amdgpu";
  ASSERT_OK(MakeFolders(module));
  ASSERT_OK(WriteFileDurably(module / "version", "6.10.5\n"));
  EXPECT_FALSE(Unchanged(second, options_));
  EXPECT_NE(Facts().fingerprint, second.fingerprint);
}

TEST_F(GpuTest, TheFingerprintFollowsTheRuntimesFiles) {
  Boot({"gfx1030"});
  Set("LD_LIBRARY_PATH", scratch_.path());
  const HostFacts before = Facts();
  std::filesystem::copy_file(before.runtimes.back().path(),
                             scratch_.path() / "libamdhip64.so.5");
  EXPECT_FALSE(Unchanged(before, options_));
  EXPECT_NE(Facts().fingerprint, before.fingerprint);
}

TEST_F(GpuTest, EachDeviceReportsItsOwnCapabilities) {
  Boot({"gfx1010", "gfx90a"});
  const Results results = Validate();
  ASSERT_THAT(results, ElementsAre(Passed(), Passed()));
  EXPECT_EQ(results[0].depth(), v1::DEPTH_DEVICE);
  EXPECT_THAT(PassedChecks(results[0]),
              ElementsAre("fp32", "memory", "shared_memory", "fp16", "fp64",
                          "atomics"));
  EXPECT_THAT(PassedChecks(results[1]),
              ::testing::IsSupersetOf({"dot", "bf16", "mfma"}));
}

TEST_F(GpuTest, AGpuThatHipDoesNotKnowFailsAlone) {
  Boot({"gfx1201", "gfx1030"});
  if (HipMajor() == 6) ASSERT_OK(host_->ReplaceGpus({"gfx950", "gfx1030"}));
  EXPECT_THAT(
      Validate(),
      ElementsAre(Ended(v1::OUTCOME_NO_RUNTIME, "does not list"), Passed()));
}

TEST_F(GpuTest, FaultsOfOneProcessorAreKeptApart) {
  Boot({"gfx1030", "gfx906"});
  const auto under = [&](Fault fault) {
    EXPECT_OK(host_->SetFault(fault, "gfx906"));
    return Validate();
  };
  EXPECT_THAT(under(Fault::kWrongResults),
              ElementsAre(Passed(), Ended(v1::OUTCOME_WRONG_RESULT,
                                          "fp32: 1 of 1024 values")));
  EXPECT_THAT(under(Fault::kCrash),
              ElementsAre(Passed(), Ended(v1::OUTCOME_CRASH, "access fault")));
}

TEST_F(GpuTest, FaultsOfTheHostDoNotJudgeAnArtifact) {
  Boot({"gfx1030"});
  const StagedTree tree = Stage({}, {"gfx1030"});
  const auto under = [&](Fault fault) {
    EXPECT_OK(host_->SetFault(fault));
    v1::ValidationResult result = Validate(tree).at(0);
    EXPECT_FALSE(JudgesArtifact(result.outcome()));
    return result;
  };
  EXPECT_THAT(under(Fault::kNoDriver),
              Ended(v1::OUTCOME_NO_RUNTIME, "/dev/kfd: No such file"));
  EXPECT_THAT(under(Fault::kNoPermission),
              Ended(v1::OUTCOME_NO_PERMISSION, "/dev/kfd: Permission denied"));
  EXPECT_THAT(under(Fault::kOutOfMemory), Ended(v1::OUTCOME_BUSY, ""));
}

TEST_F(GpuTest, AHangEndsAtTheDeadline) {
  Boot({"gfx1030"});
  ASSERT_OK(host_->SetFault(Fault::kHang));
  hanging_step_ = "fp32";
  EXPECT_THAT(UntilItHangs([&] { return Validate(); }),
              ElementsAre(Ended(v1::OUTCOME_TIMEOUT, "ran out of time")));
}

TEST_F(GpuTest, ASafeOverrideRunsAndAForbiddenOneLaunchesNothing) {
  Boot({"gfx1010"});
  Set("HSA_OVERRIDE_GFX_VERSION", "10.3.0");
  EXPECT_THAT(Validate(), ElementsAre(Ended(v1::OUTCOME_NO_CODE, "not run")));
  EXPECT_THAT(host_->LaunchedKernels(), IsEmpty());
  ASSERT_OK(host_->ReplaceGpus({"gfx1031"}));
  EXPECT_THAT(Validate(), ElementsAre(Passed()));
}

TEST_F(GpuTest, AGoodLibraryComputesFromItsOwnFiles) {
  Boot({"gfx1030", "gfx90a"});
  const Results results = Validate(Stage({}, {"gfx1030", "gfx90a"}));
  ASSERT_THAT(results, ElementsAre(Passed(), Passed()));
  const v1::ValidationResult& result = results[1];
  EXPECT_EQ(result.depth(), v1::DEPTH_COMPUTED);
  EXPECT_EQ(result.artifact_id(), "abc");
  EXPECT_THAT(result.evidence(),
              EndsWith("passed; 2 code files loaded, 2 computed"));
  EXPECT_THAT(result.skipped(), IsEmpty());
  EXPECT_THAT(result.hip_version(), StartsWith(std::to_string(HipMajor())));
  EXPECT_THAT(
      PassedChecks(result),
      ::testing::IsSupersetOf({"sgemm", "gemm_ex fp16", "gemm_ex bf16",
                               "gemm_ex fp16 to fp32", "gemm_ex bf16 to fp32",
                               "saxpy", "mfma", "hgemm", "dgemm", "cgemm",
                               "zgemm", "gemm_ex int8 to int32"}));
  EXPECT_THAT(result.loaded_files(),
              AllOf(Contains(EndsWith("/1/lib/librocblas.so.0.1")),
                    Contains(EndsWith("TensileLibrary_lazy_gfx90a.dat")),
                    Contains(EndsWith("Kernels.so-000-gfx90a.hsaco"))));
}

TEST_F(GpuTest, BadLibrariesFailWhereTheyAreBad) {
  Boot({"gfx1030", "gfx906"});
  const auto with = [&](Flaw flaw) {
    return Validate(Stage({.flaw = flaw, .flawed_processor = "gfx1030"},
                          {"gfx1030", "gfx906"}));
  };
  EXPECT_THAT(with(Flaw::kWrongResults),
              ElementsAre(Ended(v1::OUTCOME_WRONG_RESULT, "sgemm NN 33x17x9"),
                          Passed()));
  EXPECT_THAT(with(Flaw::kCrash),
              ElementsAre(Ended(v1::OUTCOME_CRASH, "sgemm NN"), Passed()));
}

TEST_F(GpuTest, AHangingLibraryEndsAtTheDeadline) {
  Boot({"gfx1030"});
  const StagedTree tree = Stage({.flaw = Flaw::kHang}, {"gfx1030"});
  hanging_step_ = "sgemm";
  EXPECT_THAT(UntilItHangs([&] { return Validate(tree); }),
              ElementsAre(Ended(v1::OUTCOME_TIMEOUT, "sgemm NN")));
}

TEST_F(GpuTest, TheLibraryGetsTheApplicationsEnvironmentAndNoStaleOverride) {
  Boot({"gfx1035", "gfx1031"});
  Set("HIP_VISIBLE_DEVICES", "7");
  StagedTree tree = Stage({}, {"", "gfx1030"});
  tree.environment = {{"ROCR_VISIBLE_DEVICES", "1"}};
  EXPECT_THAT(Validate(tree),
              ElementsAre(Ended(v1::OUTCOME_NO_RUNTIME, "not gfx1030")));
  tree.environment["HSA_OVERRIDE_GFX_VERSION"] = "10.3.0";
  const Results results = Validate(tree);
  ASSERT_THAT(results, ElementsAre(Passed()));
  EXPECT_EQ(results[0].processor(), "gfx1031");
}

TEST_F(GpuTest, MissingKernelsAreNoCode) {
  Boot({"gfx1030"});
  EXPECT_THAT(Validate(Stage({.processors = {"gfx906"}}, {"gfx1030"})),
              ElementsAre(Ended(v1::OUTCOME_NO_CODE, "Cannot read")));
  ASSERT_OK(host_->ReplaceGpus({"gfx1031"}));
  StagedTree tree = Stage({}, {"gfx1031"});
  tree.artifact.mutable_libraries(0)->set_name("other");
  EXPECT_THAT(Validate(tree), ElementsAre(Ended(v1::OUTCOME_NO_CODE, "")));
}

TEST_F(GpuTest, AnotherCopyCannotStandInForTheStagedOne) {
  Boot({"gfx1030"});
  const Path good = Stage({}, {}).folder;
  StagedTree bad = Stage({.flaw = Flaw::kWrongResults}, {"gfx1030"});
  bad.environment = {{"ROCBLAS_TENSILE_LIBPATH", good / "lib/rocblas/library"}};
  EXPECT_THAT(Validate(bad), ElementsAre(Ended(v1::OUTCOME_MISSING_DEPENDENCY,
                                               "in place of the staged")));
}

TEST_F(GpuTest, EachInterfaceReachesItsOwnDepth) {
  Boot({"gfx1030"});
  StagedTree tree = Stage({}, {"gfx1030"});
  const auto as = [&](const std::string& name) {
    tree.artifact.mutable_libraries(0)->set_name(name);
    return Validate(tree).at(0);
  };
  EXPECT_THAT(PassedChecks(as("rocrand")), Contains("philox"));
  const v1::ValidationResult other = as("rocfft");
  EXPECT_EQ(other.depth(), v1::DEPTH_LOADED);
  EXPECT_EQ(other.checks(3).detail(), "1 loaded");
  EXPECT_THAT(other.evidence(), EndsWith("2 code files loaded, 0 computed"));
  EXPECT_EQ(other.checks(4).detail(), "1 loaded");
  tree.artifact.mutable_needs()->clear_hip_major();
  EXPECT_THAT(PassedChecks(as("hipblaslt")), Contains("matmul fp16"));
}

TEST_F(GpuTest, KernelsAloneComputeThroughTheHostsLibraryIfThereIsOne) {
  Boot({"gfx1030"});
  StagedTree tree = Stage({.flaw = Flaw::kWrongResults}, {"gfx1030"});
  tree.artifact.mutable_libraries(0)->clear_binary_path();
  tree.artifact.mutable_needs()->set_rocm_version("5.5.1");
  tree.environment = {
      {"ROCBLAS_TENSILE_LIBPATH", tree.folder / "lib/rocblas/library"}};
  EXPECT_EQ(Validate(tree).at(0).depth(), v1::DEPTH_LOADED);
  Set("LD_LIBRARY_PATH", Stage({}, {}).folder / "lib");
  EXPECT_THAT(Validate(tree),
              ElementsAre(Ended(v1::OUTCOME_WRONG_RESULT, "sgemm")));
}

TEST_F(GpuTest, ABundledHipIsTheOneValidated) {
  if (HipMajor() != 5) GTEST_SKIP() << "conda-forge's HIP cannot be moved";
  Boot({"gfx1030"});
  StagedTree tree = Stage({}, {"gfx1030"});
  std::filesystem::copy_file(Facts().runtimes.back().path(),
                             tree.folder / "lib/libamdhip64.so.5");
  tree.artifact.mutable_needs()->set_bundled_hip_path("lib/libamdhip64.so.5");
  const Results results = Validate(tree);
  ASSERT_THAT(results, ElementsAre(Passed()));
  EXPECT_THAT(results[0].loaded_files(),
              Contains(EndsWith("/1/lib/libamdhip64.so.5")));
}

TEST_F(GpuTest, WhatIsNotInstalledIsNamed) {
  Boot({"gfx1030"});
  StagedTree tree = Stage({}, {"gfx1030"});
  const Path binary = tree.folder / "lib/librocblas.so.0.1";
  std::string bytes = ReadFile(binary).value();
  bytes.replace(bytes.find("libstdc++.so.6"), 9, "libabsent");
  ASSERT_OK(WriteFileDurably(binary, bytes));
  EXPECT_THAT(Validate(tree), ElementsAre(Ended(v1::OUTCOME_MISSING_DEPENDENCY,
                                                "libabsent.so.6")));
  tree.artifact.mutable_needs()->set_hip_major(9);
  EXPECT_THAT(Validate(tree),
              ElementsAre(Ended(v1::OUTCOME_NO_RUNTIME, "libamdhip64.so.9")));
  options_.checker.program = "/no/checker";
  EXPECT_THAT(Validate(), ElementsAre(Ended(v1::OUTCOME_MISSING_DEPENDENCY,
                                            "/no/checker")));
}

TEST_F(GpuTest, CancellationAndAnUnknownUserAreErrorsAndNotResults) {
  Boot({"gfx1030"});
  const std::vector<v1::Device> devices = Facts().devices;
  std::stop_source source;
  source.request_stop();
  options_.checker.cancel = source.get_token();
  EXPECT_THAT(ValidateDevices(devices, options_.checker),
              StatusIs(StatusCode::kCancelled));
  options_.checker.user = "no-such-user";
  EXPECT_THAT(Probe(options_), StatusIs(StatusCode::kInvalidArgument,
                                        HasSubstr("--check-user")));
}

TEST(VerdictTest, ACrashAfterTheVerdictCostsOnlyThatCapability) {
  const v1::ValidationResult result = Judge(ParseCheckerRun(
      {.ending = ProcessResult::Ending::kCrashed,
       .cause = "SIGABRT",
       .output = "check\tfp32\tPASSED\t\nverdict\tPASSED\t\nstep\twmma\n",
       .errors = ""}));
  EXPECT_THAT(result, Ended(v1::OUTCOME_PASSED, "1 check passed; not wmma"));
  EXPECT_EQ(result.checks(1).outcome(), v1::OUTCOME_CRASH);
}

TEST(VerdictTest, OnlyWhatTheArtifactDidJudgesIt) {
  using enum ProcessResult::Ending;
  const auto ending = [](ProcessResult::Ending how, const std::string& step,
                         bool bundled) {
    return Judge(
        ParseCheckerRun({.ending = how,
                         .cause = how == kCrashed ? "SIGSEGV" : "SIGKILL",
                         .output = "step\t" + step + "\n",
                         .errors = "bad \xff byte\n"}),
        {.bundles_hip = bundled});
  };
  EXPECT_THAT(ending(kCrashed, "saxpy", false),
              Ended(v1::OUTCOME_CRASH, "SIGSEGV; it said: bad ? byte"));
  EXPECT_EQ(ending(kKilled, "saxpy", false).outcome(), v1::OUTCOME_BUSY);
  EXPECT_EQ(ending(kCrashed, "start HIP", false).outcome(),
            v1::OUTCOME_NO_RUNTIME);
  EXPECT_EQ(ending(kCrashed, "start HIP", true).outcome(), v1::OUTCOME_CRASH);
}

}  // namespace
}  // namespace gfxdepot::agent
