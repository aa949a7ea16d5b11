#ifndef GFXDEPOT_BASE_ADDRESS_H_
#define GFXDEPOT_BASE_ADDRESS_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gfxdepot {

inline constexpr int kDefaultPort = 7420;

// Where a server listens.
class Address {
 public:
  // One to call: "depot.example:7420" or "[::1]:7420"; the port may be left
  // out. kInvalidArgument for anything else, URLs included.
  static absl::StatusOr<Address> Parse(absl::string_view text);
  // One to listen on. It needs its port, where 0 asks for a free one.
  static absl::StatusOr<Address> ParseListener(absl::string_view text);

  // 127.0.0.1:0.
  Address() = default;
  // `host` has no brackets.
  Address(std::string host, int port) : host_(std::move(host)), port_(port) {}

  const std::string& host() const { return host_; }
  int port() const { return port_; }
  // "HOST:PORT".
  std::string text() const;
  // Judged by its spelling alone: no name is looked up.
  bool loopback() const;
  // Whether a listener here takes calls to any of the machine's addresses.
  bool wildcard() const { return host() == "0.0.0.0" || host() == "::"; }

  friend bool operator==(const Address&, const Address&) = default;

 private:
  std::string host_ = "127.0.0.1";
  int port_ = 0;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_ADDRESS_H_
