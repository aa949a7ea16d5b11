// Probing and validation through the real HIP runtime, on the simulated driver.
// With GFXDEPOT_TEST_HIP6 naming a prefix that holds HIP 6, it uses that too.

#ifndef GFXDEPOT_AGENT_HOST_TEST_BASE_H_
#define GFXDEPOT_AGENT_HOST_TEST_BASE_H_

#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "agent/host/checker.h"
#include "agent/host/probe.h"
#include "agent/host/validate.h"
#include "testing/matchers.h"
#include "testing/simulation/simulated_host.h"
#include "testing/simulation/test_library.h"

namespace gfxdepot::agent {

using Results = std::vector<v1::ValidationResult>;

MATCHER_P2(Ended, outcome, evidence, "") {
  *result_listener << arg.DebugString();
  return arg.outcome() == outcome &&
         ::testing::Value(arg.evidence(), ::testing::HasSubstr(evidence)) &&
         arg.next_step().empty() == (outcome == v1::OUTCOME_PASSED);
}

inline auto Passed() { return Ended(v1::OUTCOME_PASSED, "passed"); }

inline std::vector<std::string> PassedChecks(
    const v1::ValidationResult& result) {
  std::vector<std::string> names;
  for (const v1::Check& check : result.checks()) {
    if (check.outcome() == v1::OUTCOME_PASSED) names.push_back(check.name());
  }
  return names;
}

inline const char* Hip6Prefix() { return std::getenv("GFXDEPOT_TEST_HIP6"); }
inline int HipMajor() { return Hip6Prefix() != nullptr ? 6 : 5; }

class GpuTest : public ::testing::Test {
 protected:
  void Boot(const std::vector<std::string>& processors) {
    host_ = simulation::SimulatedHost::Create(processors).value();
    options_ = {.sysfs_root = host_->sysfs_root(),
                .checker = {.program = simulation::CheckerForTests(),
                            .environment = host_->environment()}};
    if (Hip6Prefix() != nullptr) Set("ROCM_PATH", Hip6Prefix());
  }

  void Set(const std::string& name, const std::string& value) {
    options_.checker.environment[name] = value;
  }

  HostFacts Facts() const { return Probe(options_).value(); }

  Results Validate() const {
    return ValidateDevices(Facts().devices, options_.checker).value();
  }

  // With ever longer deadlines, until one falls in the step that hangs.
  Results UntilItHangs(const std::function<Results()>& validate) {
    Results results;
    for (options_.checker.timeout = absl::Seconds(1);
         results.empty() || host_->LaunchedKernels().empty() ||
         (results[0].outcome() == v1::OUTCOME_TIMEOUT &&
          !results[0].evidence().starts_with(hanging_step_));
         options_.checker.timeout *= 2) {
      results = validate();
    }
    return results;
  }

  // The test library, with each device running the code of that processor.
  StagedTree Stage(simulation::TestLibrary library,
                   const std::vector<std::string>& code) {
    StagedTree tree;
    tree.folder = scratch_.path() / std::to_string(++trees_);
    library.hip_major = HipMajor();
    EXPECT_OK(WriteTestLibrary(tree.folder, library));
    tree.artifact.mutable_needs()->set_hip_major(HipMajor());
    v1::Library& rocblas = *tree.artifact.add_libraries();
    rocblas.set_name("rocblas");
    rocblas.set_binary_path("lib/librocblas.so.0.1");
    rocblas.set_kernels_path("lib/rocblas/library");
    tree.choice.set_artifact_id("abc");
    for (const std::string& processor : code) {
      v1::DeviceFit& fit = *tree.choice.add_devices();
      fit.set_code_target(processor);
      fit.set_effective_processor(processor);
    }
    return tree;
  }

  Results Validate(const StagedTree& tree) const {
    return ValidateTree(Facts().usable_devices, tree, options_.checker).value();
  }

  // On a host with one gfx1030.
  v1::ValidationResult Prove(const simulation::TestLibrary& library,
                             const std::string& name = "rocblas") {
    StagedTree tree = Stage(library, {"gfx1030"});
    tree.artifact.mutable_libraries(0)->set_name(name);
    // The checker computes with no hipBLASLt that is built for HIP 5.
    if (name == "hipblaslt") tree.artifact.mutable_needs()->clear_hip_major();
    return Validate(tree).at(0);
  }

  std::optional<simulation::SimulatedHost> host_;
  ProbeOptions options_;
  std::string hanging_step_;
  TempFolder scratch_ = simulation::SharedTempFolder();
  int trees_ = 0;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_TEST_BASE_H_
