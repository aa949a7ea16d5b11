#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "gpu/tables.h"
#include "kernels/philox.h"
#include "kernels/products.h"
#include "kernels/references.h"
#include "kernels/targets.h"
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

TEST(ReferencesTest, HalfFloatsAreTheCompilers) {
  const auto half = [](U64 bits) {
    return std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
  };
  Random random(1);  // NOLINT(bugprone-random-generator-seed): repeatable.
  const Trial trial = DrawTrial(
      *std::ranges::find(Capabilities(), "fp16", &Capability::name), random);
  for (size_t i = 0; i < trial.operands.size(); ++i) {
    const _Float16 product =
        half(trial.operands[i].a) * half(trial.operands[i].b);
    EXPECT_EQ(trial.expected[i], std::bit_cast<uint16_t>(product));
  }
}

TEST(ReferencesTest, NotANumberIsWrong) {
  const std::vector<double> expected = {1, 2};
  const std::vector<double> results = {1.001, __builtin_nan("")};
  EXPECT_THAT(
      Mismatch(expected, results).value_or(""),
      HasSubstr("1 of 2 values differ from the CPU's; number 1 is nan"));
}

TEST(ElementsTest, HaveTheirFormatsBits) {
  const auto bits = [](const Element& type, double number) {
    uint64_t word = 0;
    std::memcpy(&word, type.Encode({&number, 1}).data(), type.size);
    return word;
  };
  EXPECT_EQ(bits(kFp64, -3), 0xc008000000000000);
  EXPECT_EQ(bits(kFp32, -3), 0xc0400000);
  EXPECT_EQ(bits(kFp16, -3), 0xc200);
  EXPECT_EQ(bits(kBf16, -3), 0xc040);
  EXPECT_EQ(bits(kFp8, -3), 0xc4);
  EXPECT_EQ(bits(kBf8, -3), 0xc2);
  EXPECT_EQ(bits(kFp8Fnuz, -3), 0xcc);
  EXPECT_EQ(bits(kBf8Fnuz, -3), 0xc6);
  EXPECT_EQ(bits(kInt8, -3), 0xfd);
}

TEST(ElementsTest, HoldEveryWholeNumberWithinTheirLimit) {
  for (const Element& type : {kFp64, kFp32, kFp16, kBf16, kFp8, kBf8, kFp8Fnuz,
                              kBf8Fnuz, kInt8, kInt32}) {
    std::vector<double> numbers;
    for (int n = -type.ExactLimit(); n <= type.ExactLimit(); ++n) {
      numbers.push_back(n);
    }
    EXPECT_EQ(type.Decode(type.Encode(numbers)), numbers) << type.letters;
  }
}

TEST(ProductsTest, NoOrderOfSummationLeavesTheExactRange) {
  Random random(1);  // NOLINT(bugprone-random-generator-seed): repeatable.
  const Shape shape = {16, 16, 512, true, "TN"};
  for (const Element& type : {kFp16, kBf16, kFp8, kBf8}) {
    const Product product =
        DrawProduct({"", true, type, type, type, kFp32}, shape, random);
    EXPECT_TRUE(Mismatch(product.expected, product.c));
    for (int at = 0; at < shape.m * shape.n; ++at) {
      const int row = at % shape.m;
      double most =
          std::abs(kBeta * product.c[at]) + std::abs(product.bias[row]);
      for (int i = 0; i < shape.k; ++i) {
        most += std::abs(kAlpha * product.a[row * shape.k + i] *
                         product.b[at / shape.m * shape.k + i]);
      }
      ASSERT_LE(most, type.ExactLimit()) << type.letters;
    }
  }
}

TEST(TargetsTest, CodeSuitsADeviceInEveryModeThatItNames) {
  EXPECT_EQ(ProcessorOf("gfx90a:sramecc+:xnack-"), "gfx90a");
  EXPECT_EQ(ProcessorOf("gfx1250-strict:xnack+"), "gfx1250");
  EXPECT_TRUE(FeaturesSuit("gfx90a", "gfx90a:sramecc+:xnack-"));
  EXPECT_TRUE(FeaturesSuit("gfx90a:xnack-", "gfx90a:sramecc+:xnack-"));
  EXPECT_FALSE(
      FeaturesSuit("gfx90a:sramecc+:xnack+", "gfx90a:sramecc+:xnack-"));
  EXPECT_FALSE(FeaturesSuit("gfx90c:xnack+", "gfx90c"));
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
