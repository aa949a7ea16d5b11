// token create, list, expire and revoke.

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/message.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"
#include "os/file.h"
#include "os/lookup.h"
#include "proto/admin.pb.h"

namespace gfxdepot::cli {
namespace {

void AddTokenArgument(Flags& flags, std::string* target) {
  flags.Require("name", target,
                "The token's name, by which the audit log knows its holder");
}

std::string Expiry(const v1::Token& token) {
  if (!token.has_expire_time()) return "never expires";
  return (ToTime(token.expire_time()) <= absl::Now() ? "expired "
                                                     : "expires ") +
         FromNow(token.expire_time());
}

// A token whose secret is lost would only hold on to its name.
absl::Status Save(client::Connection& server,
                  const v1::CreateTokenResponse& created, const Path& file) {
  absl::Status saved =
      WriteFileDurably(file, created.secret() + "\n", FileAccess::kPrivate);
  if (saved.ok()) return saved;
  v1::RevokeTokenRequest request;
  request.set_name(created.token().name());
  server.Call<v1::Token>(request).IgnoreError();
  return saved;
}

absl::StatusOr<ExitCode> CreateToken(Flags& flags, Output& output) {
  v1::CreateTokenRequest request;
  std::string role_name;
  std::vector<std::string> libraries;
  std::vector<std::string> channels;
  absl::Duration lifetime;
  std::string file;
  AddTokenArgument(flags, request.mutable_token()->mutable_name());
  flags
      .AddChoice("--role", &role_name,
                 "What it may do; a host's is a join token",
                 {"admin", "publisher", "reader", "host"})
      .required = true;
  flags.Add("--only-library", &libraries,
            "Limit a publisher to this name; may be repeated", "NAME");
  flags.Add("--only-channel", &channels,
            "Limit a publisher to this channel; may be repeated", "NAME");
  flags.Add("--expires-in", &lifetime,
            "How long it lasts; the default is 30d for a join token, and for "
            "ever for any other");
  bool never_expires = false;
  flags.Add("--never-expires", &never_expires,
            "Make a join token that lasts for ever");
  bool may_reclaim = false;
  flags.Add("--may-reclaim", &may_reclaim,
            "Let a new root with this join token take over the host of its "
            "name, as a diskless node must");
  flags.Add("-o,--output", &file,
            "Write the secret to this private file, not to standard "
            "output",
            "FILE");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  if (!file.empty() && Exists(file)) {
    return absl::AlreadyExistsError(
        file + " exists, and may hold another token; name a new file");
  }
  v1::Token& wanted = *request.mutable_token();
  v1::Role role{};
  v1::Role_Parse("ROLE_" + absl::AsciiStrToUpper(role_name), &role);
  wanted.set_role(role);
  wanted.set_may_reclaim(may_reclaim);
  wanted.mutable_libraries()->Assign(libraries.begin(), libraries.end());
  wanted.mutable_channels()->Assign(channels.begin(), channels.end());
  request.set_lifetime_seconds(WholeSeconds(lifetime));
  request.set_never_expires(never_expires);
  ASSIGN_OR_RETURN(auto created,
                   server->Call<v1::CreateTokenResponse>(request, Once()));
  if (file.empty()) {
    output.Line(created.secret());
  } else {
    RETURN_IF_ERROR(Save(*server, created, file));
    created.clear_secret();
  }
  output.Answer(created);
  const v1::Token& token = created.token();
  const std::string end = token.has_expire_time()
                              ? ", at " + FormatTimestamp(token.expire_time())
                              : "";
  Output::Note(
      absl::StrCat("Created the ", role_name, " token ", wanted.name(),
                   ", which ", Expiry(token), end, ". Its secret is ",
                   file.empty() ? "shown only this once" : "in " + file, "."));
  if (role == v1::ROLE_HOST && token.has_expire_time()) {
    Output::Note("Hosts that have joined by then are not affected.");
  }
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> ListTokens(Flags& flags, Output& output) {
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto list, server->List<v1::ListTokensResponse>(
                                        v1::ListTokensRequest()));
  output.Answer(list);
  Table table = {{"NAME", "ROLE", "LIBRARIES", "CHANNELS", "CREATED", "LIFE"}};
  const auto listed = [](const auto& names) {
    return names.empty() ? "all" : absl::StrJoin(names, ",");
  };
  for (const v1::Token& token : list.tokens()) {
    table.push_back(
        {token.name(),
         InWords(token.role()) + (token.may_reclaim() ? ", may reclaim" : ""),
         listed(token.libraries()), listed(token.channels()),
         FromNow(token.create_time()), Expiry(token)});
  }
  output.Print(table);
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> ExpireToken(Flags& flags, Output& output) {
  v1::ExpireTokenRequest request;
  absl::Duration lifetime;
  AddTokenArgument(flags, request.mutable_name());
  flags.Add("--in", &lifetime,
            "How long it still lasts; the default is no time");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  request.set_lifetime_seconds(WholeSeconds(lifetime));
  ASSIGN_OR_RETURN(const auto token, server->Call<v1::Token>(request));
  output.Answer(token);
  output.Line(
      absl::StrCat("The token ", token.name(), " ", Expiry(token), "."));
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> RevokeToken(Flags& flags, Output& output) {
  v1::RevokeTokenRequest request;
  AddTokenArgument(flags, request.mutable_name());
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto token, server->Call<v1::Token>(request, Once()));
  output.Answer(token);
  output.Line(absl::StrCat("Revoked the token ", token.name(), "."));
  if (token.role() == v1::ROLE_HOST) {
    output.Line(
        "Hosts that joined with it keep their own credentials; `gfxdepot "
        "host forget` ends those.");
  }
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"token create", "Make a token and print its secret", CreateToken},
    {"token list", "List the tokens, without their secrets", ListTokens},
    {"token expire", "Set the time at which a token ends", ExpireToken},
    {"token revoke", "Remove a token now", RevokeToken}};

}  // namespace
}  // namespace gfxdepot::cli
