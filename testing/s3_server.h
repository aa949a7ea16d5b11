// A real S3 server for tests tagged all_only: SeaweedFS, on loopback alone,
// checking signatures. `./dev test --all` names its program in GFXDEPOT_WEED.

#ifndef GFXDEPOT_TESTING_S3_SERVER_H_
#define GFXDEPOT_TESTING_S3_SERVER_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "os/file.h"
#include "testing/background_process.h"

namespace gfxdepot {

class S3Server {
 public:
  // Returns once its one bucket takes objects.
  static absl::StatusOr<S3Server> Start();

  S3Server(S3Server&&) = default;
  ~S3Server() { Stop(); }

  // "s3://BUCKET/PREFIX".
  std::string location(const std::string& prefix) const;
  // "http://127.0.0.1:PORT".
  std::string endpoint() const;
  // The AWS_* variables that lead to it.
  std::map<std::string, std::string> environment() const;

  // Kills it. It comes back on the same ports, with its objects.
  void Stop();
  absl::Status Restart();

 private:
  S3Server(TempFolder folder, std::vector<int> ports)
      : folder_(std::move(folder)), ports_(std::move(ports)) {}

  TempFolder folder_;
  std::vector<int> ports_;
  std::optional<Process> process_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_TESTING_S3_SERVER_H_
