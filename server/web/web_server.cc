// libmicrohttpd's few threads move the bytes of all connections, so a slow
// client holds no thread. A request that has arrived whole is suspended while
// a worker answers it, since handlers block.

#include "server/web/web_server.h"

#include <netdb.h>

#include <cerrno>
#include <cstring>
#include <optional>
#include <semaphore>
#include <string>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "base/worker_pool.h"
#include "server/web/routes.h"
#include "server/web/wire.h"

namespace gfxdepot::server {
namespace web {
namespace {

constexpr unsigned kNetworkThreads = 4;
// Zips that are being built can take half of them, so pages always have some.
constexpr int kWorkers = 2 * ZipCache::kMaxDownloads;
constexpr unsigned kMaxConnections = 2048;
constexpr unsigned kMaxConnectionsOfOneAddress = 560;
constexpr size_t kMaxHeaderSize = size_t{64} << 10;
// Of a form, as the browser encodes it. Whole rocminfo output for 64 GPUs takes
// a quarter of that.
constexpr size_t kMaxFormSize = size_t{2} << 20;
// Only so many larger forms are in memory at once. Signing in needs far less.
constexpr size_t kSmallFormSize = size_t{32} << 10;
constexpr int kMaxLargeForms = 64;
constexpr unsigned kStallSeconds = 60;

// One request, from its first line until its answer has been sent.
struct Transaction {
  std::string target;
  bool has_headers = false;
  std::string form = {};
  bool holds_large_form = false;
  std::optional<Response> response = {};
};

std::optional<Response> RefusalOfHeaders(MHD_Connection* connection) {
  if (MHD_get_connection_info(connection,
                              MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
          ->header_size > kMaxHeaderSize) {
    return Response::Text(400, "the headers are over the limit of 64 KiB\n");
  }
  if (absl::StartsWithIgnoreCase(HeaderOf(connection, "Content-Type"),
                                 "multipart/form-data")) {
    return Response::Text(
        415, "send the form as application/x-www-form-urlencoded\n");
  }
  return std::nullopt;
}

int SocketOf(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
      ->connect_fd;
}

class Listener final : public WebServer {
 public:
  Listener(Backend& backend, Sessions sessions, const Path& zip_folder,
           const Options& options)
      : site_{backend,
              std::move(sessions),
              {zip_folder, options.zip_cache_bytes},
              options.grpc,
              options.tls.enabled()},
        tls_(options.tls),
        arrival_time_(options.arrival_time) {}

  ~Listener() override {
    {
      const absl::MutexLock lock(&mutex_);
      stopping_ = true;
    }
    // The library must not be stopped while a request is suspended.
    workers_.Wait().IgnoreError();
    if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
  }

  absl::Status Listen(const Address& address) {
    addrinfo wanted = {};
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    int error = EADDRNOTAVAIL;
    if (getaddrinfo(address.host().c_str(),
                    absl::StrCat(address.port()).c_str(), &wanted,
                    &found) == 0) {
      for (const addrinfo* one = found; one && !daemon_; one = one->ai_next) {
        Start(*one);
        error = errno;
      }
      freeaddrinfo(found);
    }
    if (daemon_ != nullptr) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot listen on ", address.text(), ": ", std::strerror(error),
        "; give another address with --http"));
  }

  int port() const override {
    return MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port;
  }

 private:
  void Start(const addrinfo& address) {
    unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME;
    if (address.ai_family == AF_INET6) flags |= MHD_USE_DUAL_STACK;
    if (tls_.enabled()) flags |= MHD_USE_TLS;
    const auto tls = TlsOptions(tls_);
    // clang-format off
    daemon_ = MHD_start_daemon(
        flags, /*port=*/0, nullptr, nullptr, OnProgress, this,
        MHD_OPTION_SOCK_ADDR, address.ai_addr,
        MHD_OPTION_THREAD_POOL_SIZE, kNetworkThreads,
        MHD_OPTION_CONNECTION_LIMIT, kMaxConnections,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, kMaxConnectionsOfOneAddress,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, 2 * kMaxHeaderSize,
        MHD_OPTION_CONNECTION_TIMEOUT, kStallSeconds,
        MHD_OPTION_NOTIFY_CONNECTION, OnConnection, this,
        MHD_OPTION_URI_LOG_CALLBACK, OnTarget, nullptr,
        MHD_OPTION_NOTIFY_COMPLETED, OnEnd, this,
        MHD_OPTION_ARRAY, tls.data(),
        MHD_OPTION_END);
    // clang-format on
  }

  // The library's callbacks, in their order.
  static void OnConnection(void* self, MHD_Connection* connection, void**,
                           MHD_ConnectionNotificationCode event) {
    auto& listener = *static_cast<Listener*>(self);
    const absl::MutexLock lock(&listener.mutex_);
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
      listener.arriving_.erase(SocketOf(connection));
      return;
    }
    listener.arriving_[SocketOf(connection)] =
        absl::Now() + listener.arrival_time_;
    if (!listener.tls_.client_authorities.empty()) {
      RequireCertificate(connection);
    }
  }

  static void* OnTarget(void*, const char* target, MHD_Connection*) {
    return new Transaction{target};
  }

  // Called for the headers, for each part of the body, for the body's end, and
  // once more when a worker has the answer. A refusal waits for the end too,
  // since the peer would lose it if input were left unread.
  static MHD_Result OnProgress(void* self, MHD_Connection* connection,
                               const char*, const char* method, const char*,
                               const char* body, size_t* size, void** context) {
    auto& listener = *static_cast<Listener*>(self);
    auto& transaction = *static_cast<Transaction*>(*context);
    if (!std::exchange(transaction.has_headers, true)) {
      transaction.response = RefusalOfHeaders(connection);
    } else if (*size > 0) {
      const absl::string_view part(body, std::exchange(*size, 0));
      if (absl::string_view(method) == "POST" && !transaction.response) {
        listener.AddToForm(transaction, part);
      }
    } else if (transaction.response) {
      return Send(connection, *std::move(transaction.response));
    } else {
      return listener.Answer(connection, method, transaction);
    }
    return MHD_YES;
  }

  static void OnEnd(void* self, MHD_Connection*, void** context,
                    MHD_RequestTerminationCode) {
    const std::unique_ptr<Transaction> ended(
        static_cast<Transaction*>(*context));
    if (ended != nullptr && ended->holds_large_form) {
      static_cast<Listener*>(self)->large_forms_.release();
    }
  }

  void AddToForm(Transaction& transaction, absl::string_view part) {
    const size_t size = transaction.form.size() + part.size();
    if (size > kSmallFormSize && !transaction.holds_large_form) {
      transaction.holds_large_form = large_forms_.try_acquire();
    }
    if (size > kMaxFormSize) {
      transaction.response = Response::Text(
          413,
          "the form is over the limit of 2 MiB; paste one machine's report\n");
    } else if (size > kSmallFormSize && !transaction.holds_large_form) {
      transaction.response = Response::Text(
          503,
          "too many large forms are arriving; send it again in a minute\n");
    } else {
      absl::StrAppend(&transaction.form, part);
    }
  }

  MHD_Result Answer(MHD_Connection* connection, const char* method,
                    Transaction& transaction) {
    Request request =
        RequestOf(connection, method, transaction.target, transaction.form);
    request.https |= tls_.enabled();
    const absl::MutexLock lock(&mutex_);
    if (stopping_) return MHD_NO;
    arriving_.erase(SocketOf(connection));
    MHD_suspend_connection(connection);
    workers_
        .Submit([this, connection, &transaction, request = std::move(request)] {
          transaction.response = Dispatch(site_, request);
          MHD_resume_connection(connection);
          return absl::OkStatus();
        })
        .IgnoreError();
    return MHD_YES;
  }

  // The library's own time-out starts anew with each byte.
  void DropLateArrivals() {
    const absl::MutexLock lock(&mutex_);
    while (!mutex_.AwaitWithTimeout(absl::Condition(&stopping_),
                                    absl::Seconds(1))) {
      const absl::Time now = absl::Now();
      for (const auto& [socket, deadline] : arriving_) {
        if (deadline <= now) shutdown(socket, SHUT_RDWR);
      }
    }
  }

  Website site_;
  const TlsPems tls_;
  const absl::Duration arrival_time_;
  MHD_Daemon* daemon_ = nullptr;
  std::counting_semaphore<> large_forms_{kMaxLargeForms};
  absl::Mutex mutex_;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  // The deadlines of the sockets whose request has not arrived whole.
  absl::flat_hash_map<int, absl::Time> arriving_ ABSL_GUARDED_BY(mutex_);
  WorkerPool workers_{kWorkers, kMaxConnections};
  std::jthread watch_{[this] { DropLateArrivals(); }};
};

}  // namespace
}  // namespace web

absl::StatusOr<std::unique_ptr<WebServer>> WebServer::Start(
    Backend& backend, const Options& options) {
  RETURN_IF_ERROR(web::CheckTls(options.tls));
  RETURN_IF_ERROR(MakeFolders(options.cache_folder, FileAccess::kPrivate));
  ASSIGN_OR_RETURN(web::Sessions sessions,
                   web::Sessions::Open(options.cache_folder / "session.key"));
  const Path drafts = options.cache_folder / "zips";
  auto listener = std::make_unique<web::Listener>(backend, std::move(sessions),
                                                  drafts, options);
  RETURN_IF_ERROR(RemoveTree(drafts));
  RETURN_IF_ERROR(listener->Listen(options.address));
  return listener;
}

}  // namespace gfxdepot::server
