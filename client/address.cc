#include "client/address.h"

#include <arpa/inet.h>
#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace gfxdepot::client {

absl::StatusOr<Address> Address::Parse(absl::string_view text) {
  static const RE2 kForm(R"(([a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::(\d+))?)");
  std::string host;
  std::string digits;
  int port = kDefaultPort;
  if (RE2::FullMatch(absl::AsciiStrToLower(text), kForm, &host, &digits) &&
      (digits.empty() || absl::SimpleAtoi(digits, &port)) && port > 0 &&
      port <= 65535) {
    return Address(std::move(host), port);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "\"", text,
      "\" is not a server's address: give HOST:PORT, such as depot.example:",
      kDefaultPort, " or [::1]:", kDefaultPort, ", with no scheme or path"));
}

std::string Address::text() const { return absl::StrCat(host_, ":", port_); }

bool Address::loopback() const {
  in_addr number{};
  if (inet_pton(AF_INET, host_.c_str(), &number) == 1) {
    return ntohl(number.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host_ == "localhost" || host_ == "[::1]";
}

}  // namespace gfxdepot::client
