#include "client/curl/framing.h"

#include <curl/curl.h>
#include <google/protobuf/message.h>

#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace gfxdepot::client {
namespace {

// A byte that is set if it is compressed, which no request allows, and its
// size.
constexpr size_t kPrefixSize = 5;

std::string WithoutPercentSigns(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> bytes(
      curl_easy_unescape(nullptr, text.c_str(), text.size(), &size), curl_free);
  return {bytes.get(), static_cast<size_t>(size)};
}

}  // namespace

std::string Framed(const Exchange& exchange) {
  std::string body;
  for (const google::protobuf::Message* request : exchange.requests) {
    const size_t size = request->ByteSizeLong();
    body += '\0';
    for (const int shift : {24, 16, 8, 0}) {
      body += static_cast<char>(size >> shift);
    }
    request->AppendToString(&body);
  }
  return body;
}

bool Answer::AddBody(absl::string_view bytes) {
  // It is a proxy's page, and its HTTP status tells enough.
  if (!is_grpc_) return true;
  absl::StrAppend(&pending_, bytes);
  size_t start = 0;
  while (pending_.size() - start >= kPrefixSize) {
    size_t size = 0;
    for (const uint8_t byte : pending_.substr(start + 1, kPrefixSize - 1)) {
      size = size << 8 | byte;
    }
    if (size > kMaxResponseSize) {
      damage_ = absl::ResourceExhaustedError(
          absl::StrCat("the server's answer is larger than the limit of ",
                       kMaxResponseSize, " bytes"));
      return false;
    }
    if (pending_.size() - start - kPrefixSize < size) break;
    if (pending_[start] != 0 || !exchange_.response->ParseFromArray(
                                    &pending_[start + kPrefixSize], size)) {
      damage_ = absl::InternalError("an answer cannot be read");
      return false;
    }
    start += kPrefixSize + size;
    if (exchange_.receive) received_ = exchange_.receive(count_);
    ++count_;
    if (!received_.ok()) return false;
  }
  pending_.erase(0, start);
  return true;
}

void Answer::AddHeader(absl::string_view line) {
  const std::pair<std::string, absl::string_view> header =
      absl::StrSplit(line, absl::MaxSplits(':', 1));
  const std::string& name = header.first;
  const std::string value(absl::StripAsciiWhitespace(header.second));
  if (name == "content-type") is_grpc_ = value.starts_with("application/grpc");
  if (name == "grpc-message") message_ = WithoutPercentSigns(value);
  if (name == kReasonKey) reason_ = value;
  if (int code = 0; name == "grpc-status" && absl::SimpleAtoi(value, &code)) {
    code_ = code;
  }
}

std::optional<absl::Status> Answer::status() const {
  if (!damage_.ok()) return damage_;
  if (!code_) return std::nullopt;
  if (code_ == 0 && !pending_.empty()) {
    return absl::InternalError("an answer ends early");
  }
  return absl::Status(static_cast<absl::StatusCode>(*code_), message_);
}

}  // namespace gfxdepot::client
