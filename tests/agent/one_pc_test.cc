// Runs the commands of docs/one-pc.md, on a simulated RX 6700 XT.

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/agent/host_fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;

// The lines of the page's blocks of one kind.
std::vector<std::string> Lines(const std::string& kind) {
  std::vector<std::string> lines;
  bool inside = false;
  for (const absl::string_view line :
       absl::StrSplit(ReadFile("docs/one-pc.md").value(), '\n')) {
    if (line.substr(0, 3) == "```") {
      inside = line.substr(3) == kind;
    } else if (inside) {
      lines.emplace_back(line);
    }
  }
  return lines;
}

using OnePcTest = HostFixture;

TEST_F(OnePcTest, ThePagesCommandsWorkAndPrintWhatItShows) {
  ASSERT_OK(host_.ReplaceGpus({"gfx1031"}));
  const Path home = scratch_.path();
  const Path program = InstallProgram(home / "ollama");
  const Snapshot original = SnapshotOf(program);
  std::string script = absl::StrCat(
      "tar -C ", Pack({.release = 2}).string(), " -czf rocblas.tar.gz lib\n",
      "tar -C ", Pack({.release = 3}).string(),
      " -czf rocblas-new.tar.gz lib\n", "mkdir bin; ln -s ",
      std::filesystem::absolute("cli/gfxdepot").string(),
      " bin; PATH=$PWD/bin:$PATH\n",
      "printf '#!/bin/sh\\necho $0 under $HSA_OVERRIDE_GFX_VERSION' "
      "| tee bin/llama-server >bin/ollama; chmod +x bin/[lo]*\n");
  for (const std::string& line : Lines("sh")) script += line + "\n";
  environment_["HOME"] = home;
  environment_["GFXDEPOT_ROOT"] = root_;
  ProcessOptions shell = Gfxdepot({}, environment_);
  shell.arguments = {"sh", "-exc", script};
  shell.folder = home;
  const ProcessResult result = RunProcess(shell).value();
  ASSERT_THAT(result, ExitsWith(0, "llama-server under 10.3.0"));
  EXPECT_THAT(result.output, HasSubstr("ollama under 10.3.0"));
  for (const std::string& line : Lines("text")) {
    EXPECT_THAT(result.output, HasSubstr(line));
  }
  EXPECT_EQ(SnapshotOf(program), original);
}

}  // namespace
}  // namespace gfxdepot::tests
