#include "cli/server_flags.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "os/machine.h"

namespace gfxdepot::cli {

void NoteRetry(absl::string_view cause) {
  static absl::Mutex mutex(absl::kConstInit);
  static auto& told = *new std::map<std::string, absl::Time>;
  const absl::MutexLock lock(&mutex);
  const absl::Time now = absl::Now();
  std::erase_if(told, [&](const auto& entry) {
    return now - entry.second > absl::Seconds(10);
  });
  if (told.emplace(cause, now).second) {
    Output::Note(absl::StrCat(cause, "; trying again"));
  }
}

Path DefaultDataFolder() { return UserDataFolder() / "gfxdepot/server"; }

void AddNetworkFlags(Flags& flags, client::ServerSettings& settings) {
  flags.Add("--ca-file", &settings.ca_file,
            "Trust only this authority for the server's certificate, and for a "
            "URL's, this one too",
            "PEM", "GFXDEPOT_CA_FILE");
  flags.Add("--stall-timeout", &settings.stall_timeout,
            "Give up a connection that is silent for this long");
  flags.Add("--retry-time", &settings.retry_time,
            "How long an interrupted transfer waits for a server");
}

ServerFlags::ServerFlags(Flags& flags) {
  flags.Add("--server", &settings_.servers,
            "The server; several replicas may be listed, with "
            "commas",
            "HOST:PORT", "GFXDEPOT_SERVER");
  flags.Add("--token-file", &settings_.token_file,
            "The file that holds the token", "FILE", "GFXDEPOT_TOKEN_FILE");
  flags.Add("--client-cert", &settings_.certificate_file,
            "A certificate to show the server", "PEM");
  flags.Add("--client-key", &settings_.key_file,
            "That certificate's private key", "PEM");
  flags.Add("--plaintext", &settings_.plaintext,
            "Use no TLS, even beyond loopback");
  AddNetworkFlags(flags, settings_);
}

absl::StatusOr<client::ConnectionOptions> ServerFlags::Load(
    const client::ServerSettings& settings) {
  ASSIGN_OR_RETURN(auto options, settings.Load(DefaultDataFolder()));
  options.on_retry = NoteRetry;
  return options;
}

}  // namespace gfxdepot::cli
