// grpc.health.v1.Health. gRPC's own service would read a request of any size.

#ifndef GFXDEPOT_SERVER_RPC_HEALTH_SERVICE_H_
#define GFXDEPOT_SERVER_RPC_HEALTH_SERVICE_H_

#include <set>
#include <string>

#include "absl/synchronization/mutex.h"
#include "server/rpc/rpc.h"

namespace gfxdepot::server {

// Thread-safe. It must outlive the gRPC server.
class HealthService {
 public:
  explicit HealthService(const Health& health) : health_(health) {}

  // Before the server starts: a name that has the replica's readiness.
  void AddName(std::string name) { names_.insert(std::move(name)); }

  Rpc* NewCheck(const Rpc::Setting& setting);
  Rpc* NewWatch(const Rpc::Setting& setting);

  // Tells those who watch of any change.
  void Review();
  // Ends their calls, and all later ones.
  void Close();

 private:
  class Check;
  class Watch;

  // A HealthCheckResponse::ServingStatus.
  int StatusOf(const std::string& name) const;

  const Health& health_;
  std::set<std::string> names_ = {""};
  absl::Mutex mutex_;
  std::set<Watch*> watches_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_HEALTH_SERVICE_H_
