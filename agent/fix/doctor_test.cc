// Through the real HIP runtime on the simulated driver, and real library files.

#include "agent/fix/doctor.h"

#include <re2/re2.h>

#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "agent/host/test_base.h"
#include "os/machine.h"
#include "testing/matchers.h"
#include "testing/simulation/simulated_host.h"
#include "testing/simulation/test_library.h"

namespace gfxdepot::agent {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using Findings = std::vector<v1::Finding>;

MATCHER_P3(Finds, reason, message, fix, "") {
  *result_listener << arg.DebugString();
  return arg.reason() == reason &&
         ::testing::Value(arg.message(), HasSubstr(message)) &&
         ::testing::Value(arg.fix(), HasSubstr(fix));
}

Findings FindingsOf(const Symptoms& symptoms) {
  const v1::Diagnosis diagnosis = Diagnose(symptoms);
  return {diagnosis.findings().begin(), diagnosis.findings().end()};
}

class DoctorTest : public GpuTest {
 protected:
  // With a program that has gfx900, 906, 908, 90a, 1010 and 1030.
  void BootWithProgram(const std::vector<std::string>& processors) {
    GpuTest::Boot(processors);
    Set("HOME", home_.path());
    if (!Exists(program_)) ASSERT_OK(simulation::WriteTestLibrary(program_));
  }

  Symptoms Gather() const {
    return GatherSymptoms(options_, {program_}).value();
  }
  Findings Consult() const { return FindingsOf(Gather()); }

  // Runs the first finding's fix in a shell, and takes on its variables.
  void ApplyFix(const Findings& findings) {
    std::string fix = findings.at(0).fix();
    RE2::Replace(&fix, ".*for this shell alone: ", "");
    const ProcessResult shell =
        RunProcess({.arguments = {"sh", "-ec", fix + "\nenv"},
                    .environment = options_.checker.environment})
            .value();
    ASSERT_EQ(shell.exit_code, 0) << shell.errors;
    options_.checker.environment.clear();
    for (const auto line : absl::StrSplit(shell.output, '\n')) {
      const std::pair<std::string, std::string> variable =
          absl::StrSplit(line, absl::MaxSplits('=', 1));
      if (!variable.first.empty()) Set(variable.first, variable.second);
    }
  }

  void ExpectCuredByFirstFix(const Findings& findings) {
    ApplyFix(findings);
    EXPECT_THAT(Consult(), IsEmpty());
  }

  TempFolder home_ = TempFolder::Create().value();
  Path program_ = home_.path() / "Bob's [new] app";
};

TEST_F(DoctorTest, AHealthyHostHasNoFinding) {
  BootWithProgram({"gfx1030", "gfx90a"});
  EXPECT_THAT(Consult(), IsEmpty());
  EXPECT_THAT(Diagnose(Gather()).folders(), ElementsAre(program_ / "lib"));
  EXPECT_THAT(host_->LaunchedKernels(), IsEmpty());
}

TEST_F(DoctorTest, AnUncoveredArchGetsASafeOverrideOrElseAPack) {
  BootWithProgram({"gfx1031"});
  const Findings findings = Consult();
  EXPECT_THAT(findings,
              ElementsAre(Finds("UNCOVERED_ARCH", "no code for gfx1031",
                                "export HSA_OVERRIDE_GFX_VERSION=10.3.0")));
  ExpectCuredByFirstFix(findings);
  BootWithProgram({"gfx803"});
  EXPECT_THAT(Consult(),
              ElementsAre(Finds("UNCOVERED_ARCH", "gfx803 code for ROCm 5",
                                R"(/Bob'\''s [new] app' --from PACK)")));
}

TEST_F(DoctorTest, AMalformedOverrideIsTracedToItsFile) {
  for (const char* value : {"gfx1030", "10.3", ""}) {
    BootWithProgram({"gfx1030"});
    ASSERT_OK(WriteFileDurably(home_.path() / ".bashrc",
                               "ls\r\nexport HSA_OVERRIDE_GFX_VERSION=x\r\n"));
    ASSERT_OK(WriteFileDurably(home_.path() / ".profile",
                               "# HSA_OVERRIDE_GFX_VERSION=x\n"));
    Set("HSA_OVERRIDE_GFX_VERSION", value);
    const Findings findings = Consult();
    EXPECT_THAT(findings,
                ElementsAre(Finds(
                    "MALFORMED_OVERRIDE",
                    "set in " + home_.path().string() + "/.bashrc,", "HSA")));
    ExpectCuredByFirstFix(findings);
  }
}

TEST_F(DoctorTest, AnOverrideThatIsNeedlessOrHarmfulIsUnset) {
  const auto expect = [&](const char* gpu, const char* name, const char* value,
                          const char* reason) {
    BootWithProgram({gpu});
    Set(name, value);
    const Findings findings = Consult();
    ASSERT_THAT(findings, Contains(Finds(reason, value, "unset")));
    ExpectCuredByFirstFix(findings);
  };
  expect("gfx1030", "HSA_OVERRIDE_GFX_VERSION", "10.3.1", "STALE_OVERRIDE");
  expect("gfx1030", "HSA_OVERRIDE_GFX_VERSION_0", "10.3.0", "STALE_OVERRIDE");
  expect("gfx1010", "HSA_OVERRIDE_GFX_VERSION", "10.3.0", "UNSAFE_OVERRIDE");
  expect("gfx1030", "HSA_OVERRIDE_GFX_VERSION", "13.9.9", "UNSAFE_OVERRIDE");
}

TEST_F(DoctorTest, AnIntegratedGpuMustNotComeBeforeTheCard) {
  BootWithProgram({"gfx1035", "gfx90a"});
  const Findings findings = Consult();
  EXPECT_THAT(
      findings,
      ElementsAre(
          Finds("INTEGRATED_FIRST", "gfx1035", "export ROCR_VISIBLE_DEVICES=1"),
          Finds("UNCOVERED_ARCH", "gfx1035", "ROCR_VISIBLE_DEVICES=1")));
  ExpectCuredByFirstFix(findings);
}

TEST_F(DoctorTest, AListThatHidesEveryCardIsUnset) {
  for (const auto& [name, value] : {std::pair{"HIP_VISIBLE_DEVICES", "1"},
                                    {"HIP_VISIBLE_DEVICES", ""},
                                    {"CUDA_VISIBLE_DEVICES", "-1"},
                                    {"CUDA_VISIBLE_DEVICES", ""},
                                    {"ROCR_VISIBLE_DEVICES", ""}}) {
    BootWithProgram({"gfx1030"});
    Set(name, value);
    const Findings findings = Consult();
    EXPECT_THAT(findings, ElementsAre(Finds("HIDDEN_GPU", "gfx1030", name)));
    ExpectCuredByFirstFix(findings);
  }
}

TEST_F(DoctorTest, ARuntimeThatDropsTheCardIsTooOld) {
  BootWithProgram({"gfx1201"});
  EXPECT_THAT(Consult(), Contains(Finds("RUNTIME_TOO_OLD", "HIP 5.2", "hip")));
}

TEST_F(DoctorTest, ACardBeforeVegaIsBlamedForStoppingHip7) {
  BootWithProgram({"gfx803", "gfx1030"});
  Set("ROCR_VISIBLE_DEVICES", "1");
  Symptoms symptoms = Gather();
  symptoms.host.runtimes.resize(1);
  symptoms.host.runtimes[0].set_version("7.2.53211");
  symptoms.host.runtimes[0].clear_pci_addresses();
  for (v1::Device& device : symptoms.host.usable_devices) {
    device.clear_reported_target();
  }
  EXPECT_THAT(
      FindingsOf(symptoms),
      ElementsAre(Finds("RUNTIME_TOO_NEW", "because gfx803", "renderD129")));
}

TEST_F(DoctorTest, HipblasltIsNeededWhereRocblasHandsItTheWork) {
  BootWithProgram({"gfx90a"});
  Symptoms symptoms = Gather();
  Patient& program = symptoms.programs[0];
  std::vector<GpuFile>& files = program.mended[0].gpu_files;
  files[0].code.library.add_targets()->set_id("gfx950");
  files[0].kernels->add_targets()->set_id("gfx950");
  GpuFile& hipblaslt = files.emplace_back(GpuFile{"libhipblaslt.so"});
  hipblaslt.code.for_gpu = true;
  hipblaslt.code.library.set_name("hipblaslt");
  hipblaslt.code.library.add_targets()->set_id("gfx942");
  program.back_ends = program.mended;
  EXPECT_THAT(FindingsOf(symptoms), IsEmpty());
  symptoms.host.usable_devices[0].set_target("gfx950");
  EXPECT_THAT(FindingsOf(symptoms),
              ElementsAre(Finds("UNCOVERED_ARCH", "libhipblaslt.so", "")));
}

TEST_F(DoctorTest, ADriverThatRefusesIsNotBlamedOnTheRuntime) {
  BootWithProgram({"gfx1030"});
  // The advice is for a caller who is refused in person.
  if (IsAdministrator()) options_.checker.user = "root";
  ASSERT_OK(host_->SetFault(simulation::Fault::kNoPermission));
  EXPECT_THAT(Consult(),
              ElementsAre(Finds("NO_PERMISSION", "/dev/kfd", "usermod")));
  ASSERT_OK(host_->SetFault(simulation::Fault::kNoDriver));
  ASSERT_OK(MakeFolders(host_->sysfs_root() / "../dev"));
  EXPECT_THAT(Consult(), ElementsAre(Finds("NO_KFD", "container", "--device")));
  BootWithProgram({});
  EXPECT_THAT(Consult(), ElementsAre(Finds("NO_GPU", "", "modprobe")));
}

TEST_F(DoctorTest, AGroupIsJoinedOnceAndTakesEffectAtLogin) {
  BootWithProgram({"gfx1030"});
  Symptoms symptoms = Gather();
  symptoms.denied = {{"/dev/kfd", "render"}, {"/dev/dri/renderD128", "render"}};
  EXPECT_THAT(FindingsOf(symptoms),
              ElementsAre(Finds("NOT_IN_GROUP", "/dev/kfd", "-aG 'render'")));
  symptoms.denied[0].joined = true;
  EXPECT_THAT(FindingsOf(symptoms),
              ElementsAre(Finds("NOT_IN_GROUP", "after this login", "newgrp")));
}

TEST_F(DoctorTest, HipIsNeededUnlessAProgramBringsItsOwn) {
  BootWithProgram({"gfx1030"});
  Symptoms symptoms = Gather();
  symptoms.host.runtimes.clear();
  EXPECT_THAT(FindingsOf(symptoms), ElementsAre(Finds("NO_RUNTIME", "", "")));
  symptoms.programs[0].mended[0].hip = program_ / "lib/libamdhip64.so.5";
  EXPECT_THAT(FindingsOf(symptoms), IsEmpty());
}

TEST_F(DoctorTest, ALibraryWithoutItsKernelsIsNamed) {
  BootWithProgram({"gfx1030"});
  std::filesystem::rename(program_ / "lib/rocblas", home_.path() / "moved");
  EXPECT_THAT(Consult(),
              ElementsAre(Finds("MISSING_KERNELS", "rocblas", "--from")));
  Set("ROCBLAS_TENSILE_LIBPATH", home_.path() / "moved/library");
  EXPECT_THAT(Consult(), IsEmpty());
}

TEST_F(DoctorTest, CopiesAreFoundWhereProgramsKeepThem) {
  BootWithProgram({"gfx1030"});
  const Path torch = program_ / "lib/python3.12/site-packages/torch";
  ASSERT_OK(simulation::WriteTestLibrary(torch));
  Set("VIRTUAL_ENV", program_);
  Set("LD_LIBRARY_PATH",
      program_.string() + "/lib::" + (torch / "lib").string());
  const v1::Diagnosis found = Diagnose(GatherSymptoms(options_, {}).value());
  EXPECT_THAT(found.folders(), Contains(torch / "lib").Times(1));
  EXPECT_THAT(found.folders(), Contains(program_ / "lib"));
  EXPECT_THAT(GatherSymptoms(options_, {home_.path() / "absent"}),
              StatusIs(absl::StatusCode::kInvalidArgument, HasSubstr("is no")));
  EXPECT_THAT(GatherSymptoms(options_, {host_->sysfs_root()}),
              StatusIs(absl::StatusCode::kInvalidArgument,
                       HasSubstr("holds no ROCm library")));
}

}  // namespace
}  // namespace gfxdepot::agent
