#include "client/https/https_client.h"

#include <curl/curl.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "os/authorities.h"
#include "os/file.h"
#include "os/proxy.h"
#include "os/this_process.h"

namespace gfxdepot::client {
namespace {

using Outcome = HttpsClient::Outcome;
// The type of libcurl's numbers, which differs between systems.
using CurlNumber = decltype(0L);

constexpr CurlNumber kMostRedirects = 20;
constexpr CurlNumber kBufferSize = 256 << 10;
constexpr size_t kLongestPem = size_t{16} << 20;

// Of the last answer. Empty if it has none.
std::string HeaderOf(CURL* curl, const char* name) {
  curl_header* header = nullptr;
  return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
             ? header->value
             : "";
}

CurlNumber NumberOf(CURL* curl, CURLINFO what) {
  CurlNumber number = 0;
  curl_easy_getinfo(curl, what, &number);
  return number;
}

// A file may change again within the second of its Last-Modified.
std::string ValidatorOf(CURL* curl) {
  std::string tag = HeaderOf(curl, "ETag");
  if (!tag.empty() && !tag.starts_with("W/")) return tag;
  const std::string modified = HeaderOf(curl, "Last-Modified");
  const time_t then = curl_getdate(modified.c_str(), nullptr);
  const time_t date = curl_getdate(HeaderOf(curl, "Date").c_str(), nullptr);
  const time_t now = date < 0 ? absl::ToTimeT(absl::Now()) : date;
  return then >= 0 && then < now ? modified : "";
}

absl::Status Unreachable(absl::string_view why) {
  return WithReason(absl::UnavailableError(why), "UNREACHABLE");
}

Outcome OfRefusal(CurlNumber code) {
  const std::string answer = absl::StrCat("the server answers HTTP ", code);
  if (code == 401 || code == 403) {
    return {absl::PermissionDeniedError(
                answer + "; the link may have expired, or need a sign-in"),
            true};
  }
  if (code == 404 || code == 410) {
    return {absl::NotFoundError(answer + ": no such file; check the link"),
            true};
  }
  if (code == 416) return {absl::OutOfRangeError(answer), true};
  if (code == 408 || code == 429 || code >= 500) {
    return {Unreachable(answer), true, /*interrupted=*/true};
  }
  return {absl::FailedPreconditionError(answer + ", and sends no file"), true};
}

// Only the variable is named, as its value may hold a password.
std::string ProxyNote() {
  for (const char* name :
       {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}) {
    if (!GetVariable(name).value_or("").empty()) {
      return absl::StrCat(" (", name, " names a proxy; see no_proxy)");
    }
  }
  return "";
}

// `detail` is libcurl's, which for other codes may quote a URL.
Outcome OfFailure(CURLcode code, bool answered, absl::string_view detail) {
  switch (code) {
    case CURLE_UNSUPPORTED_PROTOCOL:
      return {absl::FailedPreconditionError(
          "the server redirects to a URL that is not HTTPS, which is refused; "
          "ask for an HTTPS link")};
    case CURLE_TOO_MANY_REDIRECTS:
      return {absl::FailedPreconditionError(
          absl::StrCat("the server redirects more than ", kMostRedirects,
                       " times; the link may need a sign-in"))};
    case CURLE_PEER_FAILED_VERIFICATION:
      return {
          Unreachable(absl::StrCat("its certificate is not trusted (", detail,
                                   "); give a private authority as --ca-file "
                                   "or SSL_CERT_FILE, and check "
                                   "this machine's clock"))};
    case CURLE_SSL_CACERT_BADFILE:
      return {absl::FailedPreconditionError(
          "no authority's certificate can be read; install ca-certificates, "
          "or check --ca-file and SSL_CERT_FILE")};
    case CURLE_OPERATION_TIMEDOUT:
      return {Unreachable(answered ? "the connection stalled"
                                   : "it does not answer" + ProxyNote()),
              answered, /*interrupted=*/true};
    default:
      return {Unreachable(absl::StrCat(
                  answered ? "the connection broke: " : "cannot reach it: ",
                  curl_easy_strerror(code), answered ? "" : ProxyNote())),
              answered, /*interrupted=*/true};
  }
}

// Passes the last answer of a try on to the request's functions.
class Receiver {
 public:
  Receiver(CURL* curl, const Url& url, const GetRequest& request)
      : curl_(curl), url_(url), request_(request) {}

  static size_t Write(char* bytes, size_t, size_t size, void* receiver) {
    return static_cast<Receiver*>(receiver)->Take({bytes, size}) ? size : 0;
  }

  // False once the try has failed.
  bool Take(absl::string_view bytes) {
    if (!std::exchange(started_, true)) outcome_ = Start();
    if (outcome_.status.ok()) outcome_.status = request_.on_bytes(bytes);
    return outcome_.status.ok();
  }

  const Outcome& outcome() const { return outcome_; }

 private:
  Outcome Start() {
    const CurlNumber code = NumberOf(curl_, CURLINFO_RESPONSE_CODE);
    if (code != 200 && code != 206) return OfRefusal(code);
    const char* last = nullptr;
    curl_easy_getinfo(curl_, CURLINFO_EFFECTIVE_URL, &last);
    RemoteFile file = {
        .name = FileNameOf(HeaderOf(curl_, "Content-Disposition"), url_,
                           Url::Parse(last).value_or(url_)),
        .validator = ValidatorOf(curl_),
        .size = std::nullopt};
    curl_off_t length = -1;
    curl_easy_getinfo(curl_, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    if (length >= 0) file.size = length;
    uint64_t start = 0;
    if (code == 206) {
      static const RE2& range = *new RE2(R"((?i)bytes[ =]*(\d+)-\d+/(\d+))");
      if (!RE2::FullMatch(HeaderOf(curl_, "Content-Range"), range, &start,
                          &file.size.emplace())) {
        return {absl::OutOfRangeError(
                    "the server sends a part, and does not say which"),
                true};
      }
    }
    return {request_.on_start(file, start), true};
  }

  CURL* const curl_;
  const Url& url_;
  const GetRequest& request_;
  bool started_ = false;
  Outcome outcome_;
};

void SetLimits(CURL* curl, absl::Duration stall_timeout) {
  const CurlNumber seconds = absl::ToInt64Seconds(stall_timeout);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "https");
  curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "https");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, kMostRedirects);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, seconds);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, kBufferSize);
}

}  // namespace

absl::StatusOr<HttpsClient> HttpsClient::Create(const HttpsOptions& options) {
  if (options.stall_timeout < absl::Seconds(1)) {
    return absl::InvalidArgumentError("--stall-timeout is at least 1s");
  }
  const Authorities system = SystemAuthorities();
  HttpsClient client;
  client.stall_timeout_ = std::min(options.stall_timeout, absl::Hours(24));
  client.authorities_folder_ = system.folder;
  client.uses_store_ = system.in_store;
  for (const Path& file : {system.file, options.ca_file}) {
    if (file.empty()) continue;
    const absl::StatusOr<std::string> pem = ReadSavedText(file, kLongestPem);
    RETURN_IF_ERROR(Annotate(pem.status(), "the authorities to trust"));
    if (file == options.ca_file && !absl::StrContains(*pem, "CERTIFICATE---")) {
      return absl::InvalidArgumentError(file.string() +
                                        " holds no certificate in PEM form");
    }
    absl::StrAppend(&client.authorities_pem_, *pem, "\n");
  }
  return client;
}

Outcome HttpsClient::Get(const Url& url, const GetRequest& request) const {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(
      curl_easy_init(), curl_easy_cleanup);
  CURL* const curl = handle.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.whole().c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "gfxdepot");
  // Some hosts set a cookie on the way to the file. It stays in memory.
  curl_easy_setopt(curl, CURLOPT_COOKIEFILE, "");
  SetLimits(curl, stall_timeout_);

  curl_blob pem = {const_cast<char*>(authorities_pem_.data()),
                   authorities_pem_.size(), CURL_BLOB_NOCOPY};
  if (!authorities_pem_.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &pem);
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO_BLOB, &pem);
  }
  if (!authorities_folder_.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAPATH, authorities_folder_.c_str());
  }

  if (uses_store_) {
    curl_easy_setopt(curl, CURLOPT_SSL_OPTIONS,
                     CurlNumber{CURLSSLOPT_NATIVE_CA});
  }
  const std::string proxy = SystemProxyFor(url.host());
  if (!proxy.empty() && ProxyNote().empty()) {
    curl_easy_setopt(curl, CURLOPT_PROXY, proxy.c_str());
  }

  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> condition(
      curl_slist_append(nullptr, ("If-Range: " + request.validator).c_str()),
      curl_slist_free_all);
  if (request.offset > 0) {
    curl_easy_setopt(curl, CURLOPT_RANGE,
                     absl::StrCat(request.offset, "-").c_str());
    if (!request.validator.empty()) {
      curl_easy_setopt(curl, CURLOPT_HTTPHEADER, condition.get());
    }
  }

  Receiver receiver(curl, url, request);
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Receiver::Write);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &receiver);
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  // An answer with no body has not been looked at yet.
  if (code == CURLE_OK) receiver.Take("");
  if (code == CURLE_OK || !receiver.outcome().status.ok()) {
    return receiver.outcome();
  }
  return OfFailure(code, NumberOf(curl, CURLINFO_RESPONSE_CODE) != 0,
                   detail.data());
}

}  // namespace gfxdepot::client
