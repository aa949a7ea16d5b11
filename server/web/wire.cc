#include "server/web/wire.h"

#include <netdb.h>
#include <re2/re2.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace gfxdepot::server::web {
namespace {

constexpr size_t kSendSize = size_t{256} << 10;

// The pages have no script, and nothing of theirs comes from elsewhere.
std::map<std::string, std::string> DefaultHeaders() {
  return {{"Content-Security-Policy",
           "default-src 'none'; style-src 'self'; img-src 'self'; "
           "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
          {"X-Content-Type-Options", "nosniff"},
          {"Referrer-Policy", "same-origin"},
          {"Cache-Control", "no-store"},
          {"Connection", "close"}};
}

// Unlike the library's own reading of a URL, this keeps what follows a "%00".
std::string Unescaped(absl::string_view escaped) {
  std::string text = absl::StrReplaceAll(escaped, {{"+", " "}});
  text.resize(MHD_http_unescape(text.data()));
  return text;
}

std::string PeerOf(MHD_Connection* connection) {
  std::array<char, NI_MAXHOST> text = {};
  getnameinfo(
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
          ->client_addr,
      sizeof(sockaddr_storage), text.data(), text.size(), nullptr, 0,
      NI_NUMERICHOST);
  return text.data();
}

MHD_Response* TextOf(MHD_Connection* connection, Response& response) {
  std::string& body = response.body;
  z_stream stream = {};
  constexpr int kGzipWindow = MAX_WBITS + 16;
  if (!body.empty() &&
      absl::StrContains(HeaderOf(connection, "Accept-Encoding"), "gzip") &&
      deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow,
                   MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK) {
    std::string packed(deflateBound(&stream, body.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(body.data());
    stream.avail_in = body.size();
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    deflate(&stream, Z_FINISH);
    body.assign(packed, 0, stream.total_out);
    deflateEnd(&stream);
    response.headers["Content-Encoding"] = "gzip";
  }
  return MHD_create_response_from_buffer(body.size(), body.data(),
                                         MHD_RESPMEM_MUST_COPY);
}

// A browser resumes a download with "bytes=FIRST-". Other ranges may be
// ignored, and are.
uint64_t ResumeOffset(MHD_Connection* connection, const std::string& etag) {
  static const RE2 kRest(R"(bytes=(\d+)-)");
  const std::string condition = HeaderOf(connection, "If-Range");
  uint64_t first = 0;
  if (condition.empty() || condition == etag) {
    RE2::FullMatch(HeaderOf(connection, "Range"), kRest, &first);
  }
  return first;
}

// A browser states its origin with a form, also where the proxy says nothing.
// To lie in these only costs the sender its own cookie.
bool ProxyEndedTls(MHD_Connection* connection) {
  static const RE2 kForwarded(R"((?i)\bproto="?https)");
  return absl::StartsWithIgnoreCase(HeaderOf(connection, "X-Forwarded-Proto"),
                                    "https") ||
         absl::StartsWithIgnoreCase(HeaderOf(connection, "Origin"), "https:") ||
         RE2::PartialMatch(HeaderOf(connection, "Forwarded"), kForwarded);
}

struct FileRest {
  std::shared_ptr<const File> file;
  uint64_t first;
  uint64_t size;
};

ssize_t ReadRest(void* context, uint64_t offset, char* out, size_t room) {
  const auto& rest = *static_cast<FileRest*>(context);
  const size_t size = std::min<uint64_t>(room, rest.size - offset);
  return rest.file->ReadAt(rest.first + offset, out, size).ok()
             ? static_cast<ssize_t>(size)
             : MHD_CONTENT_READER_END_WITH_ERROR;
}

MHD_Response* FileOf(MHD_Connection* connection, Response& response) {
  const uint64_t size = response.file->Size().value_or(0);
  const uint64_t first = ResumeOffset(connection, response.headers["ETag"]);
  response.headers["Accept-Ranges"] = "bytes";
  if (first >= size) {
    response.status = 416;
    response.headers["Content-Range"] = absl::StrCat("bytes */", size);
    return TextOf(connection, response);
  }
  if (first > 0) {
    response.status = 206;
    response.headers["Content-Range"] =
        absl::StrCat("bytes ", first, "-", size - 1, "/", size);
  }
  return MHD_create_response_from_callback(
      size - first, kSendSize, ReadRest,
      new FileRest{response.file, first, size - first},
      [](void* rest) { delete static_cast<FileRest*>(rest); });
}

}  // namespace

std::string HeaderOf(MHD_Connection* connection, const char* name) {
  return std::string(absl::NullSafeStringView(
      MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name)));
}

Request RequestOf(MHD_Connection* connection, absl::string_view method,
                  const std::string& target, absl::string_view form) {
  using Halves = std::pair<absl::string_view, absl::string_view>;
  const auto [path, query] =
      Halves(absl::StrSplit(target, absl::MaxSplits('?', 1)));
  const std::string site = HeaderOf(connection, "Sec-Fetch-Site");
  Request request = {
      .method = std::string(method == "HEAD" ? "GET" : method),
      .path = Unescaped(path),
      .target = target,
      .fields = {},
      .authorization = HeaderOf(connection, "Authorization"),
      .cookie = HeaderOf(connection, "Cookie"),
      .host = HeaderOf(connection, "Host"),
      .peer = PeerOf(connection),
      .from_browser =
          absl::StrContains(HeaderOf(connection, "Accept"), "text/html"),
      .foreign = site == "cross-site" || site == "same-site",
      .https = ProxyEndedTls(connection),
      .resumes_blindly = ResumeOffset(connection, /*etag=*/"") > 0};
  for (const absl::string_view fields : {query, form}) {
    for (const auto field : absl::StrSplit(fields, '&', absl::SkipEmpty())) {
      const auto [name, value] =
          Halves(absl::StrSplit(field, absl::MaxSplits('=', 1)));
      request.fields[Unescaped(name)] =
          ValidUtf8(absl::StripAsciiWhitespace(Unescaped(value)));
    }
  }
  return request;
}

MHD_Result Send(MHD_Connection* connection, Response response) {
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> http(
      response.file == nullptr ? TextOf(connection, response)
                               : FileOf(connection, response),
      MHD_destroy_response);
  if (http == nullptr) return MHD_NO;
  response.headers.merge(DefaultHeaders());
  response.headers["Content-Type"] = response.type;
  for (const auto& [name, value] : response.headers) {
    // It leaves out a value that is empty or holds a line break.
    MHD_add_response_header(http.get(), name.c_str(), value.c_str());
  }
  return MHD_queue_response(connection, response.status, http.get());
}

}  // namespace gfxdepot::server::web
