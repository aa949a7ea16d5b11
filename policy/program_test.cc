#include "policy/program.h"

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "policy/test_offers.h"
#include "testing/matchers.h"

namespace gfxdepot::policy {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

class ProgramTest : public ::testing::Test {
 protected:
  static CodeFile FileWith(const std::string& name, absl::string_view targets) {
    v1::Candidate scratch;
    return {"lib" + name + ".so", AddLibrary(scratch, name, targets)};
  }

  BackEnd& AddBackEnd(std::vector<CodeFile> code) {
    return back_ends_.emplace_back(
        BackEnd{.os = "linux", .hip_version = "7.2", .code = std::move(code)});
  }

  // What each GPU runs as, then the variables.
  std::string Outcome(absl::string_view gpus,
                      const std::optional<std::vector<int>>& visible = {}) {
    verdict_ = JudgeProgram(back_ends_, HostWith(gpus), gpu::Tables::Builtin(),
                            visible)
                   .value();
    std::vector<std::string> words;
    words.reserve(verdict_.devices.size());
    for (const v1::DeviceFit& fit : verdict_.devices) {
      words.push_back(fit.code_target().empty() ? "-" : fit.code_target());
    }
    for (const auto& [name, value] : verdict_.environment) {
      words.push_back(absl::StrCat(name, "=", value));
    }
    return absl::StrJoin(words, " ");
  }

  std::vector<BackEnd> back_ends_;
  ProgramVerdict verdict_;
};

TEST_F(ProgramTest, OneEffectiveProcessorMustSuitEveryFile) {
  AddBackEnd({FileWith("rocblas", "gfx906 gfx1030 gfx1031 gfx1100"),
              FileWith("ggml-hip", "gfx1030 gfx11-generic")});
  EXPECT_EQ(Outcome("gfx1031"), "gfx1030 HSA_OVERRIDE_GFX_VERSION=10.3.0");
  EXPECT_EQ(Outcome("gfx1100"), "gfx1100");
  EXPECT_TRUE(verdict_.works);
  EXPECT_EQ(Outcome("gfx906"), "-");
  EXPECT_FALSE(verdict_.works);
  EXPECT_THAT(verdict_.gaps[0], ElementsAre(Field(&Gap::library, "ggml-hip")));
}

TEST_F(ProgramTest, FilesThatShareNoProcessorDoNotWorkTogether) {
  AddBackEnd({FileWith("rocblas", "gfx1031"), FileWith("engine", "gfx1030")});
  EXPECT_EQ(Outcome("gfx1031"), "-");
  EXPECT_THAT(verdict_.devices[0].reason(), HasSubstr("libengine.so"));
}

TEST_F(ProgramTest, AnOptionalLibraryBringsNoOverrideAndNoFailure) {
  AddBackEnd({FileWith("rocblas", "gfx950 gfx1102 gfx1103"),
              FileWith("rccl", "gfx950 gfx1102"),
              FileWith("hipblaslt", "gfx942")});
  EXPECT_EQ(Outcome("gfx1103"), "gfx1103");
  EXPECT_THAT(verdict_.gaps[0], ElementsAre(Field(&Gap::fatal, false),
                                            Field(&Gap::fatal, false)));
  EXPECT_EQ(Outcome("gfx950"), "-");
}

TEST_F(ProgramTest, AnExpendableFileIsServedWhereItCanBe) {
  AddBackEnd({FileWith("rocblas", "gfx1010 gfx1030 gfx1031"),
              FileWith("rocsolver", "gfx1030")})
      .code[1]
      .expendable = true;
  EXPECT_EQ(Outcome("gfx1031"), "gfx1030 HSA_OVERRIDE_GFX_VERSION=10.3.0");
  EXPECT_EQ(Outcome("gfx1010"), "gfx1010");
}

TEST_F(ProgramTest, TheBestOfSeveralBackEndsCounts) {
  AddBackEnd({FileWith("engine", "gfx1030")});
  AddBackEnd({FileWith("engine", "gfx1031")});
  EXPECT_EQ(Outcome("gfx1031"), "gfx1031");
  back_ends_[1].unmet = {{"libroctx64.so.4", "libengine.so"}};
  EXPECT_EQ(Outcome("gfx1031"), "gfx1030 HSA_OVERRIDE_GFX_VERSION=10.3.0");
  back_ends_[0].unmet = back_ends_[1].unmet;
  Outcome("gfx1031");
  EXPECT_FALSE(verdict_.works);
}

TEST_F(ProgramTest, AnIntegratedGpuGivesWayToACard) {
  AddBackEnd({FileWith("engine", "gfx1030 gfx1100 gfx1103")});
  EXPECT_EQ(Outcome("gfx1100 gfx1036"), "gfx1100 - ROCR_VISIBLE_DEVICES=0");
  EXPECT_EQ(Outcome("gfx1103 gfx1100"), "- gfx1100 ROCR_VISIBLE_DEVICES=1");
  EXPECT_EQ(Outcome("gfx1100 gfx1103"), "gfx1100 gfx1103");
  EXPECT_EQ(Outcome("gfx1036"), "gfx1030 HSA_OVERRIDE_GFX_VERSION=10.3.0");
}

TEST_F(ProgramTest, ItKeepsToTheVisibleGpusAndTheirLikes) {
  AddBackEnd({FileWith("engine", "gfx1030 gfx1100")}).hip_version = "6.2";
  EXPECT_EQ(Outcome("gfx1100 gfx1031 gfx1031", std::vector{2}),
            "- gfx1030 gfx1030 HSA_OVERRIDE_GFX_VERSION=10.3.0 "
            "ROCR_VISIBLE_DEVICES=1,2");
  EXPECT_EQ(Outcome("gfx1100", std::vector<int>()), "-");
  back_ends_[0].hip_version = "7.2";
  EXPECT_EQ(Outcome("gfx1100 gfx1031", std::vector{1}),
            "- gfx1030 HSA_OVERRIDE_GFX_VERSION_2=10.3.0");
}

TEST_F(ProgramTest, OllamaGetsThePlainOverrideOnAMixedHostToo) {
  AddBackEnd({FileWith("ggml-hip", "gfx1030 gfx1100")});
  EXPECT_EQ(Outcome("gfx1100 gfx1031"),
            "gfx1100 gfx1030 HSA_OVERRIDE_GFX_VERSION_2=10.3.0");
  back_ends_[0].reads_only_plain_override = true;
  EXPECT_EQ(Outcome("gfx1100 gfx1031"),
            "gfx1100 gfx1030 HSA_OVERRIDE_GFX_VERSION=10.3.0 "
            "HSA_OVERRIDE_GFX_VERSION_1=11.0.0");
}

TEST_F(ProgramTest, TheProgramsOwnSystemAndHipDecide) {
  BackEnd& back_end = AddBackEnd({FileWith("engine", "gfx1030")});
  back_end.os = "windows";
  EXPECT_EQ(Outcome("gfx1031"), "-");
  EXPECT_THAT(verdict_.devices[0].reason(), HasSubstr("nothing on Windows"));
  back_end.code[0].library.set_in_kpack(true);
  back_end.reads_kpack = false;
  EXPECT_EQ(Outcome("gfx1030"), "-");
  back_end.reads_kpack = true;
  EXPECT_EQ(Outcome("gfx1030"), "gfx1030");
}

}  // namespace
}  // namespace gfxdepot::policy
