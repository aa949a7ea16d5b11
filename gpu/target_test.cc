#include "gpu/target.h"

#include <rapidcheck.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gpu/releases.h"
#include "gpu/tables.h"
#include "testing/matchers.h"

namespace gfxdepot::gpu {
namespace {

using ::testing::HasSubstr;

Target T(absl::string_view text) { return Target::Parse(text).value(); }
Processor P(absl::string_view text) { return Processor::Parse(text).value(); }

const Tables& Builtin() { return Tables::Builtin(); }

TEST(ReleasesTest, EachReleaseOfRocmHasItsHip) {
  for (const auto& [rocm, hip] :
       std::map<std::string, std::string>{{"6.2.4", "6.2.4"},
                                          {"7.1", "7.1"},
                                          {"7.11.0a20260106", "7.2"},
                                          {"7.14", "7.14"},
                                          {"10", "7"},
                                          {"10.1.0", "7.16"},
                                          {"", ""}}) {
    EXPECT_EQ(HipOfRocm(rocm).version, hip);
    EXPECT_FALSE(HipOfRocm(rocm).or_later) << rocm;
  }
  EXPECT_TRUE(HipOfRocm("10.40").or_later);
  EXPECT_TRUE(HipOfRocm("40").or_later);
  EXPECT_EQ(HipOfRocm("10.0").major(), 7);
}

TEST(TargetTest, AStrictModeIsAProcessorOfItsOwn) {
  EXPECT_EQ(Builtin().TargetOfElf(4, 0xeb)->id(), "gfx1250-strict");
  EXPECT_FALSE(Builtin().Loads(T("gfx1250"), T("gfx1250-strict")));
}

TEST(TargetTest, ReadsEverySpelling) {
  for (const auto& [text, id] : std::map<std::string, std::string>{
           {"GFX1030", "gfx1030"},
           {"gfx1250v0", "gfx1250"},
           {"gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"},
           {"gfx90a-xnack-", "gfx90a:xnack-"},
           {"gfx906+xnack+sram-ecc", "gfx906:sramecc+:xnack+"},
           {"amdgcn-amd-amdhsa--gfx10-3-generic", "gfx10-3-generic"},
           {"hipv4-amdgcn-amd-amdhsa--gfx9-generic:xnack-",
            "gfx9-generic:xnack-"},
           {"hip-amdgcn-amd-amdhsa-gfx900", "gfx900"},
           {"hip-spirv64-amd-amdhsa-unknown-amdgcnspirv", "amdgcnspirv"},
           {"gfx1250-strict", "gfx1250-strict"},
           {"gfx1499", "gfx1499"}}) {
    EXPECT_EQ(T(text).id(), id);
  }
}

TEST(TargetTest, RefusesWhatIsNoTarget) {
  for (const char* text :
       {"", "gfx", "gfx000", "gfx11", "gfx110X", "gfx10300",
        "gfx90a:", "gfx90a:xnack", "gfx90a:xnack+:xnack-", "gfx90a:wave64+",
        "gfx1030 ", "host-x86_64-unknown-linux--", "gfx\xff"}) {
    EXPECT_THAT(Target::Parse(text),
                StatusIs(absl::StatusCode::kInvalidArgument))
        << text;
  }
}

TEST(TargetTest, FindsWholeWordsInFileNames) {
  EXPECT_EQ(FindTarget("Kernels.so-000-gfx90a-xnack-.hsaco"),
            T("gfx90a:xnack-"));
  EXPECT_EQ(FindTarget("TensileLibrary_lazy_gfx1030.dat"), T("gfx1030"));
  EXPECT_EQ(FindTarget("gfx110X/\xff/a_gfx11-generic.co"), T("gfx11-generic"));
  EXPECT_EQ(FindTarget("libgfx1030.so gfx10301"), std::nullopt);
}

TEST(ProcessorTest, SteppingIsHexInNamesAndDecimalInNumbers) {
  EXPECT_EQ(P("gfx90a").OverrideValue(), "9.0.10");
  EXPECT_THAT(Processor::FromKfdVersion(90012), IsOkAndHolds(P("gfx90c")));
  EXPECT_LT(P("gfx90c"), P("gfx1010"));
  for (const char* value : {"", "10.3", "gfx1030", "10.3.0 ", "1.0.30"}) {
    EXPECT_FALSE(Processor::FromOverride(value).ok()) << value;
  }
}

TEST(TablesTest, ReadsElfFlags) {
  for (const auto& [flags, id] :
       std::map<uint32_t, std::string>{{0x36, "gfx1030"},
                                       {0x52f, "gfx906"},
                                       {0x63f, "gfx90a:xnack-"},
                                       {0xf3f, "gfx90a:sramecc+:xnack+"},
                                       {0x0100055f, "gfx9-4-generic"}}) {
    EXPECT_THAT(Builtin().TargetOfElf(4, flags), IsOkAndHolds(T(id)));
  }
  EXPECT_THAT(Builtin().TargetOfElf(1, 0x22f),
              IsOkAndHolds(T("gfx906:sramecc+:xnack-")));
  EXPECT_THAT(Builtin().TargetOfElf(4, 0xfe),
              StatusIs(absl::StatusCode::kNotFound));
}

TEST(TablesTest, GenericCodeLoadsOnlyOnItsMembers) {
  EXPECT_TRUE(Builtin().Loads(T("gfx1151"), T("gfx11-generic")));
  EXPECT_FALSE(Builtin().Loads(T("gfx90a"), T("gfx9-generic")));
  EXPECT_FALSE(Builtin().Loads(T("gfx1031"), T("gfx1030")));
  EXPECT_TRUE(Builtin().Loads(T("gfx1499"), T("gfx1499")));
}

TEST(TablesTest, SafePairsNeverNeedMoreThanTheDeviceHas) {
  int pairs = 0;
  for (const auto& [processor, device] : Builtin().processors()) {
    for (const Substitution& rule : Builtin().SubstitutionsFor(processor)) {
      if (!rule.enabled) continue;
      const ProcessorInfo& code = *Builtin().Find(rule.code);
      EXPECT_EQ(device.generic, code.generic) << processor;
      EXPECT_GE(device.registers, code.registers) << processor;
      EXPECT_THAT(code.capabilities, testing::IsSubsetOf(device.capabilities));
      ++pairs;
    }
  }
  EXPECT_EQ(pairs, 67);
}

absl::StatusOr<Tables> OptIn(const char* device, const char* code) {
  v1::GpuRules rules;
  v1::SubstitutionOptIn& opt_in = *rules.add_opt_ins();
  opt_in.set_device_processor(device);
  opt_in.set_code_processor(code);
  return Tables::With(rules);
}

TEST(TablesTest, OptInsReachOnlyThePairsThatAllowThem) {
  ASSERT_OK_AND_ASSIGN(const Tables tables, OptIn("gfx1200", "gfx1201"));
  EXPECT_TRUE(tables.Judge(P("gfx1200"), P("gfx1201")).enabled);
  EXPECT_FALSE(tables.Judge(P("gfx1201"), P("gfx1200")).enabled);
  EXPECT_OK(OptIn("gfx1103", "gfx1100"));
  const auto refused = [](const char* why) {
    return StatusIs(absl::StatusCode::kInvalidArgument, HasSubstr(why));
  };
  EXPECT_THAT(OptIn("gfx1102", "gfx1101"), refused("user-SGPR"));
  EXPECT_THAT(OptIn("gfx1010", "gfx1030"), refused("hazards"));
  EXPECT_THAT(OptIn("gfx1151", "gfx1201"), refused("generations"));
  EXPECT_THAT(OptIn("gfx1103", "gfx11-generic"), refused("generic"));
}

// Runs a property with a fixed seed.
template <typename Property>
void Check(Property property) {
  rc::detail::TestParams parameters;
  parameters.seed = 1030;
  parameters.maxSuccess = 500;
  const auto result = rc::detail::checkTestable(
      property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

int Pick(int from, int to) {
  return *rc::gen::resize(100, rc::gen::inRange(from, to + 1));
}

Target AnyTarget(const Processor& processor) {
  return Target(processor, static_cast<Feature>(Pick(0, 2)),
                static_cast<Feature>(Pick(0, 2)));
}

Processor AnyProcessor() {
  return Processor::FromKfdVersion(Pick(6, 20) * 10000 + Pick(0, 9) * 100 +
                                   Pick(0, 15))
      .value();
}

TEST(TargetProperty, EverySpellingGivesTheSameTarget) {
  Check([] {
    const Target target = AnyTarget(AnyProcessor());
    const std::string id = target.id();
    const std::string dashed = absl::StrReplaceAll(id, {{":", "-"}});
    RC_ASSERT(T(absl::AsciiStrToUpper(id)) == target);
    RC_ASSERT(T("hipv4-amdgcn-amd-amdhsa--" + id) == target);
    RC_ASSERT(FindTarget("Kernels_" + dashed + ".co").value() == target);
    RC_ASSERT(*Processor::FromOverride(target.processor().OverrideValue()) ==
              target.processor());
  });
}

TEST(TargetProperty, DamagedTextIsRefusedOrCanonical) {
  Check([] {
    std::string text = AnyTarget(AnyProcessor()).id();
    text[Pick(0, text.size() - 1)] = static_cast<char>(Pick(0, 255));
    const auto target = Target::Parse(text);
    if (target.ok()) RC_ASSERT(T(target->id()) == *target);
  });
}

TEST(TargetProperty, CodeLoadsUnlessAFeatureIsOpposite) {
  Check([] {
    const Target device = AnyTarget(AnyProcessor());
    const Target code =
        AnyTarget(Pick(0, 3) == 0 ? AnyProcessor() : device.processor());
    bool opposite = false;
    for (const std::string feature : {"xnack", "sramecc"}) {
      const std::string both = device.id() + code.id();
      opposite |= both.find(feature + "+") != std::string::npos &&
                  both.find(feature + "-") != std::string::npos;
    }
    RC_ASSERT(Builtin().Loads(device, code) ==
              (device.processor() == code.processor() && !opposite));
  });
}

}  // namespace
}  // namespace gfxdepot::gpu
