// Many unary calls at once, from one thread, to a server on loopback.

#ifndef GFXDEPOT_BENCH_LOAD_H_
#define GFXDEPOT_BENCH_LOAD_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace gfxdepot::bench {

struct LoadCall {
  // "/gfxdepot.v1.Hosts/CheckIn".
  std::string method;
  std::string token;
  std::string request;
};

class Load {
 public:
  using Make = std::function<LoadCall(int64_t number)>;
  using Take = std::function<void(int64_t number, const std::string& reply)>;
  using Answer = std::function<std::optional<LoadCall>(
      int64_t number, const std::string& reply)>;

  // Each connection is a socket of its own.
  Load(int port, int connections);

  // Makes calls 0 to `count` - 1, and returns the seconds that they took. Each
  // has a deadline of five minutes, and the first failure ends the run.
  absl::StatusOr<double> Run(int64_t count, int at_once, const Make& make,
                             const Take& take = {}) const;

  // The same, but each reply may lead to a further call.
  absl::StatusOr<double> Converse(int64_t count, int at_once, const Make& make,
                                  const Answer& answer) const;

 private:
  std::vector<std::shared_ptr<grpc::Channel>> channels_;
};

// Lets this process, and the servers that it starts, hold so many connections.
absl::Status AllowConnections(int count);

}  // namespace gfxdepot::bench

#endif  // GFXDEPOT_BENCH_LOAD_H_
