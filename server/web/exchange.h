// One HTTP request and its answer, apart from the library that carries them.

#ifndef GFXDEPOT_SERVER_WEB_EXCHANGE_H_
#define GFXDEPOT_SERVER_WEB_EXCHANGE_H_

#include <map>
#include <memory>
#include <string>

#include "os/file.h"

namespace gfxdepot::server::web {

struct Request {
  // `otherwise` if it was not given, or is empty.
  std::string Field(const std::string& name,
                    const std::string& otherwise = "") const {
    const auto found = fields.find(name);
    return found == fields.end() || found->second.empty() ? otherwise
                                                          : found->second;
  }

  // HEAD arrives as GET.
  std::string method;
  std::string path;
  // The path with its query, as it was sent.
  std::string target;
  // Of the query and of the form, without surrounding white space.
  std::map<std::string, std::string> fields;
  // The headers of these names.
  std::string authorization;
  std::string cookie;
  std::string host;
  std::string peer;
  bool from_browser = false;
  // The browser says that a page of another origin made it.
  bool foreign = false;
  // It came by TLS, to this server or to a proxy before it.
  bool https = false;
  // It asks for the rest of a file, and does not say of which version.
  bool resumes_blindly = false;
};

struct Response {
  static Response Text(int status, std::string text) {
    return {status, "text/plain; charset=utf-8", std::move(text)};
  }

  int status = 200;
  std::string type;
  std::string body = {};
  std::map<std::string, std::string> headers = {};
  // Sent in place of `body`.
  std::shared_ptr<const File> file = {};
};

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_EXCHANGE_H_
