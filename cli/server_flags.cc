#include "cli/server_flags.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "client/token_file.h"
#include "os/saved_text.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<std::vector<Address>> ParseAddresses(absl::string_view list) {
  std::vector<Address> addresses;
  for (const absl::string_view text :
       absl::StrSplit(list, absl::ByAnyChar(", \t\r\n"), absl::SkipEmpty())) {
    ASSIGN_OR_RETURN(auto address, Address::Parse(text));
    if (std::ranges::count(addresses, address) == 0) {
      addresses.push_back(std::move(address));
    }
  }
  return addresses;
}

// Empty if no file is named.
absl::StatusOr<std::string> ReadPem(const Path& file, absl::string_view kind) {
  if (file.empty()) return "";
  ASSIGN_OR_RETURN(std::string text, ReadSavedText(file, 16 << 20));
  if (!absl::StrContains(text, absl::StrCat(kind, "-----"))) {
    return absl::InvalidArgumentError(absl::StrCat(file.string(), " holds no ",
                                                   absl::AsciiStrToLower(kind),
                                                   " in PEM form"));
  }
  return text;
}

// Several streams fail at once and again and again; each cause is told once in
// a while.
void NoteRetry(absl::string_view cause) {
  static std::mutex mutex;
  static auto& told = *new std::map<std::string, absl::Time>;
  const std::lock_guard lock(mutex);
  const absl::Time now = absl::Now();
  std::erase_if(told, [&](const auto& entry) {
    return now - entry.second > absl::Seconds(10);
  });
  if (told.emplace(cause, now).second) {
    Output::Note(absl::StrCat(cause, "; trying again"));
  }
}

}  // namespace

Path DefaultDataFolder() {
  const char* xdg = std::getenv("XDG_DATA_HOME");
  const char* home = std::getenv("HOME");
  Path base = "/var/lib";
  if (geteuid() != 0 && xdg != nullptr && *xdg == '/') {
    base = xdg;
  } else if (geteuid() != 0 && home != nullptr && *home == '/') {
    base = Path(home) / ".local/share";
  }
  return base / "gfxdepot/server";
}

void ServerFlags::Declare(Flags& flags) {
  flags.push_back({.name = "--server",
                   .target = &servers_,
                   .help = "The server; several replicas may be listed, with "
                           "commas",
                   .value_name = "HOST:PORT",
                   .variable = "GFXDEPOT_SERVER"});
  flags.push_back({.name = "--token-file",
                   .target = &token_file_,
                   .help = "The file that holds the token",
                   .value_name = "FILE",
                   .variable = "GFXDEPOT_TOKEN_FILE"});
  flags.push_back({.name = "--ca-file",
                   .target = &ca_file_,
                   .help = "Trust only this authority for the server's "
                           "certificate",
                   .value_name = "PEM",
                   .variable = "GFXDEPOT_CA_FILE"});
  flags.push_back({"--client-cert", &certificate_file_,
                   "A certificate to show the server", "PEM"});
  flags.push_back(
      {"--client-key", &key_file_, "That certificate's private key", "PEM"});
  flags.push_back(
      {"--plaintext", &plaintext_, "Use no TLS, even beyond loopback"});
  flags.push_back({"--stall-timeout", &stall_timeout_,
                   "Give up a connection that is silent for this long"});
  flags.push_back({"--retry-time", &retry_time_,
                   "How long an interrupted transfer waits for a server"});
}

bool ServerFlags::Configured(const Path& data_folder) const {
  return !servers_.empty() || Exists(data_folder / kServerAddressFile);
}

absl::StatusOr<client::ConnectionOptions> ServerFlags::Options(
    const Path& data_folder) const {
  const std::vector<Address> local =
      ParseAddresses(
          ReadFile(data_folder / kServerAddressFile, 4096).value_or(""))
          .value_or(std::vector<Address>());
  client::ConnectionOptions options;
  ASSIGN_OR_RETURN(options.addresses,
                   ParseAddresses(absl::StrJoin(servers_, ",")));
  if (options.addresses.empty()) options.addresses = local;
  const bool is_local = !local.empty() && options.addresses == local;
  if (options.addresses.empty()) {
    ASSIGN_OR_RETURN(options.addresses, ParseAddresses("127.0.0.1"));
  }
  const auto given_or_local = [&](const Path& given, const char* name) {
    const bool use_local =
        given.empty() && is_local && Exists(data_folder / name);
    return use_local ? data_folder / name : given;
  };
  const Path token_file = given_or_local(token_file_, kAdminTokenFile);
  if (!token_file.empty()) {
    ASSIGN_OR_RETURN(options.token, client::ReadTokenFile(token_file));
  }
  ASSIGN_OR_RETURN(options.link,
                   LinkOptions(given_or_local(ca_file_, kServerCaFile)));
  options.retry_time = retry_time_;
  options.on_retry = NoteRetry;
  return options;
}

absl::StatusOr<client::LinkOptions> ServerFlags::LinkOptions(
    const Path& ca_file) const {
  if (certificate_file_.empty() != key_file_.empty()) {
    return absl::InvalidArgumentError(
        "give both --client-cert and --client-key, or neither");
  }
  if (plaintext_ && !(ca_file_.empty() && key_file_.empty())) {
    return absl::InvalidArgumentError(
        "--plaintext cannot be used with --ca-file or --client-cert");
  }
  if (stall_timeout_ < absl::Seconds(1)) {
    return absl::InvalidArgumentError("--stall-timeout is at least 1s");
  }
  client::LinkOptions link = {.plaintext = plaintext_,
                              .stall_timeout = stall_timeout_};
  ASSIGN_OR_RETURN(link.ca_pem, ReadPem(ca_file, "CERTIFICATE"));
  ASSIGN_OR_RETURN(link.certificate_pem,
                   ReadPem(certificate_file_, "CERTIFICATE"));
  ASSIGN_OR_RETURN(link.key_pem, ReadPem(key_file_, "PRIVATE KEY"));
  return link;
}

}  // namespace gfxdepot::cli
