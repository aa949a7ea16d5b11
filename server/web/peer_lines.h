#ifndef GFXDEPOT_SERVER_WEB_PEER_LINES_H_
#define GFXDEPOT_SERVER_WEB_PEER_LINES_H_

#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace gfxdepot::server::web {

// Keeps one address from taking every thread: past its share, its connections
// wait for its own earlier ones. Thread-safe.
class PeerLines {
 public:
  enum class Admission { kServe, kWaits, kRefused };

  PeerLines(int share, size_t longest_line)
      : share_(share), longest_line_(longest_line) {}

  Admission Admit(const std::string& peer, int socket);

  // Ends a connection that was served. Returns the socket that takes its place,
  // which the caller must serve and end in turn.
  std::optional<int> End(const std::string& peer);

 private:
  struct Line {
    int served = 0;
    std::deque<int> waiting;
  };

  const int share_;
  const size_t longest_line_;
  std::mutex mutex_;
  std::map<std::string, Line> lines_;
};

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_PEER_LINES_H_
