#include "client/curl/transfer.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "os/authorities.h"
#include "os/proxy.h"
#include "os/this_process.h"

namespace gfxdepot::client {
namespace {

// The type of libcurl's numbers, which differs between systems.
using CurlNumber = decltype(0L);

std::string ProxyFor(const Address& address) {
  if (address.loopback()) return "";
  const std::string name = ProxyVariable();
  return name.empty() ? SystemProxyFor(address.host()) : *GetVariable(name);
}

void SetPem(CURL* easy, CURLoption option, const std::string& pem) {
  curl_blob blob = {const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
  if (!pem.empty()) curl_easy_setopt(easy, option, &blob);
}

CurlNumber NumberOf(CURL* easy, CURLINFO what) {
  CurlNumber number = 0;
  curl_easy_getinfo(easy, what, &number);
  return number;
}

}  // namespace

Route::Route(const Address& address, const LinkOptions& options)
    : address(address),
      options(options),
      tls(UsesTls(address, options)),
      proxy(ProxyFor(address)) {}

Transfer::Transfer(CURLM* multi, const Route& route, const std::string& path,
                   const std::string& token, const Exchange& exchange)
    : multi_(multi),
      easy_(curl_easy_init(), curl_easy_cleanup),
      headers_(nullptr, curl_slist_free_all),
      body_(Framed(exchange)),
      answer_(exchange) {
  // One with no value takes away libcurl's own.
  for (const std::string& header : std::vector<std::string>{
           "content-type: application/grpc", "te: trailers",
           "accept:", "expect:", "user-agent: gfxdepot",
           "authorization:" + (token.empty() ? "" : " Bearer " + token)}) {
    headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
  }
  CURL* const easy = easy_.get();
  const std::string url = absl::StrCat(route.tls ? "https://" : "http://",
                                       route.address.text(), path);
  curl_easy_setopt(easy, CURLOPT_URL, url.c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers_.get());
  curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE,
                   static_cast<curl_off_t>(body_.size()));
  curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body_.data());
  SetRoute(route);
  SetCallbacks();
  curl_multi_add_handle(multi_, easy);
}

Transfer::~Transfer() { curl_multi_remove_handle(multi_, easy_.get()); }

void Transfer::SetRoute(const Route& route) {
  CURL* const easy = easy_.get();
  const LinkOptions& options = route.options;
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
                   CurlNumber{CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE});
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS,
                   static_cast<CurlNumber>(absl::ToInt64Milliseconds(
                       std::min(2 * kConnectTimeout, options.stall_timeout))));
  curl_easy_setopt(easy, CURLOPT_PROXY, route.proxy.c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (const auto exceptions = GetVariable("no_grpc_proxy")) {
    curl_easy_setopt(easy, CURLOPT_NOPROXY, exceptions->c_str());
  }
  SetPem(easy, CURLOPT_CAINFO_BLOB, options.ca_pem);
  SetPem(easy, CURLOPT_SSLCERT_BLOB, options.certificate_pem);
  SetPem(easy, CURLOPT_SSLKEY_BLOB, options.key_pem);
  if (!options.ca_pem.empty()) return;
  const Authorities system = SystemAuthorities();
  if (!system.file.empty()) {
    curl_easy_setopt(easy, CURLOPT_CAINFO, system.file.c_str());
  }
  if (system.in_store) {
    curl_easy_setopt(easy, CURLOPT_SSL_OPTIONS,
                     CurlNumber{CURLSSLOPT_NATIVE_CA});
  }
}

void Transfer::SetCallbacks() {
  const curl_write_callback on_body = [](char* bytes, size_t, size_t size,
                                         void* self) -> size_t {
    Transfer& transfer = *static_cast<Transfer*>(self);
    transfer.heard_ += size;
    return transfer.answer_.AddBody({bytes, size}) ? size : 0;
  };
  const curl_write_callback on_header = [](char* bytes, size_t, size_t size,
                                           void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    transfer.heard_ += size;
    transfer.answer_.AddHeader({bytes, size});
    return size;
  };
  // libcurl would send it again if a connection dies before any answer, though
  // the server may have acted on it.
  const curl_prereq_callback before_sending = [](void* self, char*, char*, int,
                                                 int) {
    return std::exchange(static_cast<Transfer*>(self)->sent_, true)
               ? CURL_PREREQFUNC_ABORT
               : CURL_PREREQFUNC_OK;
  };
  CURL* const easy = easy_.get();
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_sending);
  for (const CURLoption data : {CURLOPT_WRITEDATA, CURLOPT_HEADERDATA,
                                CURLOPT_PREREQDATA, CURLOPT_PRIVATE}) {
    curl_easy_setopt(easy, data, this);
  }
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, detail_.data());
}

void Transfer::Collect(CURLM* multi) {
  int left = 0;
  while (const CURLMsg* news = curl_multi_info_read(multi, &left)) {
    void* self = nullptr;
    curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &self);
    static_cast<Transfer*>(self)->result_ = news->data.result;
  }
}

bool Transfer::answered() const {
  return NumberOf(easy_.get(), CURLINFO_RESPONSE_CODE) != 0 &&
         NumberOf(easy_.get(), CURLINFO_HTTP_VERSION) == CURL_HTTP_VERSION_2_0;
}

uint64_t Transfer::progress() const {
  curl_off_t uploaded = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_SIZE_UPLOAD_T, &uploaded);
  return heard_ + uploaded;
}

Ending Transfer::ending() const {
  if (const std::optional<absl::Status> status = answer_.status()) {
    return {*status, answer_.reason(), sent_};
  }
  const CurlNumber code = NumberOf(easy_.get(), CURLINFO_RESPONSE_CODE);
  std::string words = absl::StrCat("it answers HTTP ", code);
  if (code == 0 || code == 200) {
    words = result_ == CURLE_OK || result_ == CURLE_ABORTED_BY_CALLBACK
                ? "it was closed before the answer's end"
                : curl_easy_strerror(*result_);
  }
  return {
      absl::Status(code == 404 && answered() ? absl::StatusCode::kUnimplemented
                                             : absl::StatusCode::kUnavailable,
                   words),
      "", sent_, Fault()};
}

LinkFault Transfer::Fault() const {
  const auto says = [&](absl::string_view words) {
    return absl::StrContains(detail_.data(), words);
  };
  if (NumberOf(easy_.get(), CURLINFO_RESPONSE_CODE) == 413 ||
      result_ == CURLE_HTTP2_STREAM) {
    return LinkFault::kRejected;
  }
  if (says("expected SETTINGS")) return LinkFault::kOldHttp;
  if (says("wrong version number")) return LinkFault::kNoTls;
  switch (*result_) {
    case CURLE_COULDNT_CONNECT:
      return LinkFault::kRefused;
    case CURLE_COULDNT_RESOLVE_HOST:
      return LinkFault::kUnknownName;
    case CURLE_OPERATION_TIMEDOUT:
      return LinkFault::kSilent;
    case CURLE_PEER_FAILED_VERIFICATION:
      return says("subject name") ? LinkFault::kMisnamed
                                  : LinkFault::kUntrusted;
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
      return LinkFault::kBadFiles;
    default:
      return LinkFault::kOther;
  }
}

}  // namespace gfxdepot::client
