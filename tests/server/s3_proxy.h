// Stands between a server and a real S3, and delays what the test says.

#ifndef GFXDEPOT_TESTS_SERVER_S3_PROXY_H_
#define GFXDEPOT_TESTS_SERVER_S3_PROXY_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace gfxdepot::tests {

class S3Proxy {
 public:
  struct Request {
    std::string method;
    std::string path;
    // Passes it on to S3, now or at any later time, and drops the answer.
    std::function<void()> apply;
  };
  struct Answer {
    int status;
    std::string body = {};
  };
  // Gives nothing to let the request through. It runs on many threads.
  using Meddler = std::function<std::optional<Answer>(const Request&)>;

  S3Proxy(const std::string& endpoint, Meddler meddler);
  ~S3Proxy();

  // "http://127.0.0.1:PORT".
  std::string endpoint() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_SERVER_S3_PROXY_H_
