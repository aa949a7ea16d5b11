#include <algorithm>

#include "base/log.h"
#include "base/pause.h"
#include "base/status.h"
#include "cli/server/installation_flags.h"
#include "os/this_process.h"
#include "server/access/certificate.h"
#include "server/heap.h"
#include "server/server.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<ExitCode> Serve(Flags& flags, Output& output) {
  server::ServerOptions options;
  std::string listen = "127.0.0.1:7420";
  std::string http = "127.0.0.1:7421";
  std::string certificate;
  std::string key;
  std::string client_ca;
  int64_t cache_megabytes = 10'000;
  int64_t zip_cache_megabytes = 4'000;
  db::Limits db_limits;
  InstallationFlags installation(flags);
  server::Settings& settings = options.settings;
  flags.Add("--listen", &listen, "Where to serve gRPC", "HOST:PORT");
  flags.Add("--http", &http, "Where to serve the dashboard", "HOST:PORT");
  flags.Add("--tls-cert", &certificate, "The server's certificate", "FILE");
  flags.Add("--tls-key", &key, "Its private key", "FILE");
  flags.Add("--tls-client-ca", &client_ca,
            "Admit only clients with a certificate from this authority",
            "FILE");
  flags.Add("--plaintext", &options.plaintext,
            "Listen beyond loopback without TLS");
  flags.Add("--cache-mb", &cache_megabytes,
            "Disk for hot pieces of an S3 store; 0 for none", "MB");
  flags.Add("--zip-cache-mb", &zip_cache_megabytes,
            "Disk for the zips that the download page has built", "MB");
  flags.Add("--db-connections", &db_limits.connections,
            "The most connections to the catalog at once", "N");
  flags.Add("--gc-every", &options.collect_every,
            "Collect garbage this often; by default only `gc` does");
  flags.Add("--live-window", &settings.live_window,
            "A host that is silent for longer stops counting");
  flags.Add("--canary-timeout", &settings.turn_timeout,
            "A silent host's turn in a rollout goes to another after this");
  flags.Add("--rate-limit", &settings.rate_limit,
            "Calls a second for each token; 0 for no limit", "N");
  RETURN_IF_ERROR(flags.Parse());
  if (cache_megabytes < 0 || zip_cache_megabytes < 0 ||
      settings.rate_limit < 0) {
    return absl::InvalidArgumentError(
        "--cache-mb, --zip-cache-mb and --rate-limit cannot be negative");
  }
  if (std::min(settings.live_window, settings.turn_timeout) <
      absl::Seconds(1)) {
    return absl::InvalidArgumentError(
        "--live-window and --canary-timeout must be at least 1s");
  }
  if (db_limits.connections < 2) {
    return absl::InvalidArgumentError("--db-connections is at least 2");
  }
  options.installation = installation.Get();
  options.installation.db_limits = db_limits;
  options.installation.cache_bytes = cache_megabytes * uint64_t{1'000'000};
  options.zip_cache_bytes = zip_cache_megabytes * uint64_t{1'000'000};
  ASSIGN_OR_RETURN(options.tls,
                   server::ReadTlsFiles({certificate, key, client_ca}));
  ASSIGN_OR_RETURN(options.grpc, Address::ParseListener(listen));
  ASSIGN_OR_RETURN(options.http, Address::ParseListener(http));

  server::LimitHeaps();
  // Each waiting host holds a connection.
  RaiseOpenFileLimit();
  const std::stop_token stop = ListenForStop();
  ASSIGN_OR_RETURN(const auto running, server::Server::Start(options));
  const v1::Listening& listening = running->listening();
  output.Answer(listening);
  if (!listening.admin_token_file().empty()) {
    LogInfo("the admin's token is in " + listening.admin_token_file());
  }
  LogInfo("listening on " + listening.grpc_address() +
          "; the dashboard is at " + listening.http_url());
  TellServiceReady();
  Pause(absl::InfiniteDuration(), stop);
  LogInfo("stopping");
  return ExitCode::kDone;
}

const Registration kCommands = {{"serve", "Run the server", Serve}};

}  // namespace
}  // namespace gfxdepot::cli
