// Made-up hosts in bulk: many of their calls to the real API are in flight at
// once.

#ifndef GFXDEPOT_BENCH_CROWD_H_
#define GFXDEPOT_BENCH_CROWD_H_

#include <string>
#include <vector>

#include "bench/load.h"
#include "proto/hosts.pb.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::bench {

// Its hosts are spread evenly over this many profiles.
inline constexpr int kProfiles = 240;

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

 private:
  const int port_;
  const std::string admin_token_;
  const std::string secret_prefix_;
  const Load load_;
  // For each host, its receipt and its offer's etag.
  std::vector<v1::CheckInRequest> check_ins_;
};

}  // namespace gfxdepot::bench

#endif  // GFXDEPOT_BENCH_CROWD_H_
