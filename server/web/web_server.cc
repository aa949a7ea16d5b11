#include "server/web/web_server.h"

#include <httplib.h>
#include <poll.h>
#include <re2/re2.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "base/worker_pool.h"
#include "server/web/connection.h"
#include "server/web/peer_lines.h"
#include "server/web/routes.h"
#include "server/web/tls.h"

namespace gfxdepot::server {
namespace web {
namespace {

// Downloads can take half of them, so pages always have some.
constexpr int kThreads = 2 * ZipCache::kMaxDownloads;
// A proxy is one address too, so it gets all downloads and some pages.
constexpr int kThreadsOfOnePeer = kThreads * 3 / 4;
constexpr size_t kLongestLineOfOnePeer = 512;
constexpr size_t kSendSize = size_t{256} << 10;

// The pages have no script, and nothing of theirs comes from elsewhere.
httplib::Headers SafetyHeaders() {
  return {{"Content-Security-Policy",
           "default-src 'none'; style-src 'self'; img-src 'self'; "
           "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
          {"X-Content-Type-Options", "nosniff"},
          {"Referrer-Policy", "same-origin"},
          {"Cache-Control", "no-store"}};
}

Request RequestOf(const httplib::Request& http, const std::string& form) {
  const std::string site = http.get_header_value("Sec-Fetch-Site");
  Request request = {.method = http.method == "HEAD" ? "GET" : http.method,
                     .path = http.path,
                     .target = http.target,
                     .fields = {},
                     .authorization = http.get_header_value("Authorization"),
                     .cookie = http.get_header_value("Cookie"),
                     .peer = http.remote_addr,
                     .from_browser = absl::StrContains(
                         http.get_header_value("Accept"), "text/html"),
                     .foreign = site == "cross-site" || site == "same-site"};
  httplib::Params fields = http.params;
  httplib::detail::parse_query_text(form, fields);
  for (const auto& [name, value] : fields) {
    request.fields[name] = ValidUtf8(absl::StripAsciiWhitespace(value));
  }
  return request;
}

// A browser resumes a download with "bytes=FIRST-". Other ranges may be
// ignored, and are.
uint64_t ResumeOffset(const httplib::Request& request,
                      const httplib::Response& response) {
  static const RE2 kRest(R"(bytes=(\d+)-)");
  uint64_t first = 0;
  if (!request.has_header("If-Range") ||
      request.get_header_value("If-Range") ==
          response.get_header_value("ETag")) {
    RE2::FullMatch(request.get_header_value("Range"), kRest, &first);
  }
  return first;
}

void SendFile(const Response& answer, const httplib::Request& request,
              httplib::Response& response) {
  const uint64_t size = answer.file->Size().value_or(0);
  const uint64_t first = ResumeOffset(request, response);
  response.set_header("Accept-Ranges", "bytes");
  if (first >= size) {
    response.status = 416;
    response.set_header("Content-Range", absl::StrCat("bytes */", size));
    return;
  }
  if (first > 0) {
    response.status = 206;
    response.set_header("Content-Range", absl::StrCat("bytes ", first, "-",
                                                      size - 1, "/", size));
  }
  response.set_content_provider(
      size - first, answer.type,
      [file = answer.file, first](size_t offset, size_t left,
                                  httplib::DataSink& sink) {
        std::string part(std::min(left, kSendSize), '\0');
        return file->ReadAt(first + offset, part.data(), part.size()).ok() &&
               sink.write(part.data(), part.size());
      });
}

void Send(const Response& answer, const httplib::Request& request,
          httplib::Response& response) {
  response.status = answer.status;
  for (const auto& [name, value] : answer.headers) {
    response.headers.erase(name);
    response.set_header(name, value);
  }
  if (answer.file == nullptr) {
    response.set_content(answer.body, answer.type);
  } else {
    SendFile(answer, request, response);
  }
}

// The library binds, parses and writes. Its own loop would end for good at one
// failed accept, and would queue connections without a bound.
class Listener final : public WebServer, private httplib::Server {
 public:
  Listener(std::unique_ptr<Site> site, Tls tls)
      : site_(std::move(site)), tls_(std::move(tls)) {
    set_default_headers(SafetyHeaders());
    set_tcp_nodelay(true);
    // The default, SO_REUSEPORT, would let two servers share a port unawares.
    set_socket_options([](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    });
    set_pre_routing_handler([this](const auto& request, auto& response) {
      if (request.method == "POST") return HandlerResponse::Unhandled;
      Send(Dispatch(*site_, RequestOf(request, "")), request, response);
      return HandlerResponse::Handled;
    });
    Post(".*",
         [this](const httplib::Request& request, httplib::Response& response,
                const httplib::ContentReader& read) {
           Send(AnswerForm(request, read), request, response);
         });
  }

  ~Listener() override {
    eventfd_write(stop_, 1);
    if (thread_.joinable()) thread_.join();
    if (svr_sock_ != INVALID_SOCKET) close(svr_sock_);
    close(stop_);
  }

  absl::Status Listen(const Address& address) {
    errno = EADDRNOTAVAIL;
    if (address.port() == 0) {
      port_ = bind_to_any_port(address.host());
    } else if (bind_to_port(address.host(), address.port())) {
      port_ = address.port();
    }
    // The library leaves room for only five waiting connections.
    if (port_ < 0 || ::listen(svr_sock_, SOMAXCONN) != 0) {
      return absl::FailedPreconditionError(
          absl::StrCat(ErrnoError("listen on " + address.text()).message(),
                       "; give another address with --http"));
    }
    thread_ = std::thread([this] { Accept(); });
    return absl::OkStatus();
  }

  int port() const override { return port_; }

 private:
  void Accept() {
    PeerLines lines(kThreadsOfOnePeer, kLongestLineOfOnePeer);
    WorkerPool pool(kThreads, kThreads);
    BIO_socket_nbio(svr_sock_, 1);
    std::array<pollfd, 2> watched = {
        {{stop_, POLLIN, 0}, {svr_sock_, POLLIN, 0}}};
    while (poll(watched.data(), watched.size(), -1) < 0 ||
           watched[0].revents == 0) {
      const int socket = accept4(svr_sock_, nullptr, nullptr, SOCK_CLOEXEC);
      if (socket < 0) {
        // Descriptors may have run out.
        absl::SleepFor(absl::Milliseconds(10));
        continue;
      }
      const std::string peer = PeerOf(socket);
      const PeerLines::Admission admission = lines.Admit(peer, socket);
      if (admission == PeerLines::Admission::kRefused) close(socket);
      if (admission != PeerLines::Admission::kServe) continue;
      const auto serve_line = [this, &lines, peer, socket] {
        for (std::optional<int> next = socket; next; next = lines.End(peer)) {
          Serve(*next);
        }
        return absl::OkStatus();
      };
      pool.Submit(serve_line).IgnoreError();
    }
  }

  // A connection that fails is its peer's concern alone.
  void Serve(int socket) {
    Connection connection(socket, tls_.get(), stop_);
    const auto before_routing = [&](httplib::Request& request) {
      connection.ExpectBody();
      // See SendFile. The library does not check a range against the size.
      request.ranges.clear();
      // It would choose Brotli, at its slowest level.
      const std::string accepted = request.get_header_value("Accept-Encoding");
      request.headers.erase("Accept-Encoding");
      if (absl::StrContains(accepted, "gzip")) {
        request.set_header("Accept-Encoding", "gzip");
      }
    };
    bool closed = false;
    process_request(connection, /*close_connection=*/true, closed,
                    before_routing);
  }

  Response AnswerForm(const httplib::Request& request,
                      const httplib::ContentReader& read) {
    if (request.is_multipart_form_data()) {
      return Response::Text(
          415, "send the form as application/x-www-form-urlencoded\n");
    }
    std::string form;
    const bool has_body = request.has_header("Content-Length") ||
                          request.has_header("Transfer-Encoding");
    if (!has_body || read([&](const char* data, size_t size) {
          return form.append(data, size).size() <= kMaxFormSize;
        })) {
      return Dispatch(*site_, RequestOf(request, form));
    }
    return form.size() > kMaxFormSize
               ? Response::Text(413,
                                "the form is over the limit of 2 MiB; paste "
                                "one machine's report\n")
               : Response::Text(400, "the form did not arrive whole\n");
  }

  const std::unique_ptr<Site> site_;
  const Tls tls_;
  const int stop_ = eventfd(0, EFD_CLOEXEC);
  int port_ = -1;
  std::thread thread_;
};

}  // namespace
}  // namespace web

absl::StatusOr<std::unique_ptr<WebServer>> WebServer::Start(
    Backend& backend, const Options& options) {
  ASSIGN_OR_RETURN(web::Tls tls, web::MakeTls(options.tls));
  RETURN_IF_ERROR(MakeFolders(options.cache_folder, 0700));
  ASSIGN_OR_RETURN(web::Sessions sessions,
                   web::Sessions::Open(options.cache_folder / "session.key",
                                       options.tls.enabled()));
  const Path drafts = options.cache_folder / "zips";
  auto listener = std::make_unique<web::Listener>(
      std::make_unique<web::Site>(backend, std::move(sessions), drafts,
                                  options.zip_cache_bytes),
      std::move(tls));
  RETURN_IF_ERROR(RemoveTree(drafts));
  RETURN_IF_ERROR(listener->Listen(options.address));
  return listener;
}

}  // namespace gfxdepot::server
