#include "cli/config_file.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "testing/matchers.h"

namespace gfxdepot::cli {
namespace {

using ::testing::HasSubstr;

// Each setting as "FLAG=VALUE|VALUE;".
absl::StatusOr<std::string> Read(absl::string_view text,
                                 const std::string& command = "sync") {
  const AllFlags commands = {{"sync",
                              {{{"--label", FlagKind::kList},
                                {"--root", FlagKind::kValue},
                                {"--retry", FlagKind::kSwitch}}}},
                             {"fetch", {{{"--trust-key", FlagKind::kList}}}},
                             {"token create", {{{"--role", FlagKind::kValue}}}},
                             {"token list", {}},
                             {"serve", {.absent = true}}};
  const auto settings = SettingsFor(command, text, commands);
  if (!settings.ok()) return settings.status();
  std::string all;
  for (const Setting& one : *settings) {
    absl::StrAppend(&all, one.flag, "=", absl::StrJoin(one.values, "|"), ";");
  }
  return all;
}

TEST(ConfigFileTest, ReadsValuesListsAndComments) {
  for (const auto& [text, settings] :
       {std::pair("label = \"t=C#\" # it's a comment", "--label=t=C#;"),
        {"label = 'a=1,2', b=3", "--label=a=1,2|b=3;"},
        {"label = a b", "--label=a|b;"},
        {"label = [\n \"a]\", # one\n b,\n]\nretry",
         "--label=a]|b;--retry=true;"},
        {"; it's\n\n ROOT=/bob's libs, old", "--root=/bob's libs, old;"},
        {"root = [::1]:7420", "--root=[::1]:7420;"},
        {"trust_key = k\n[Sync] # mine\nroot = a", "--root=a;"},
        {"sync.root = a\n[fetch]\ntrust-key = k", "--root=a;"},
        {"[serve]\nlisten = a\n[default]\nroot = a", "--root=a;"}}) {
    EXPECT_THAT(Read(text), IsOkAndHolds(settings)) << text;
  }
}

TEST(ConfigFileTest, ASectionNamesACommandOrItsGroup) {
  for (const char* section : {"token create", "token.create", "token"}) {
    EXPECT_THAT(Read(absl::StrCat("[", section, "]\nrole = a"), "token create"),
                IsOkAndHolds("--role=a;"));
  }
}

TEST(ConfigFileTest, WhatCannotTakeEffectIsAnErrorWithItsLine) {
  for (const auto& [text, error] :
       {std::pair("\n[fetsh]", "line 2: [fetsh] is not a command"),
        {"[gfxdepot]\ntrust-key = k", "line 1"},
        {"[ fetch ]\ntrust-key = k", "line 1"},
        {"[fetch\ntrust-key = k", "line 1"},
        {"[fetch]\nroot = a", "line 2: \"root\" is not a setting of [fetch]"},
        {"[token list]\nrole = a", "line 2"},
        {"fetsh.trust-key = k", "[fetsh]"},
        {"x", "\"x\" is not a setting"},
        {"config = other", "cannot name another"},
        {"root =", "root is empty"},
        {"root", "root is empty"},
        {"trust-key = \"\"", "trust-key is empty"},
        {"label = []", "label is empty"},
        {"label = a,,b", "empty item"},
        {"label = [a, '']", "empty item"},
        {"root = [a, b]", "one value"},
        {R"(label = "t=a\"b#c")", "after its closing quote"},
        {"root: a.b", "NAME = VALUE"},
        {"root = \"a", "quote is not closed"},
        {"\nlabel = [a,\nb", "line 2: a list is not closed"}}) {
    EXPECT_THAT(Read(text),
                StatusIs(absl::StatusCode::kInvalidArgument, HasSubstr(error)))
        << text;
  }
}

}  // namespace
}  // namespace gfxdepot::cli
