#include "base/address.h"

#include <re2/re2.h>

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace gfxdepot {
namespace {

std::optional<Address> Split(absl::string_view text, int default_port) {
  static const RE2 kForm(
      R"((?:([a-z0-9_.-]+)|\[([0-9a-f:.]+)\])(?::(\d{1,5}))?)");
  std::string name;
  std::string ipv6;
  std::string digits;
  if (!RE2::FullMatch(absl::AsciiStrToLower(text), kForm, &name, &ipv6,
                      &digits)) {
    return std::nullopt;
  }
  const int port = digits.empty() ? default_port : std::stoi(digits);
  if (port < 0 || port > 65535) return std::nullopt;
  return Address(name + ipv6, port);
}

}  // namespace

absl::StatusOr<Address> Address::Parse(absl::string_view text) {
  const std::optional<Address> address = Split(text, kDefaultPort);
  if (address && address->port() != 0) return *address;
  return absl::InvalidArgumentError(absl::StrCat(
      "\"", text,
      "\" is not a server's address: give HOST:PORT, such as depot.example:",
      kDefaultPort, " or [::1]:", kDefaultPort, ", with no scheme or path"));
}

absl::StatusOr<Address> Address::ParseListener(absl::string_view text) {
  if (const auto address = Split(text, /*default_port=*/-1)) return *address;
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot listen on \"", text, "\": give HOST:PORT, such as 127.0.0.1:",
      kDefaultPort, " or [::]:", kDefaultPort));
}

std::string Address::text() const {
  return absl::StrContains(host_, ':') ? absl::StrCat("[", host_, "]:", port_)
                                       : absl::StrCat(host_, ":", port_);
}

bool Address::loopback() const {
  static const RE2 kLoopback(
      R"(localhost|::1|127(\.(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)){3})");
  return RE2::FullMatch(host_, kLoopback);
}

}  // namespace gfxdepot
