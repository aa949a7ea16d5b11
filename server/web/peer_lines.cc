#include "server/web/peer_lines.h"

namespace gfxdepot::server::web {

PeerLines::Admission PeerLines::Admit(const std::string& peer, int socket) {
  const std::lock_guard lock(mutex_);
  Line& line = lines_[peer];
  if (line.served < share_) {
    ++line.served;
    return Admission::kServe;
  }
  if (line.waiting.size() == longest_line_) return Admission::kRefused;
  line.waiting.push_back(socket);
  return Admission::kWaits;
}

std::optional<int> PeerLines::End(const std::string& peer) {
  const std::lock_guard lock(mutex_);
  Line& line = lines_.at(peer);
  if (line.waiting.empty()) {
    if (--line.served == 0) lines_.erase(peer);
    return std::nullopt;
  }
  const int next = line.waiting.front();
  line.waiting.pop_front();
  return next;
}

}  // namespace gfxdepot::server::web
