#include "tests/client/fixture.h"

#include <cstring>
#include <random>

#include "absl/strings/str_cat.h"
#include "client/depot.h"
#include "client/server_settings.h"

namespace gfxdepot::tests {

std::string Noise(size_t size, int seed) {
  std::mt19937_64 random(seed);
  std::string noise(size + 8, '\0');
  for (size_t at = 0; at < size; at += 8) {
    const uint64_t word = random();
    std::memcpy(noise.data() + at, &word, 8);
  }
  noise.resize(size);
  return noise;
}

std::map<std::string, std::string> TreeOf(const Path& folder) {
  namespace fs = std::filesystem;
  std::map<std::string, std::string> tree;
  if (!Exists(folder)) return tree;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    std::string& about = tree[entry.path().lexically_relative(folder)];
    about =
        absl::StrCat(static_cast<int>(entry.symlink_status().permissions()));
    if (entry.is_symlink()) {
      about += " to " + fs::read_symlink(entry).string();
    } else if (entry.is_regular_file()) {
      about += " " + Digest::Of(ReadFile(entry.path()).value()).hex();
    }
  }
  return tree;
}

v1::HostReport ReportFor(const std::string& processor) {
  v1::HostReport report;
  report.set_channel("stable");
  v1::Profile& profile = *report.mutable_profile();
  profile.set_os("linux");
  profile.add_hip_versions("5.7.1");
  v1::Profile::Gpu& gpu = *profile.add_devices();
  gpu.set_target(processor);
  gpu.set_node(1);
  v1::Device& device = *report.add_devices();
  device.set_processor(processor);
  device.set_target(processor);
  return report;
}

void ServerTest::StartServer(Arguments flags) {
  if (!work_) {
    ASSERT_OK_AND_ASSIGN(work_, TempFolder::Create());
  }
  ASSERT_OK_AND_ASSIGN(server_, TestServer::Start({.flags = std::move(flags)}));
}

std::string ServerTest::Write(const std::string& name,
                              absl::string_view content) const {
  EXPECT_OK(WriteFileDurably(At(name), content));
  return At(name);
}

std::string ServerTest::Pack(const simulation::TestLibrary& library,
                             uint64_t bulk_size) {
  const std::string name = absl::StrCat("pack", ++packs_);
  EXPECT_OK(simulation::WriteTestLibrary(At(name), library));
  if (bulk_size > 0) Write(name + "/bulk", Noise(bulk_size, packs_));
  return At(name);
}

std::string ServerTest::Publish(const simulation::TestLibrary& library) {
  return Ask<v1::UploadReport>({"upload", Pack(library), "--no-rollout"})
      .artifact()
      .id();
}

std::string ServerTest::NewToken(const std::string& name,
                                 const std::string& role) {
  std::string file = At(name + ".token");
  EXPECT_THAT(Run({"token", "create", name, "--role", role, "--output", file}),
              ExitsWith(0));
  return file;
}

client::ConnectionOptions ServerTest::Connecting(
    const std::string& token_file) const {
  return {.addresses = {Address::Parse(server_->address()).value()},
          .token = token_file.empty()
                       ? ""
                       : client::ReadTokenFile(token_file).value()};
}

std::unique_ptr<client::Depot> ServerTest::Join(const std::string& name,
                                                const v1::HostReport& report) {
  auto depot = client::OpenServerDepot(Connecting(server_->admin_token_file()));
  depot->ActAsHost({At(name + ".credential"), name});
  EXPECT_OK(depot->CheckIn(report, absl::ZeroDuration()));
  return depot;
}

}  // namespace gfxdepot::tests
