#include "tests/agent/host_fixture.h"

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "base/digest.h"

namespace gfxdepot::tests {
namespace {

const char* Hip6Prefix() { return std::getenv("GFXDEPOT_TEST_HIP6"); }

}  // namespace

Snapshot SnapshotOf(const Path& folder) {
  Snapshot snapshot;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder, ignored)) {
    const std::string path = entry.path().lexically_relative(folder);
    if (path.find(".gfxdepot-swap") != std::string::npos) continue;
    if (entry.is_symlink()) {
      snapshot[path] = read_symlink(entry.path());
    } else if (entry.is_regular_file()) {
      snapshot[path] = ShortId(Digest::Of(*ReadFile(entry.path())).hex());
    }
  }
  return snapshot;
}

int HostFixture::HipMajor() { return Hip6Prefix() != nullptr ? 6 : 5; }

HostFixture::HostFixture() {
  const Path config = scratch_.path() / "gfxdepot.conf";
  EXPECT_OK(WriteFileDurably(
      config, absl::StrCat("sysfs-root = ", host_.sysfs_root().string(),
                           "\nmin-free = 0\n")));
  environment_["GFXDEPOT_CONFIG"] = config;
  if (Hip6Prefix() != nullptr) environment_["ROCM_PATH"] = Hip6Prefix();
}

Path HostFixture::Pack(simulation::TestLibrary library) {
  const Path folder = scratch_.path() / absl::StrCat("pack", ++packs_);
  library.hip_major = HipMajor();
  EXPECT_OK(WriteTestLibrary(folder, library));
  return folder;
}

Path HostFixture::InstallProgram(const Path& top, int release) {
  EXPECT_OK(simulation::WriteTestLibrary(
      top,
      {.release = release, .processors = {"gfx900"}, .hip_major = HipMajor()}));
  EXPECT_OK(WriteFileDurably(top / "lib/libggml.so", "the program's own"));
  return top / "lib";
}

ProcessResult HostFixture::Run(const Arguments& arguments) const {
  EnvironmentChanges environment = environment_;
  environment["GFXDEPOT_ROOT"] = root_;
  ProcessOptions options = Gfxdepot(arguments, environment);
  options.arguments[0] = program_.string();
  return RunProcess(options, absl::Minutes(5)).value();
}

ProcessResult HostFixture::Sync(const Arguments& arguments) const {
  Arguments all = {"sync", "--json"};
  all.insert(all.end(), arguments.begin(), arguments.end());
  return Run(all);
}

std::string HostFixture::VersionInUse() const {
  const ProcessResult result = Run({"env", "--json"});
  if (result.exit_code != 0) return "";
  const std::string path =
      OutputOf<v1::EnvironmentReport>(result).environment().at(
          "LD_LIBRARY_PATH");
  const Path libraries = path.substr(0, path.find(':'));
  const std::string file =
      std::filesystem::canonical(libraries / "librocblas.so.0").filename();
  return file.substr(std::string("librocblas.so.").size());
}

}  // namespace gfxdepot::tests
