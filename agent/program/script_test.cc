#include "agent/program/script.h"

#include "testing/matchers.h"

namespace gfxdepot::agent {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

TEST(ScriptTest, ItFindsTheCommandAndWhatIsAlwaysExported) {
  const Script script = ReadScript(
      "#!/bin/bash\r\n"
      "TOP=\"$(dirname \"$0\")/..\"\r\n"
      "export A=1 B=\"$UNKNOWN\"\n"
      "if true; then\n  export C=maybe\nfi\n"
      "D='two words' exec \"${TOP}/bin/server\" \\\n  --port 1 \"$@\"\n",
      "/opt/app/scripts", {});
  EXPECT_EQ(script.command, "/opt/app/scripts/../bin/server");
  EXPECT_THAT(script.variables,
              ElementsAre(Pair("A", "1"), Pair("D", "two words")));
}

TEST(ScriptTest, ACommandLineIsReadPastItsWrappers) {
  const Script script =
      ReadCommandLine({"/usr/bin/env", "A=1", "/bin/sh", "-ec",
                       "cd /srv && exec /opt/server -v"});
  EXPECT_EQ(script.command, "/opt/server");
  EXPECT_THAT(script.variables, ElementsAre(Pair("A", "1")));
  EXPECT_EQ(ReadScript("exec ~/app/run", "", {{"HOME", "/home/a"}}).command,
            "/home/a/app/run");
}

}  // namespace
}  // namespace gfxdepot::agent
