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

Flag TokenArgument(std::string* target) {
  return Argument("name", target,
                  "The token's name, by which the audit log knows its holder");
}

std::string Expiry(const v1::Token& token) {
  if (!token.has_expire_time()) return "never expires";
  return (ToTime(token.expire_time()) <= absl::Now() ? "expired "
                                                     : "expires ") +
         FromNow(token.expire_time());
}

class CreateToken : public AdminCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back(TokenArgument(request_.mutable_token()->mutable_name()));
    flags.push_back({.name = "--role",
                     .target = &role_,
                     .help = "What it may do; a host's is a join token",
                     .required = true,
                     .choices = {"admin", "publisher", "reader", "host"}});
    flags.push_back({"--only-library", &libraries_,
                     "Limit a publisher to this name; may be repeated",
                     "NAME"});
    flags.push_back({"--only-channel", &channels_,
                     "Limit a publisher to this channel; may be repeated",
                     "NAME"});
    flags.push_back({"--expires-in", &lifetime_,
                     "How long it lasts; the default is for ever"});
    flags.push_back({"-o,--output", &file_,
                     "Write the secret to this private file, not to standard "
                     "output",
                     "FILE"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    if (!file_.empty() && Exists(file_)) {
      return absl::AlreadyExistsError(
          file_ + " exists, and may hold another token; name a new file");
    }
    v1::Token& wanted = *request_.mutable_token();
    v1::Role role{};
    v1::Role_Parse("ROLE_" + absl::AsciiStrToUpper(role_), &role);
    wanted.set_role(role);
    wanted.mutable_libraries()->Assign(libraries_.begin(), libraries_.end());
    wanted.mutable_channels()->Assign(channels_.begin(), channels_.end());
    request_.set_lifetime_seconds(WholeSeconds(lifetime_));
    ASSIGN_OR_RETURN(auto created,
                     server.Call<v1::CreateTokenResponse>(request_, Once()));
    if (file_.empty()) {
      output.Line(created.secret());
    } else {
      RETURN_IF_ERROR(Save(server, created));
      created.clear_secret();
    }
    output.Answer(created);
    Output::Note(absl::StrCat(
        "Created the ", role_, " token ", wanted.name(), ", which ",
        Expiry(created.token()), ". Its secret is ",
        file_.empty() ? "shown only this once" : "in " + file_, "."));
    return ExitCode::kDone;
  }

  // A token whose secret is lost would only hold on to its name.
  absl::Status Save(client::Connection& server,
                    const v1::CreateTokenResponse& created) const {
    absl::Status saved =
        WriteFileDurably(file_, created.secret() + "\n", FileAccess::kPrivate);
    if (saved.ok()) return saved;
    v1::RevokeTokenRequest request;
    request.set_name(created.token().name());
    server.Call<v1::Token>(request).IgnoreError();
    return saved;
  }

  v1::CreateTokenRequest request_;
  std::string role_;
  std::vector<std::string> libraries_;
  std::vector<std::string> channels_;
  absl::Duration lifetime_;
  std::string file_;
};

class ListTokens : public AdminCommand {
  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    ASSIGN_OR_RETURN(const auto list, server.List<v1::ListTokensResponse>(
                                          v1::ListTokensRequest()));
    output.Answer(list);
    Table table = {
        {"NAME", "ROLE", "LIBRARIES", "CHANNELS", "CREATED", "LIFE"}};
    const auto listed = [](const auto& names) {
      return names.empty() ? "all" : absl::StrJoin(names, ",");
    };
    for (const v1::Token& token : list.tokens()) {
      table.push_back({token.name(), InWords(token.role()),
                       listed(token.libraries()), listed(token.channels()),
                       FromNow(token.create_time()), Expiry(token)});
    }
    output.Print(table);
    return ExitCode::kDone;
  }
};

class ExpireToken : public AdminCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back(TokenArgument(request_.mutable_name()));
    flags.push_back({"--in", &lifetime_,
                     "How long it still lasts; the default is no time"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    request_.set_lifetime_seconds(WholeSeconds(lifetime_));
    ASSIGN_OR_RETURN(const auto token, server.Call<v1::Token>(request_));
    output.Answer(token);
    output.Line(
        absl::StrCat("The token ", token.name(), " ", Expiry(token), "."));
    return ExitCode::kDone;
  }

  v1::ExpireTokenRequest request_;
  absl::Duration lifetime_;
};

class RevokeToken : public AdminCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back(TokenArgument(request_.mutable_name()));
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    ASSIGN_OR_RETURN(const auto token,
                     server.Call<v1::Token>(request_, Once()));
    output.Answer(token);
    output.Line(absl::StrCat("Revoked the token ", token.name(), "."));
    if (token.role() == v1::ROLE_HOST) {
      output.Line(
          "Hosts that joined with it keep their own credentials; `gfxdepot "
          "host forget` ends those.");
    }
    return ExitCode::kDone;
  }

  v1::RevokeTokenRequest request_;
};

const Registration<CreateToken> kCreate("token create",
                                        "Make a token and print its secret");
const Registration<ListTokens> kList("token list",
                                     "List the tokens, without their secrets");
const Registration<ExpireToken> kExpire("token expire",
                                        "Set the time at which a token ends");
const Registration<RevokeToken> kRevoke("token revoke", "Remove a token now");

}  // namespace
}  // namespace gfxdepot::cli
