#include "server/core/listener.h"

#include <arpa/inet.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "re2/re2.h"

namespace gfxdepot::server {

absl::StatusOr<ListenAddress> ListenAddress::Parse(const std::string& text) {
  static const RE2 pattern(R"((?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):(\d{1,5}))");
  ListenAddress address;
  std::string name;
  if (!RE2::FullMatch(text, pattern, &address.host, &name, &address.port) ||
      address.port > 65535) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot listen on \"", text,
        "\": write HOST:PORT, such as 127.0.0.1:7420 or [::]:7420"));
  }
  address.host += name;
  return address;
}

bool ListenAddress::IsLoopback() const {
  in_addr v4{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host == "localhost" || host == "::1";
}

std::string ListenAddress::text() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

}  // namespace gfxdepot::server
