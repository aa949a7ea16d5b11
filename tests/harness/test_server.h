// A real `gfxdepot serve` on loopback ports of its own.

#ifndef GFXDEPOT_TESTS_HARNESS_TEST_SERVER_H_
#define GFXDEPOT_TESTS_HARNESS_TEST_SERVER_H_

#include <optional>
#include <string>

#include "tests/harness/program.h"

namespace gfxdepot::tests {

class TestServer {
 public:
  struct Options {
    // More flags for `serve`.
    Arguments flags = {};
    EnvironmentChanges environment = {};
    // Empty for a temporary one.
    Path data = {};
  };

  // Returns once it is listening.
  static absl::StatusOr<TestServer> Start(Options options);
  static absl::StatusOr<TestServer> Start() { return Start(Options()); }

  const Path& data() const { return options_.data; }
  Path admin_token_file() const { return data() / "admin.token"; }
  // "127.0.0.1:PORT" and "http://127.0.0.1:PORT".
  const std::string& address() const { return address_; }
  const std::string& http_url() const { return http_url_; }
  Process& process() { return *process_; }

  // `more`, and what leads a command to this server as its admin.
  EnvironmentChanges environment(EnvironmentChanges more = {}) const;

  // Runs a command under environment(more).
  ProcessResult Run(const Arguments& arguments,
                    EnvironmentChanges more = {}) const;

  // With SIGKILL, and with SIGTERM. Both wait for its end.
  void Kill();
  ProcessResult Stop();

  // Kills it if need be, and starts it on the same data and ports.
  absl::Status Restart();

 private:
  TestServer() = default;

  std::optional<TempFolder> folder_;
  Options options_;
  std::string address_ = "127.0.0.1:0";
  std::string http_url_ = "http://127.0.0.1:0";
  std::optional<Process> process_;
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_HARNESS_TEST_SERVER_H_
