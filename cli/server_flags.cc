#include "cli/server_flags.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "os/machine.h"

namespace gfxdepot::cli {
namespace {

// Several streams fail at once and again and again; each cause is told once in
// a while.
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

}  // namespace

Path DefaultDataFolder() { return UserDataFolder() / "gfxdepot/server"; }

void ServerFlags::Declare(Flags& flags) {
  flags.push_back({.name = "--server",
                   .target = &settings_.servers,
                   .help = "The server; several replicas may be listed, with "
                           "commas",
                   .value_name = "HOST:PORT",
                   .variable = "GFXDEPOT_SERVER"});
  flags.push_back({.name = "--token-file",
                   .target = &settings_.token_file,
                   .help = "The file that holds the token",
                   .value_name = "FILE",
                   .variable = "GFXDEPOT_TOKEN_FILE"});
  flags.push_back({.name = "--ca-file",
                   .target = &settings_.ca_file,
                   .help = "Trust only this authority for the server's "
                           "certificate",
                   .value_name = "PEM",
                   .variable = "GFXDEPOT_CA_FILE"});
  flags.push_back({"--client-cert", &settings_.certificate_file,
                   "A certificate to show the server", "PEM"});
  flags.push_back({"--client-key", &settings_.key_file,
                   "That certificate's private key", "PEM"});
  flags.push_back({"--plaintext", &settings_.plaintext,
                   "Use no TLS, even beyond loopback"});
  flags.push_back({"--stall-timeout", &settings_.stall_timeout,
                   "Give up a connection that is silent for this long"});
  flags.push_back({"--retry-time", &settings_.retry_time,
                   "How long an interrupted transfer waits for a server"});
}

absl::StatusOr<client::ConnectionOptions> ServerFlags::Options(
    const Path& data_folder) const {
  ASSIGN_OR_RETURN(auto options, settings_.Load(data_folder));
  options.on_retry = NoteRetry;
  return options;
}

}  // namespace gfxdepot::cli
