#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "gpu/tables.h"
#include "kernels/philox.h"
#include "kernels/references.h"
#include "os/file.h"
#include "os/process.h"
#include "testing/matchers.h"

namespace gfxdepot::kernels {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

std::string Output(std::vector<std::string> arguments, std::string input = "") {
  const ProcessResult result =
      RunProcess({.arguments = std::move(arguments), .input = std::move(input)})
          .value();
  EXPECT_EQ(result.exit_code, 0) << result.errors;
  return result.output;
}

// The instructions of each kernel, by its capability.
std::map<std::string, std::string> Disassemble(const Image& image) {
  const std::vector<std::string> parts = absl::StrSplit(
      Output({"llvm-objdump-22", "-d", "-"}, std::string(image.code_object)),
      " <check_");
  std::map<std::string, std::string> kernels;
  for (const std::string& part : parts) {
    const size_t end = part.find(">:\n");
    if (end < 20) kernels[part.substr(0, end)] = part;
  }
  return kernels;
}

TEST(ImagesTest, EachKernelHoldsTheInstructionThatItIsNamedFor) {
  const std::map<std::string, std::vector<std::string>> instructions = {
      {"fp32", {"v_(dual_)?fmac?_f32"}},
      {"memory", {"(flat|global)_load", "(flat|global)_store"}},
      {"shared_memory", {"ds_(write|store)", "s_barrier", "ds_(read|load)"}},
      {"fp16", {"v_mul_f16"}},
      {"fp64", {"v_fmac?_f64"}},
      {"atomics", {"(flat|global)_atomic_add"}},
      {"dot", {"v_dot4_u32_u8"}},
      {"bf16", {"v_(wmma|mfma)_f32_16x16x[0-9]+_?bf16"}},
      {"wmma", {"v_wmma_f32_16x16x[0-9]+_f16"}},
      {"mfma", {"v_mfma_f32_16x16x16_?f16"}}};
  ASSERT_EQ(instructions.size(), Capabilities().size());
  for (const Image& image : Images()) {
    const std::string name(image.processor);
    SCOPED_TRACE(name);
    const gpu::ProcessorInfo* info =
        gpu::Tables::Builtin().Find(gpu::Processor::Parse(name).value());
    ASSERT_NE(info, nullptr);
    std::set<std::string> expected = {"fp32", "memory", "shared_memory",
                                      "fp16", "fp64",   "atomics"};
    expected.insert(info->capabilities.begin(), info->capabilities.end());
    expected.erase("fp8");
    std::set<std::string> found;
    for (const auto& [capability, code] : Disassemble(image)) {
      found.insert(capability);
      for (const std::string& instruction : instructions.at(capability)) {
        EXPECT_THAT(code, ContainsRegex(instruction));
      }
    }
    EXPECT_EQ(found, expected);
  }
}

TEST(ImagesTest, SpanTheProcessorsAndLoadUnderAnyFeatures) {
  std::set<std::string> targets;
  for (const Image& image : Images()) {
    const char* header = image.code_object.data();
    constexpr int kCodeObjectV4 = 2;
    ASSERT_EQ(header[8], kCodeObjectV4);
    const uint32_t flags = *reinterpret_cast<const uint32_t*>(header + 48);
    // An id with no suffix asks for no feature.
    targets.insert(gpu::Tables::Builtin().TargetOfElf(header[8], flags)->id());
  }
  EXPECT_THAT(targets,
              ::testing::IsSupersetOf({"gfx803", "gfx90a", "gfx90c", "gfx950",
                                       "gfx1036", "gfx1153", "gfx1201"}));
}

TEST(ReferencesTest, ADeadOrStaleGpuCannotMatch) {
  Random random(1);  // NOLINT(bugprone-random-generator-seed): repeatable.
  for (const Capability& capability : Capabilities()) {
    SCOPED_TRACE(capability.name);
    const Trial earlier = DrawTrial(capability, random);
    const Trial trial = DrawTrial(capability, random);
    EXPECT_FALSE(Mismatch(capability, trial, trial.expected));
    EXPECT_TRUE(Mismatch(capability, trial, trial.before));
    EXPECT_TRUE(Mismatch(capability, trial, earlier.expected));
    EXPECT_TRUE(Mismatch(capability, trial, std::vector<U64>(kItemCount)));
  }
}

TEST(ReferencesTest, NotANumberIsWrong) {
  const std::vector<double> expected = {1, 2};
  const std::vector<double> results = {1.001, __builtin_nan("")};
  EXPECT_THAT(
      Mismatch(expected, results).value_or(""),
      HasSubstr("1 of 2 values differ from the CPU's; number 1 is nan"));
}

TEST(PhiloxTest, GivesThePublishedValues) {
  // Random123's known answer for a zero counter and key.
  EXPECT_EQ(Philox(0, 0), 0x6627e8d5);
  EXPECT_EQ(Philox(0, 1), 0xe169c58d);
  EXPECT_EQ(Philox(0, 2), 0xbc57ac4c);
  EXPECT_EQ(Philox(0, 3), 0x9b00dbd8);
  // The C++26 standard's required 10000th value of std::philox4x32.
  EXPECT_EQ(Philox(20111115, 9999), 1955073260);
}

TEST(CheckerTest, LinksOnlyTheCLibrary) {
  const std::string libraries =
      Output({"llvm-readelf-22", "--needed-libs", "kernels/gfxdepot-gpucheck"});
  EXPECT_THAT(libraries,
              ::testing::MatchesRegex(
                  "NeededLibraries \\[\n(  (ld-linux|libc\\.)[^\n]*\n)+]\n"));
}

}  // namespace
}  // namespace gfxdepot::kernels
