// Made-up hosts in bulk: many of their calls to the real API are in flight at
// once.

#ifndef GFXDEPOT_BENCH_CROWD_H_
#define GFXDEPOT_BENCH_CROWD_H_

#include <future>
#include <optional>
#include <string>
#include <vector>

#include "bench/load.h"
#include "proto/hosts.pb.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::bench {

// Its hosts are spread evenly over this many profiles.
inline constexpr int kProfiles = 240;

// Both return what was uploaded. The demo is a small library for most of the
// crowd's processors.
absl::StatusOr<v1::ArtifactSummary> Upload(const tests::TestServer& server,
                                           const tests::Arguments& words);
absl::StatusOr<v1::ArtifactSummary> UploadDemo(const tests::TestServer& server,
                                               const std::string& version,
                                               tests::Arguments flags);

// Returns once the server holds so many check-ins. It fails if `calls` end
// first.
absl::Status AwaitWaiting(const tests::TestServer& server, int hosts,
                          std::future<absl::StatusOr<double>>& calls);

// Different threads may act for different hosts.
class Crowd {
 public:
  explicit Crowd(const tests::TestServer& server);

  int port() const { return port_; }
  const Load& load() const { return load_; }

  // Enrols hosts until there are that many. Each reports the artifact as
  // proven. Returns the seconds that it took.
  absl::StatusOr<double> GrowTo(int64_t size,
                                const v1::ArtifactSummary& proven);

  // A check-in of that host with nothing changed.
  LoadCall Unchanged(int64_t host, uint32_t wait_seconds = 0) const;

  // Takes the answer to a check-in. If the host would choose `update` from it
  // and has not yet, gives the check-in that reports it as proven.
  std::optional<LoadCall> Follow(int64_t host,
                                 const v1::CheckInResponse& answer,
                                 const v1::ArtifactSummary& update,
                                 uint32_t wait_seconds);

 private:
  struct Host {
    // With its receipt and its offer's etag.
    v1::CheckInRequest check_in;
    bool updated = false;
  };

  LoadCall Reporting(int64_t host, v1::HostReport report,
                     uint32_t wait_seconds) const;
  void Keep(int64_t host, const v1::CheckInResponse& answer);

  const int port_;
  const std::string admin_token_;
  const std::string secret_prefix_;
  const Load load_;
  std::vector<Host> hosts_;
};

}  // namespace gfxdepot::bench

#endif  // GFXDEPOT_BENCH_CROWD_H_
