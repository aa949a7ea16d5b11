#include "store/s3_client.h"

#include <curl/curl.h>

#include <array>
#include <pugixml.hpp>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/pause.h"
#include "base/status.h"

namespace gfxdepot::store {
namespace {

constexpr Backoff kBackoff = {.first = absl::Milliseconds(75),
                              .most = absl::Seconds(5),
                              .least_share = 1.0 / 3};
// For a request that is not patient, while S3 is away.
constexpr absl::Duration kShortPatience = absl::Seconds(1);
// Tries that time out. Each may still be at work in S3.
constexpr int kMaxStalls = 2;
constexpr absl::Duration kLeastRenewalGap = absl::Seconds(1);
constexpr absl::Duration kConnectTimeout = absl::Seconds(3);
constexpr absl::Duration kStallTimeout = absl::Seconds(6);
constexpr size_t kMaxReplySize = size_t{1} << 30;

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

Headers HeadersOf(const S3Credentials& credentials, const S3Request& request) {
  // S3 requires this one, and libcurl does not add it.
  std::vector<std::string> lines = {"x-amz-content-sha256: " +
                                    Digest::Of(request.body).hex()};
  if (!credentials.session_token.empty()) {
    lines.push_back("x-amz-security-token: " + credentials.session_token);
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

void SetConnection(CURL* curl, const S3Settings& settings,
                   const S3Credentials& credentials) {
  const std::string scheme = absl::StrCat("aws:amz:", settings.region, ":s3");
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, scheme.c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, credentials.access_key.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, credentials.secret_key.c_str());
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

int CountSend(void* count, char*, char*, int, int) {
  ++*static_cast<int*>(count);
  return CURL_PREREQFUNC_OK;
}

absl::Status Down(const S3Settings& settings, absl::string_view why) {
  return WithReason(
      absl::UnavailableError(absl::StrCat("the store ", settings.location,
                                          " is unavailable: ", why)),
      "STORE_UNAVAILABLE");
}

// Never kPermissionDenied or kFailedPrecondition: those would blame the
// caller's token, or the artifact.
absl::Status Refused(const S3Settings& settings, absl::string_view why) {
  return WithReason(
      absl::UnavailableError(absl::StrCat(
          "the store ", settings.location, " refused a request: ", why,
          ". Check that the bucket exists, AWS_REGION, the clock, and that the "
          "AWS credentials are current and may list, read, write and delete")),
      "STORE_REFUSED");
}

}  // namespace

struct S3Client::Try {
  enum class Failure { kNone, kBusy, kAway, kStalled };

  // From an answer that is no success.
  static Try OfError(const S3Settings& settings, const S3Request& request,
                     CURL* curl, int64_t http_status, const std::string& body) {
    pugi::xml_document document;
    document.load_buffer(body.data(), body.size());
    const pugi::xml_node error = document.child("Error");
    const std::string code = error.child_value("Code");
    std::string why = absl::StrCat("HTTP ", http_status);
    if (!code.empty()) {
      absl::StrAppend(&why, " ", code, " (", error.child_value("Message"), ")");
    }
    if (curl_header* region = nullptr;
        curl_easy_header(curl, "x-amz-bucket-region", 0, CURLH_HEADER, -1,
                         &region) == CURLHE_OK) {
      absl::StrAppend(&why, "; the bucket is in ", region->value);
    }
    // A proxy with nothing behind it says 404 too. To believe that of a HEAD,
    // which has no body, only has a piece sent again.
    if (http_status == 404 &&
        (code == "NoSuchKey" || request.method == S3Request::Method::kHead)) {
      return {absl::NotFoundError(why)};
    }
    if (http_status == 503 || http_status == 429) {
      return {Down(settings, why), Failure::kBusy,
              /*doubtful=*/http_status == 503 && code != "SlowDown"};
    }
    if (http_status >= 500 || http_status == 408 || http_status == 409 ||
        code == "RequestTimeout" || (http_status == 404 && code.empty())) {
      return {Down(settings, why), Failure::kAway, /*doubtful=*/true};
    }
    return {Refused(settings, why)};
  }

  bool refused() const { return ReasonOf(body.status()) == "STORE_REFUSED"; }

  absl::StatusOr<std::string> body;
  // One that another try may get past.
  Failure failure = Failure::kNone;
  // S3 may act on it nonetheless.
  bool doubtful = false;
};

S3Client::S3Client(S3Settings settings) : settings_(std::move(settings)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
}

absl::StatusOr<S3Reply> S3Client::Send(const S3Request& request) {
  absl::Duration waited;
  int stalls = 0;
  bool doubtful = false;
  for (int tries = 1;; ++tries) {
    Try last = SendWithRenewal(request);
    doubtful = doubtful || last.doubtful;
    if (last.failure == Try::Failure::kNone) {
      down_ = false;
      RETURN_IF_ERROR(last.body.status());
      return S3Reply{*std::move(last.body), doubtful};
    }
    if (last.failure == Try::Failure::kStalled) ++stalls;
    absl::Duration patience = last.failure == Try::Failure::kBusy
                                  ? settings_.busy_patience
                                  : kShortPatience;
    if (down_) patience = absl::ZeroDuration();
    if (request.patient) patience = settings_.long_patience;
    const absl::Duration delay = kBackoff.Delay(tries);
    waited += delay;
    if (waited > patience || stalls == kMaxStalls ||
        !Pause(delay, stop_.get_token())) {
      down_ = true;
      return last.body.status();
    }
  }
}

S3Client::Try S3Client::SendWithRenewal(const S3Request& request) {
  const S3Credentials first = Credentials(/*refused=*/false);
  Try attempt = SendOnce(request, first);
  if (!attempt.refused()) return attempt;
  const S3Credentials renewed = Credentials(/*refused=*/true);
  S3Request again = request;
  // Only an answer with a body says why.
  if (again.method == S3Request::Method::kHead) {
    again.method = S3Request::Method::kGet;
  } else if (renewed.access_key == first.access_key &&
             renewed.secret_key == first.secret_key &&
             renewed.session_token == first.session_token) {
    return attempt;
  }
  return SendOnce(again, renewed);
}

S3Credentials S3Client::Credentials(bool refused) {
  const absl::MutexLock lock(&credentials_mutex_);
  const absl::Time now = absl::Now();
  if ((refused || credentials_.renew_time <= now) &&
      absl::AbsDuration(now - last_renewal_) >= kLeastRenewalGap) {
    absl::StatusOr<S3Credentials> found = S3Credentials::Find();
    last_renewal_ = absl::Now();
    if (found.ok()) {
      credentials_ = *std::move(found);
    } else if (std::exchange(credentials_.renew_time, now + absl::Minutes(1)) <=
               now) {
      // The old ones may serve until whoever renews them has finished.
      LogWarning(found.status().message());
    }
  }
  return credentials_;
}

S3Client::Handle S3Client::TakeHandle() {
  const absl::MutexLock lock(&mutex_);
  if (idle_.empty()) return {curl_easy_init(), curl_easy_cleanup};
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

S3Client::Try S3Client::SendOnce(const S3Request& request,
                                 const S3Credentials& credentials) {
  Handle handle = TakeHandle();
  CURL* curl = handle.get();
  if (curl == nullptr) return {absl::InternalError("cannot start libcurl")};
  const absl::Cleanup keep = [&] {
    curl_easy_reset(curl);  // It keeps its connection.
    const absl::MutexLock lock(&mutex_);
    idle_.push_back(std::move(handle));
  };
  const Headers headers = HeadersOf(credentials, request);
  std::string body;
  std::array<char, CURL_ERROR_SIZE> error{};
  int sends = 0;
  SetConnection(curl, settings_, credentials);
  SetMethod(curl, request);
  curl_easy_setopt(curl, CURLOPT_URL, UrlOf(settings_, request).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error.data());
  curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, CountSend);
  curl_easy_setopt(curl, CURLOPT_PREREQDATA, &sends);
  const CURLcode code = curl_easy_perform(curl);
  if (code != CURLE_OK) {
    return {Down(settings_,
                 error[0] != '\0' ? error.data() : curl_easy_strerror(code)),
            code == CURLE_OPERATION_TIMEDOUT ? Try::Failure::kStalled
                                             : Try::Failure::kAway,
            /*doubtful=*/sends > 0};
  }
  int64_t http_status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &http_status);
  Try attempt = http_status / 100 == 2
                    ? Try{std::move(body)}
                    : Try::OfError(settings_, request, curl, http_status, body);
  // libcurl sends a request again by itself if a kept connection breaks.
  attempt.doubtful = attempt.doubtful || sends > 1;
  return attempt;
}

}  // namespace gfxdepot::store
