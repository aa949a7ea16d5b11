#include "tests/agent/program_fixture.h"

#include "absl/strings/str_cat.h"
#include "testing/packs/library_writer.h"
#include "testing/packs/tensile_writer.h"

namespace gfxdepot::tests {
namespace {

void Tool(const Arguments& arguments) {
  ASSERT_THAT(RunProcess({arguments}).value(), ExitsWith(0));
}

}  // namespace

Snapshot WholeSnapshotOf(const Path& folder) {
  Snapshot snapshot = SnapshotOf(folder);
  WalkFolder(folder, [&](const std::string& inner, const FileInfo&) {
    snapshot.emplace(inner, "");
    return true;
  });
  return snapshot;
}

ProgramFixture::ProgramFixture() {
  EXPECT_OK(MakeFolders(home_));
  environment_["HOME"] = home_;
  for (const char* name : {"SUDO_USER", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    environment_[name] = std::nullopt;
  }
  // No program of this machine's may be found, and fixed.
  const Path tools = scratch_.path() / "tools";
  EXPECT_OK(MakeFolders(tools));
  for (const char* name : {"printenv", "dpkg-query"}) {
    EXPECT_OK(MakeLink(absl::StrCat("/usr/bin/", name), tools / name));
  }
  environment_["PATH"] = tools;
}

void ProgramFixture::PutEngine(const Path& file, const Targets& targets) {
  ASSERT_OK(fixtures::Put(
      file,
      fixtures::BuildBinary({.targets = targets, .hip_major = HipMajor()})
          .value()));
  Patch(file, {"--set-soname", file.filename()});
}

void ProgramFixture::PutPlainLibrary(const Path& file) { PutEngine(file, {}); }

void ProgramFixture::PutBlas(const Path& folder, const Targets& targets) {
  const TempFolder pack = TempFolder::Create().value();
  ASSERT_OK(simulation::WriteTestLibrary(
      pack.path(), {.processors = targets, .hip_major = HipMajor()}));
  ASSERT_OK(MakeFolders(folder));
  Tool({"cp", "-a", pack.path() / "lib/.", folder});
}

void ProgramFixture::PutKpackLibrary(const Path& file) {
  const TempFolder work = TempFolder::Create().value();
  const Path marker = work.path() / "marker";
  ASSERT_OK(fixtures::Put(marker, fixtures::KpackMarker(Path("lib") / file.filename())));
  ASSERT_OK(fixtures::Put(
      file, fixtures::BuildBinary({.name = "rocrand", .targets = {}, .hip_major = HipMajor()})
                .value()));
  Tool({"llvm-objcopy-22", "--add-section", ".rocm_kpack_ref=" + marker.string(),
        file});
}

void ProgramFixture::PutKpack(const Path& top, const std::string& library,
                              const std::string& target) {
  ASSERT_OK(fixtures::Put(
      top / absl::StrCat(".kpack/blas_lib_", target, ".kpack"),
      fixtures::BuildKpack("lib/" + library, 1, {target}, true).value()));
}

void ProgramFixture::PutCommand(const Path& file) {
  ASSERT_OK(MakeFolders(file.parent_path()));
  Tool({"cp", "/usr/bin/printenv", file});
}

void ProgramFixture::Patch(const Path& file, Arguments options) {
  options.insert(options.begin(), "patchelf");
  options.push_back(file);
  Tool(options);
}

ProcessResult ProgramFixture::Start(const Arguments& arguments,
                                    const EnvironmentChanges& more) const {
  ProcessOptions options = Gfxdepot({}, environment_);
  options.arguments = arguments;
  for (const auto& [name, value] : more) options.environment[name] = value;
  return RunProcess(options, absl::Minutes(1)).value();
}

}  // namespace gfxdepot::tests
