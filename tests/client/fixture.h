// A server of its own and a folder for each test of the commands that call one.

#ifndef GFXDEPOT_TESTS_CLIENT_FIXTURE_H_
#define GFXDEPOT_TESTS_CLIENT_FIXTURE_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/connection.h"
#include "client/depot.h"
#include "proto/transfer.pb.h"
#include "testing/simulation/test_library.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {

inline constexpr uint64_t kMegabyte = 1 << 20;

// Bytes that do not compress.
std::string Noise(size_t size, int seed);

// Each path in the folder, with its mode and its content's digest or target.
std::map<std::string, std::string> TreeOf(const Path& folder);

// What a Linux host with that GPU and nothing installed reports.
v1::HostReport ReportFor(const std::string& processor);

// The command's answer, and a failure of the test if it exits otherwise.
template <typename Message>
Message Answer(const TestServer& server, Arguments arguments,
               int exit_code = 0) {
  arguments.emplace_back("--json");
  const ProcessResult result = server.Run(arguments);
  EXPECT_THAT(result, ExitsWith(exit_code));
  return OutputOf<Message>(result);
}

class ServerTest : public ::testing::Test {
 protected:
  void SetUp() override { StartServer({}); }
  void StartServer(Arguments flags);

  TestServer& server() { return *server_; }
  ProcessResult Run(const Arguments& arguments) {
    return server_->Run(arguments);
  }
  template <typename Message>
  Message Ask(const Arguments& arguments, int exit_code = 0) {
    return Answer<Message>(*server_, arguments, exit_code);
  }

  std::string At(const std::string& name) const { return work_->path() / name; }
  // Returns the file's path.
  std::string Write(const std::string& name, absl::string_view content) const;

  // A folder with the test library, and so much noise in the file `bulk`.
  std::string Pack(const simulation::TestLibrary& library = {},
                   uint64_t bulk_size = 0);
  // Uploads such a folder to all hosts at once, and returns its id.
  std::string Publish(const simulation::TestLibrary& library = {});

  // The file that holds a new token.
  std::string NewToken(const std::string& name, const std::string& role);
  client::ConnectionOptions Connecting(const std::string& token_file) const;

  // A depot that acts as that host, and has made the report.
  std::unique_ptr<client::Depot> Join(const std::string& name,
                                      const v1::HostReport& report);

 private:
  std::optional<TempFolder> work_;
  std::optional<TestServer> server_;
  int packs_ = 0;
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_CLIENT_FIXTURE_H_
