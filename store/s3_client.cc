#include "store/s3_client.h"

#include <curl/curl.h>

#include <array>
#include <pugixml.hpp>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/digest.h"
#include "base/pause.h"
#include "base/status.h"
#include "os/this_process.h"
#include "re2/re2.h"

namespace gfxdepot::store {
namespace {

constexpr int kAttempts = 5;
constexpr Backoff kBackoff = {.first = absl::Milliseconds(75),
                              .least_share = 1.0 / 3};
// Only the first retry may start later than this after the first attempt.
constexpr absl::Duration kRetryWindow = absl::Seconds(5);
constexpr absl::Duration kConnectTimeout = absl::Seconds(3);
constexpr absl::Duration kStallTimeout = absl::Seconds(6);
constexpr size_t kMaxReplySize = size_t{1} << 30;

// The first of the variables that is set and not empty.
std::string Variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::string value = GetVariable(name).value_or("");
    if (!value.empty()) return value;
  }
  return "";
}

std::string Escape(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), text.size()), curl_free);
  return escaped.get();
}

std::string UrlOf(const S3Settings& settings, const S3Request& request) {
  const auto parameter = [](std::string* out, const auto& pair) {
    absl::StrAppend(out, pair.first, "=", Escape(pair.second));
  };
  return absl::StrCat(settings.bucket_url, "/",
                      absl::StrReplaceAll(Escape(request.key), {{"%2F", "/"}}),
                      request.query.empty() ? "" : "?",
                      absl::StrJoin(request.query, "&", parameter));
}

using Headers = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

Headers HeadersOf(const S3Settings& settings, const S3Request& request) {
  // S3 requires this one, and libcurl does not add it.
  std::vector<std::string> lines = {"x-amz-content-sha256: " +
                                    Digest::Of(request.body).hex()};
  if (!settings.session_token.empty()) {
    lines.push_back("x-amz-security-token: " + settings.session_token);
  }
  if (request.method == S3Request::Method::kPut) {
    lines.emplace_back("content-type: application/octet-stream");
  }
  curl_slist* list = nullptr;
  for (const std::string& line : lines) {
    list = curl_slist_append(list, line.c_str());
  }
  return {list, curl_slist_free_all};
}

void SetConnection(CURL* curl, const S3Settings& settings) {
  const std::string scheme = absl::StrCat("aws:amz:", settings.region, ":s3");
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, scheme.c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, settings.access_key.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, settings.secret_key.c_str());
  if (!settings.ca_bundle.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, settings.ca_bundle.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT,
                   absl::ToInt64Seconds(kConnectTimeout));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                   absl::ToInt64Seconds(kStallTimeout));
}

void SetMethod(CURL* curl, const S3Request& request) {
  switch (request.method) {
    case S3Request::Method::kGet:
      break;
    case S3Request::Method::kHead:
      curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
      break;
    case S3Request::Method::kPut:
      curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PUT");
      curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                       static_cast<curl_off_t>(request.body.size()));
      curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
                       request.body.empty() ? "" : request.body.data());
      break;
    case S3Request::Method::kDelete:
      curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "DELETE");
      break;
  }
}

size_t Collect(char* data, size_t, size_t size, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + size > kMaxReplySize) return 0;
  body.append(data, size);
  return size;
}

absl::Status Down(const S3Settings& settings, absl::string_view why) {
  return WithReason(
      absl::UnavailableError(absl::StrCat("the store ", settings.location,
                                          " is unavailable: ", why)),
      "STORE_UNAVAILABLE");
}

absl::Status Refusal(const S3Settings& settings, int64_t http_status,
                     const std::string& body) {
  pugi::xml_document document;
  document.load_buffer(body.data(), body.size());
  const pugi::xml_node error = document.child("Error");
  const std::string code = error.child_value("Code");
  const std::string why = absl::StrCat("HTTP ", http_status, " ", code, " (",
                                       error.child_value("Message"), ")");
  if (http_status == 404 && code != "NoSuchBucket") {
    return absl::NotFoundError(why);
  }
  if (http_status >= 500 || http_status == 429 || http_status == 408 ||
      code == "RequestTimeout") {
    return Down(settings, why);
  }
  // Not kPermissionDenied: that would blame the caller's token.
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat(
          "the store ", settings.location, " refused a request: ", why,
          ". Check that the bucket exists, AWS_REGION, and that the AWS "
          "credentials may list, read, write and delete in it")),
      "STORE_REFUSED");
}

absl::StatusOr<std::string> BucketUrl(const std::string& bucket,
                                      const std::string& region) {
  const std::string endpoint =
      Variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (endpoint.empty()) {
    const std::string host =
        absl::StrCat("s3.", region, ".amazonaws.com",
                     absl::StartsWith(region, "cn-") ? ".cn" : "");
    // Amazon's certificate does not cover a bucket name with dots.
    return absl::StrContains(bucket, '.')
               ? absl::StrCat("https://", host, "/", bucket)
               : absl::StrCat("https://", bucket, ".", host);
  }
  std::string base;
  if (!RE2::FullMatch(endpoint, R"((?i)(https?://[^/?#\s][^?#\s]*?)/*)",
                      &base)) {
    return absl::InvalidArgumentError(
        "AWS_ENDPOINT_URL must look like https://HOST:PORT");
  }
  return absl::StrCat(base, "/", bucket);
}

}  // namespace

absl::StatusOr<S3Settings> S3Settings::For(absl::string_view location) {
  S3Settings settings = {
      .location = std::string(location),
      .bucket_url = {},
      .prefix = {},
      .region = Variable({"AWS_REGION", "AWS_DEFAULT_REGION"}),
      .access_key = Variable({"AWS_ACCESS_KEY_ID"}),
      .secret_key = Variable({"AWS_SECRET_ACCESS_KEY"}),
      .session_token = Variable({"AWS_SESSION_TOKEN"}),
      .ca_bundle = Variable({"AWS_CA_BUNDLE"})};
  std::string bucket;
  if (!RE2::FullMatch(settings.location, R"((?i)s3://([\w.-]+)(?:/+(.*?))?/*)",
                      &bucket, &settings.prefix) ||
      RE2::PartialMatch(settings.prefix, R"((^|/)\.\.?(/|$)|//)")) {
    return absl::InvalidArgumentError(absl::StrCat(
        location, " is not a store; write it as s3://BUCKET/PREFIX"));
  }
  if (!settings.prefix.empty()) settings.prefix += '/';
  if (settings.region.empty()) settings.region = "us-east-1";
  if (settings.access_key.empty() || settings.secret_key.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        location, " needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
  }
  if (!RE2::FullMatch(settings.region, R"([\w-]+)") ||
      RE2::PartialMatch(settings.access_key + settings.session_token,
                        R"(\s)")) {
    return absl::InvalidArgumentError(
        "AWS_REGION, AWS_ACCESS_KEY_ID or AWS_SESSION_TOKEN holds a space, a "
        "line break or other stray characters");
  }
  ASSIGN_OR_RETURN(settings.bucket_url, BucketUrl(bucket, settings.region));
  return settings;
}

S3Client::S3Client(S3Settings settings) : settings_(std::move(settings)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
}

absl::StatusOr<std::string> S3Client::Send(const S3Request& request) {
  const absl::Time last_start = absl::Now() + kRetryWindow;
  for (int attempt = 1;; ++attempt) {
    absl::StatusOr<std::string> reply = SendOnce(request);
    const bool failed = absl::IsUnavailable(reply.status());
    const bool late = attempt > 1 && absl::Now() > last_start;
    if (!failed || down_ || attempt == kAttempts || late) {
      down_ = failed;
      return reply;
    }
    Pause(kBackoff.Delay(attempt));
  }
}

S3Client::Handle S3Client::TakeHandle() {
  const absl::MutexLock lock(&mutex_);
  if (idle_.empty()) return {curl_easy_init(), curl_easy_cleanup};
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

absl::StatusOr<std::string> S3Client::SendOnce(const S3Request& request) {
  Handle handle = TakeHandle();
  CURL* curl = handle.get();
  if (curl == nullptr) return absl::InternalError("cannot start libcurl");
  const Headers headers = HeadersOf(settings_, request);
  std::string body;
  std::array<char, CURL_ERROR_SIZE> error{};
  SetConnection(curl, settings_);
  SetMethod(curl, request);
  curl_easy_setopt(curl, CURLOPT_URL, UrlOf(settings_, request).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error.data());
  const CURLcode code = curl_easy_perform(curl);
  int64_t http_status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &http_status);
  curl_easy_reset(curl);  // It keeps its connection.
  {
    const absl::MutexLock lock(&mutex_);
    idle_.push_back(std::move(handle));
  }
  if (code != CURLE_OK) {
    return Down(settings_,
                error[0] != '\0' ? error.data() : curl_easy_strerror(code));
  }
  if (http_status / 100 != 2) return Refusal(settings_, http_status, body);
  return body;
}

}  // namespace gfxdepot::store
