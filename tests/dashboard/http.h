#ifndef GFXDEPOT_TESTS_DASHBOARD_HTTP_H_
#define GFXDEPOT_TESTS_DASHBOARD_HTTP_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"

namespace gfxdepot::tests {

struct HttpRequest {
  std::string url;
  // Each "Name: value".
  std::vector<std::string> headers = {};
  // With one, it is a POST.
  std::optional<std::string> body = {};
  Path ca = {};
  Path certificate = {};
  Path key = {};
};

struct HttpResponse {
  // 0 if none came; `body` then says why.
  int status = 0;
  // By their names in lower case.
  std::map<std::string, std::string> headers;
  std::string body;
};

// It follows no redirect and uses no proxy.
HttpResponse Http(const HttpRequest& request);

std::string UrlEncode(const std::string& text);

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_DASHBOARD_HTTP_H_
