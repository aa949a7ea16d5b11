#include "tests/client/https_site.h"

#include <httplib.h>

#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"

namespace gfxdepot::tests {

Reply FileFrom(size_t offset, const std::string& content,
               const std::string& etag) {
  if (offset >= content.size()) return {.status = 416};
  Reply reply = {.body = content.substr(offset)};
  if (!etag.empty()) reply.headers["ETag"] = etag;
  if (offset > 0) {
    reply.status = 206;
    reply.headers["Content-Range"] = absl::StrCat(
        "bytes ", offset, "-", content.size() - 1, "/", content.size());
  }
  return reply;
}

Reply FileFor(const Asked& asked, const std::string& content,
              const std::string& etag) {
  const bool same = asked.if_range.empty() || asked.if_range == etag;
  return FileFrom(same ? asked.offset : 0, content, etag);
}

struct HttpsSite::State {
  Asked Note(const httplib::Request& request) {
    const absl::MutexLock lock(&mutex);
    asked.push_back({asked.size(), request.target,
                     request.ranges.empty()
                         ? 0
                         : static_cast<size_t>(request.ranges[0].first),
                     request.get_header_value("If-Range"),
                     request.get_header_value("Authorization")});
    return asked.back();
  }

  void Answer(const httplib::Request& request, httplib::Response& response) {
    const Reply reply = handler(Note(request));
    // Otherwise the library would cut the range out of the body.
    const_cast<httplib::Request&>(request).ranges.clear();
    response.status = reply.status;
    response.headers.insert(reply.headers.begin(), reply.headers.end());
    if (reply.body.empty()) return;
    response.set_content_provider(
        reply.body.size(), "application/octet-stream",
        [this, reply](size_t, size_t size, httplib::DataSink& sink) {
          sink.write(reply.body.data(),
                     std::min(size, reply.break_after.value_or(size)));
          if (reply.stalls) ending.WaitForNotification();
          return !reply.break_after;
        });
  }

  Handler handler;
  std::unique_ptr<httplib::Server> server;
  int port = 0;
  std::thread thread;
  absl::Notification ending;
  absl::Mutex mutex;
  std::vector<Asked> asked;
};

HttpsSite::HttpsSite(const Path& tls, Handler handler)
    : state_(std::make_unique<State>()) {
  state_->handler = std::move(handler);
  state_->server = tls.empty() ? std::make_unique<httplib::Server>()
                               : std::make_unique<httplib::SSLServer>(
                                     (tls / "server.crt").c_str(),
                                     (tls / "server.key").c_str());
  state_->server->set_pre_routing_handler(
      [this](auto& request, auto& response) {
        state_->Answer(request, response);
        return httplib::Server::HandlerResponse::Handled;
      });
  state_->port = state_->server->bind_to_any_port("127.0.0.1");
  state_->thread = std::thread([this] { state_->server->listen_after_bind(); });
}

HttpsSite::~HttpsSite() {
  state_->ending.Notify();
  // Until then a stop would be lost.
  while (!state_->server->is_running()) std::this_thread::yield();
  state_->server->stop();
  state_->thread.join();
}

std::string HttpsSite::address() const {
  return absl::StrCat("127.0.0.1:", state_->port);
}

std::vector<Asked> HttpsSite::asked() const {
  const absl::MutexLock lock(&state_->mutex);
  return state_->asked;
}

bool HttpsSite::AwaitRequests(size_t count) const {
  const auto have_come = [&] { return state_->asked.size() >= count; };
  const absl::MutexLock lock(&state_->mutex);
  return state_->mutex.AwaitWithTimeout(absl::Condition(&have_come),
                                        absl::Minutes(1));
}

}  // namespace gfxdepot::tests
