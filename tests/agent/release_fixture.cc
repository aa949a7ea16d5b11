#include "tests/agent/release_fixture.h"

#include "testing/packs/library_writer.h"

namespace gfxdepot::tests {

ReleaseFixture::ReleaseFixture() {
  EXPECT_OK(MakeFolders(At("bin")));
  create_symlink(std::filesystem::absolute("cli/gfxdepot"), At("bin/gfxdepot"));
  environment_["HOME"] = scratch_.path();
}

void ReleaseFixture::Link(const Path& file, const std::vector<Path>& needed,
                          const Arguments& options) {
  ASSERT_OK(MakeFolders(file.parent_path()));
  Arguments words = {
      "clang-22",  "-shared",
      "-nostdlib", "-o",
      file,        "-Wl,--no-as-needed,-soname," + file.filename().string()};
  words.insert(words.end(), needed.begin(), needed.end());
  words.insert(words.end(), options.begin(), options.end());
  words.insert(words.end(), {"-x", "c", "/dev/null"});
  ASSERT_THAT(RunProcess({.arguments = words}), IsOkAndHolds(ExitsWith(0)));
}

Path ReleaseFixture::Sdk(const Path& pack) {
  Path sdk = pack.string() + "-sdk";
  Link(sdk / "lib/libhipblas.so.3", {pack / "lib/librocblas.so.0"});
  EXPECT_OK(fixtures::Put(sdk / "include/hip/hip_runtime.h", "// HIP\n"));
  EXPECT_OK(fixtures::Put(sdk / "bin/hipcc", "#!/bin/sh\necho our hipcc\n"));
  std::filesystem::permissions(sdk / "bin/hipcc", std::filesystem::perms(0755));
  return sdk;
}

ProcessResult ReleaseFixture::Shell(const std::string& script) const {
  ProcessOptions shell = Gfxdepot({}, environment_);
  shell.arguments = {"sh", "-ec", "PATH=$PWD/bin:$PATH\n" + script};
  shell.folder = scratch_.path();
  return RunProcess(shell, absl::Minutes(5)).value();
}

Variables ReleaseFixture::EnvOf(const Path& root) const {
  const ProcessResult result = Run({"env", "--json", "--root", root});
  EXPECT_THAT(result, ExitsWith(0));
  const auto report = OutputOf<v1::EnvironmentReport>(result);
  return {report.environment().begin(), report.environment().end()};
}

}  // namespace gfxdepot::tests
