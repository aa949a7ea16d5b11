// A TCP relay between two loopback ports, which counts bytes and breaks on cue.

#ifndef GFXDEPOT_TESTS_CLIENT_RELAY_H_
#define GFXDEPOT_TESTS_CLIENT_RELAY_H_

#include <condition_variable>
#include <cstdint>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/statusor.h"

namespace gfxdepot::tests {

// Thread-safe.
class Relay {
 public:
  // `server` is "127.0.0.1:PORT". `as_proxy`, it first answers each client's
  // HTTP CONNECT, whatever host that names.
  static absl::StatusOr<std::unique_ptr<Relay>> Start(const std::string& server,
                                                      bool as_proxy = false);

  Relay(int listener, int port, int server_port, bool as_proxy);
  ~Relay();

  std::string address() const;
  // Passed on so far, in both directions together.
  uint64_t bytes();

  // Passes on about so many more bytes, and then nothing until it is told to.
  void HoldAfter(uint64_t more_bytes);
  // False if the hold has not begun within two minutes.
  bool AwaitHold();

  // Each ends the hold. The connections that are open then go on, are closed,
  // or stay open and silent for ever.
  void Release() { EndHold(Fate::kFlowing); }
  void Cut() { EndHold(Fate::kCut); }
  void Stall() { EndHold(Fate::kStalled); }

  // Cut and HoldAfter in one step, so that no byte slips through between them.
  void CutAndHoldAfter(uint64_t more_bytes) { EndHold(Fate::kCut, more_bytes); }
  // Also closes every later connection. After a plain cut, a gRPC channel
  // reconnects by itself.
  void CutForGood();

 private:
  enum class Fate { kFlowing, kCut, kStalled };
  struct Pair {
    int client;
    int server;
    Fate fate = Fate::kFlowing;
    // The last to end closes both sockets.
    int pumps = 2;
    std::thread up = {};
    std::thread down = {};
  };
  static constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

  void Accept();
  void Pump(Pair& pair, int from, int to);
  void EndHold(Fate fate, std::optional<uint64_t> next_hold = std::nullopt);

  const int listener_;
  const int port_;
  const int server_port_;
  const bool as_proxy_;

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t bytes_ = 0;
  uint64_t hold_at_ = kNever;
  bool gone_ = false;
  std::list<Pair> pairs_;
  std::thread acceptor_;
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_CLIENT_RELAY_H_
