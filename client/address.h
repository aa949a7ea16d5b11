#ifndef GFXDEPOT_CLIENT_ADDRESS_H_
#define GFXDEPOT_CLIENT_ADDRESS_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gfxdepot::client {

inline constexpr int kDefaultPort = 7420;

// Where a server listens for gRPC.
class Address {
 public:
  // "depot.example:7420" or "[::1]:7420"; the port may be left out.
  // kInvalidArgument for anything else, URLs included.
  static absl::StatusOr<Address> Parse(absl::string_view text);

  // "HOST:PORT".
  std::string text() const;
  // Judged by its spelling alone: no name is looked up.
  bool loopback() const;

  friend bool operator==(const Address&, const Address&) = default;

 private:
  Address(std::string host, int port) : host_(std::move(host)), port_(port) {}

  std::string host_;
  int port_;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_ADDRESS_H_
