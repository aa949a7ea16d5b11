// An HTTPS server on loopback whose every answer a test decides.

#ifndef GFXDEPOT_TESTS_CLIENT_HTTPS_SITE_H_
#define GFXDEPOT_TESTS_CLIENT_HTTPS_SITE_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/path.h"

namespace gfxdepot::tests {

struct Asked {
  // How many came before it.
  size_t number;
  // The path with its query.
  std::string target;
  // Where its Range starts; 0 without one.
  size_t offset;
  std::string if_range;
  std::string authorization;
};

struct Reply {
  int status = 200;
  std::map<std::string, std::string> headers = {};
  std::string body = {};
  // The connection ends after so much of the body.
  std::optional<size_t> break_after = {};
  // Instead it stays open and silent, until the site ends.
  bool stalls = false;
};

// The file from `offset` on. An empty `etag` is not sent.
Reply FileFrom(size_t offset, const std::string& content,
               const std::string& etag);
// As a server does that keeps to If-Range.
Reply FileFor(const Asked& asked, const std::string& content,
              const std::string& etag);

class HttpsSite {
 public:
  using Handler = std::function<Reply(const Asked&)>;

  // `tls` is a folder that `certificate create 127.0.0.1` wrote. With none the
  // site is plain HTTP.
  HttpsSite(const Path& tls, Handler handler);
  ~HttpsSite();

  // "127.0.0.1:PORT".
  std::string address() const;
  std::string Url(const std::string& target = "/pack.tar") const {
    return "https://" + address() + target;
  }

  std::vector<Asked> asked() const;
  // False if so many requests have not come within a minute.
  bool AwaitRequests(size_t count) const;

 private:
  struct State;

  const std::unique_ptr<State> state_;
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_CLIENT_HTTPS_SITE_H_
