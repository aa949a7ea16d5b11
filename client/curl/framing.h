// gRPC's form for messages and for a call's end, within an HTTP/2 stream.

#ifndef GFXDEPOT_CLIENT_CURL_FRAMING_H_
#define GFXDEPOT_CLIENT_CURL_FRAMING_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/link.h"

namespace gfxdepot::client {

// The body of a request.
std::string Framed(const Exchange& exchange);

// Reads the body and the headers of an answer, as they come.
class Answer {
 public:
  // `exchange` must outlive it.
  explicit Answer(const Exchange& exchange) : exchange_(exchange) {}

  // Gives each message that is complete to the exchange. False once that, or
  // the body, has failed.
  bool AddBody(absl::string_view bytes);
  // A line of the headers or the trailers.
  void AddHeader(absl::string_view line);

  // Of the exchange's `receive`.
  const absl::Status& received() const { return received_; }
  // The call's status. Nothing until the server has given one.
  std::optional<absl::Status> status() const;
  const std::string& reason() const { return reason_; }

 private:
  const Exchange& exchange_;
  std::string pending_;
  size_t count_ = 0;
  absl::Status received_;
  // What is wrong with the body.
  absl::Status damage_;
  bool is_grpc_ = false;
  std::optional<int> code_;
  std::string message_;
  std::string reason_;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_CURL_FRAMING_H_
