#include "tests/server/builds.h"

#include "absl/strings/str_join.h"
#include "proto/artifacts.pb.h"
#include "testing/packs/archive_writer.h"
#include "testing/packs/library_writer.h"

namespace gfxdepot::tests {

std::string Build(const std::string& name, size_t filler) {
  static const TempFolder builds = TempFolder::Create().value();
  const Path folder = builds.path() / name;
  if (!Exists(folder)) {
    EXPECT_OK(
        fixtures::WriteLibrary(folder, {.name = name, .targets = {"gfx1030"}}));
    EXPECT_OK(
        fixtures::Put(folder / "filler", fixtures::RandomBytes(filler, name)));
  }
  return folder;
}

::testing::AssertionResult ServesWhole(const EnvironmentChanges& environment,
                                       const std::string& name) {
  const TempFolder folder = TempFolder::Create().value();
  const Path output = folder.path() / "fetched";
  const ProcessResult fetched = RunGfxdepot(
      {"fetch", name, "--whole", "--device", "gfx1030", "--output", output},
      environment);
  if (fetched.exit_code != 0) {
    return ::testing::AssertionFailure() << fetched.errors;
  }
  if (fixtures::MembersOf(output) != fixtures::MembersOf(Build(name))) {
    return ::testing::AssertionFailure() << name << " came back changed";
  }
  return ::testing::AssertionSuccess();
}

std::string ArtifactNames(const TestServer& server) {
  const auto listed = OutputOf<v1::ListArtifactsResponse>(
      server.Run({"artifact", "list", "--json"}));
  return absl::StrJoin(listed.artifacts(), " ", [](auto* out, const auto& one) {
    out->append(one.summary().name());
  });
}

}  // namespace gfxdepot::tests
