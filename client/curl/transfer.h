// One gRPC call as one of libcurl's transfers.

#ifndef GFXDEPOT_CLIENT_CURL_TRANSFER_H_
#define GFXDEPOT_CLIENT_CURL_TRANSFER_H_

#include <curl/curl.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "client/curl/framing.h"
#include "client/link.h"

namespace gfxdepot::client {

// All that the transfers to one address have in common.
struct Route {
  Route(const Address& address, const LinkOptions& options);

  const Address address;
  const LinkOptions options;
  const bool tls;
  // Empty for none.
  const std::string proxy;
};

// It is in `multi` for as long as it lives. The arguments must outlive it.
class Transfer {
 public:
  Transfer(CURLM* multi, const Route& route, const std::string& path,
           const std::string& token, const Exchange& exchange);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  // Tells each transfer in `multi` that has ended.
  static void Collect(CURLM* multi);

  bool done() const { return result_.has_value(); }
  // The request may have left this machine.
  bool sent() const { return sent_; }
  // Something that speaks HTTP/2 has answered.
  bool answered() const;
  // Grows with every byte of the call, in either direction.
  uint64_t progress() const;

  const Answer& answer() const { return answer_; }
  // Once it is done. Its failure is OK if the call has succeeded.
  Ending ending() const;

 private:
  void SetRoute(const Route& route);
  void SetCallbacks();
  LinkFault Fault() const;

  CURLM* const multi_;
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_;
  const std::string body_;
  Answer answer_;
  bool sent_ = false;
  uint64_t heard_ = 0;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::optional<CURLcode> result_;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_CURL_TRANSFER_H_
