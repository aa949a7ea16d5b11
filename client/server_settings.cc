#include "client/server_settings.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "client/local_server.h"
#include "os/file.h"
#include "os/lookup.h"

namespace gfxdepot::client {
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

absl::StatusOr<LinkOptions> LoadLinkOptions(const ServerSettings& settings,
                                            const Path& ca_file) {
  if (settings.certificate_file.empty() != settings.key_file.empty()) {
    return absl::InvalidArgumentError(
        "give both --client-cert and --client-key, or neither");
  }
  if (settings.plaintext &&
      !(settings.ca_file.empty() && settings.key_file.empty())) {
    return absl::InvalidArgumentError(
        "--plaintext cannot be used with --ca-file or --client-cert");
  }
  if (settings.stall_timeout < absl::Seconds(1)) {
    return absl::InvalidArgumentError("--stall-timeout is at least 1s");
  }
  LinkOptions link = {.plaintext = settings.plaintext,
                      .stall_timeout = settings.stall_timeout};
  ASSIGN_OR_RETURN(link.ca_pem, ReadPem(ca_file, "CERTIFICATE"));
  ASSIGN_OR_RETURN(link.certificate_pem,
                   ReadPem(settings.certificate_file, "CERTIFICATE"));
  ASSIGN_OR_RETURN(link.key_pem, ReadPem(settings.key_file, "PRIVATE KEY"));
  return link;
}

absl::Status Unusable(absl::string_view message) {
  return WithReason(absl::UnauthenticatedError(message), "BAD_TOKEN_FILE");
}

}  // namespace

bool ServerSettings::NameAServer(const Path& data_folder) const {
  return !servers.empty() || Exists(data_folder / kServerAddressFile);
}

absl::StatusOr<ConnectionOptions> ServerSettings::Load(
    const Path& data_folder) const {
  const std::vector<Address> local =
      ParseAddresses(
          ReadFile(data_folder / kServerAddressFile, 4096).value_or(""))
          .value_or(std::vector<Address>());
  ConnectionOptions options;
  ASSIGN_OR_RETURN(options.addresses,
                   ParseAddresses(absl::StrJoin(servers, ",")));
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
  const Path token = given_or_local(token_file, kAdminTokenFile);
  if (!token.empty()) {
    ASSIGN_OR_RETURN(options.token, ReadTokenFile(token));
  }
  ASSIGN_OR_RETURN(
      options.link,
      LoadLinkOptions(*this, given_or_local(ca_file, kServerCaFile)));
  options.retry_time = retry_time;
  return options;
}

absl::StatusOr<std::string> ReadTokenFile(const Path& file) {
  const absl::StatusOr<std::string> text = ReadSavedText(file, 4096);
  if (!text.ok()) {
    return Unusable(absl::StrCat("the token file: ", text.status().message()));
  }
  const absl::string_view token = absl::StripAsciiWhitespace(*text);
  if (token.empty() || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return Unusable(absl::StrCat(
        file.string(),
        " must hold one token and nothing else, as `gfxdepot token create` "
        "prints it"));
  }
  return std::string(token);
}

}  // namespace gfxdepot::client
