#include "tests/server/s3_proxy.h"

#include <httplib.h>

#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"

namespace gfxdepot::tests {
namespace {

// With the headers that are signed, Host among them.
S3Proxy::Answer Forward(const std::string& endpoint,
                        const httplib::Request& original) {
  httplib::Request request;
  request.method = original.method;
  request.path = original.target;
  request.body = original.body;
  for (const char* name : {"Host", "Authorization", "Content-Type",
                           "X-Amz-Date", "X-Amz-Content-Sha256"}) {
    if (original.has_header(name)) {
      request.set_header(name, original.get_header_value(name));
    }
  }
  httplib::Client client(endpoint);
  client.set_url_encode(false);
  client.set_read_timeout(60);
  const httplib::Result result = client.send(request);
  if (!result) return {502};
  return {result->status, result->body};
}

}  // namespace

struct S3Proxy::State {
  httplib::Server server;
  int port = 0;
  std::jthread thread;
};

S3Proxy::S3Proxy(const std::string& endpoint, Meddler meddler)
    : state_(std::make_unique<State>()) {
  const auto handle = [endpoint, meddler = std::move(meddler)](
                          const httplib::Request& request,
                          httplib::Response& response) {
    std::optional<Answer> answer =
        meddler({request.method, request.path,
                 [endpoint, request] { Forward(endpoint, request); }});
    if (!answer) answer = Forward(endpoint, request);
    response.status = answer->status;
    response.body = answer->body;
  };
  httplib::Server& server = state_->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(64); };
  server.Get(".*", handle).Put(".*", handle).Delete(".*", handle);
  server.set_keep_alive_max_count(1).set_tcp_nodelay(true);
  state_->port = server.bind_to_any_port("127.0.0.1");
  state_->thread = std::jthread([&server] { server.listen_after_bind(); });
  while (!server.is_running()) std::this_thread::yield();
}

S3Proxy::~S3Proxy() { state_->server.stop(); }

std::string S3Proxy::endpoint() const {
  return absl::StrCat("http://127.0.0.1:", state_->port);
}

}  // namespace gfxdepot::tests
