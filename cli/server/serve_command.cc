#include <algorithm>

#include "base/log.h"
#include "base/pause.h"
#include "base/status.h"
#include "cli/server/installation_flags.h"
#include "os/this_process.h"
#include "server/access/certificate.h"
#include "server/server.h"

namespace gfxdepot::cli {
namespace {

class Serve : public Command {
 public:
  void Declare(Flags& flags) override {
    installation_.Declare(flags);
    server::Settings& settings = options_.settings;
    flags.insert(
        flags.end(),
        {{"--listen", &listen_, "Where to serve gRPC", "HOST:PORT"},
         {"--http", &http_, "Where to serve the dashboard", "HOST:PORT"},
         {"--tls-cert", &certificate_, "The server's certificate", "FILE"},
         {"--tls-key", &key_, "Its private key", "FILE"},
         {"--tls-client-ca", &client_ca_,
          "Admit only clients with a certificate from this authority", "FILE"},
         {"--plaintext", &options_.plaintext,
          "Listen beyond loopback without TLS"},
         {"--cache-mb", &cache_megabytes_,
          "Disk for hot pieces of an S3 store; 0 for none", "MB"},
         {"--zip-cache-mb", &zip_cache_megabytes_,
          "Disk for the zips that the download page has built", "MB"},
         {"--gc-every", &options_.collect_every,
          "Collect garbage this often; by default only `gc` does"},
         {"--live-window", &settings.live_window,
          "A host that is silent for longer stops counting"},
         {"--canary-timeout", &settings.turn_timeout,
          "A silent host's turn in a rollout goes to another after this"},
         {"--rate-limit", &settings.rate_limit,
          "Calls a second for each token; 0 for no limit", "N"}});
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    RETURN_IF_ERROR(CompleteOptions());
    // Each waiting host holds a connection.
    RaiseOpenFileLimit();
    const std::stop_token stop = ListenForStop();
    ASSIGN_OR_RETURN(const auto server, server::Server::Start(options_));
    const v1::Listening& listening = server->listening();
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

 private:
  absl::Status CompleteOptions() {
    const server::Settings& settings = options_.settings;
    if (cache_megabytes_ < 0 || zip_cache_megabytes_ < 0 ||
        settings.rate_limit < 0) {
      return absl::InvalidArgumentError(
          "--cache-mb, --zip-cache-mb and --rate-limit cannot be negative");
    }
    if (std::min(settings.live_window, settings.turn_timeout) <
        absl::Seconds(1)) {
      return absl::InvalidArgumentError(
          "--live-window and --canary-timeout must be at least 1s");
    }
    options_.installation = installation_.Get();
    options_.installation.cache_bytes = cache_megabytes_ * uint64_t{1'000'000};
    options_.zip_cache_bytes = zip_cache_megabytes_ * uint64_t{1'000'000};
    ASSIGN_OR_RETURN(options_.tls,
                     server::ReadTlsFiles({certificate_, key_, client_ca_}));
    ASSIGN_OR_RETURN(options_.grpc, Address::ParseListener(listen_));
    ASSIGN_OR_RETURN(options_.http, Address::ParseListener(http_));
    return absl::OkStatus();
  }

  InstallationFlags installation_;
  server::ServerOptions options_;
  std::string listen_ = "127.0.0.1:7420";
  std::string http_ = "127.0.0.1:7421";
  std::string certificate_;
  std::string key_;
  std::string client_ca_;
  int64_t cache_megabytes_ = 10'000;
  int64_t zip_cache_megabytes_ = 4'000;
};

const Registration<Serve> kRegistration("serve", "Run the server");

}  // namespace
}  // namespace gfxdepot::cli
