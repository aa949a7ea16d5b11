// The gRPC port's connections, as the system sees them. gRPC owns their
// sockets, so each is known by a number and checked for identity on every use.

#ifndef GFXDEPOT_SERVER_RPC_CONNECTIONS_H_
#define GFXDEPOT_SERVER_RPC_CONNECTIONS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace gfxdepot::server {

// The name of a connection, "127.0.0.1:4321", from gRPC's for its peer.
std::string ConnectionOf(absl::string_view peer);

// A stranger is a connection that has shown no valid token. Thread-safe.
class Connections {
 public:
  // With so many strangers no more are accepted, and each has less time.
  static constexpr size_t kCrowd = 3000;

  // Notes an accepted socket as a stranger. False if it cannot be told from
  // another, or has already ended.
  bool Add(int socket, absl::Time now);

  void NoteToken(const std::string& name);
  // Of a call that needs no token.
  void NoteActive(const std::string& name, absl::Time now);

  // A call has begun (1), or is over and freed (-1).
  void CountCalls(const std::string& name, int change);

  // All that the peer has sent. Nothing if the connection is gone.
  std::optional<uint64_t> BytesReceived(const std::string& name) const;

  // Ends the connections of strangers that neither call nor take in a download,
  // or if there is a crowd or a shortage of files, of all but the newest. It
  // also ends those that may be holding much memory. To be called many times a
  // second.
  void CloseStrangers(absl::Time now, bool short_of_files);

  size_t strangers() const;

 private:
  struct Socket {
    int number;
    // The kernel's id, which no other socket ever has.
    uint64_t cookie;
  };
  struct Stranger {
    absl::Time arrival;
    absl::Time last_active;
    int64_t calls = 0;
    // What it had taken in when that last counted as activity.
    uint64_t delivered = 0;
  };
  // In bytes, since the connection began.
  struct Traffic {
    uint64_t received;
    uint64_t delivered;
  };

  static std::optional<Traffic> Measure(const Socket& socket);
  static void Close(const Socket& socket);
  void Forget(const std::string& name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Socket> sockets_ ABSL_GUARDED_BY(mutex_);
  // A closed connection is forgotten when its number is used again.
  absl::flat_hash_map<int, std::string> names_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, Stranger> strangers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_CONNECTIONS_H_
