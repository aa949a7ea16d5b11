#include "server/access/identity.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "db/audit.h"
#include "db/hosts.h"
#include "db/listing_rows.h"
#include "db/tokens.h"
#include "policy/machine.h"
#include "server/access/access_handlers.h"
#include "server/backend/request.h"

namespace gfxdepot::server {
namespace {

constexpr int kMaxMachineSize = 64 << 10;
constexpr int kMaxRoots = 64;

bool IsSame(const v1::Machine& a, const v1::Machine& b) {
  return a.host_name() == b.host_name() && a.root() == b.root() &&
         !policy::HardwareDiffers(a, b);
}

std::string Describe(const v1::Machine& machine) {
  return absl::StrCat(machine.root(), " on ", machine.host_name());
}

// Empty if the claim is that of the credential's host.
std::string WhyAnother(const v1::Token& credential, const v1::Claim& claim) {
  if (!claim.name().empty() && claim.name() != credential.host()) {
    return absl::StrCat("its --host-name is \"", claim.name(), "\"");
  }
  const v1::Machine& known = credential.machine();
  const v1::Machine& machine = claim.machine();
  if (!credential.has_machine() || !claim.has_machine() ||
      IsSame(known, machine)) {
    return "";
  }
  if (policy::IsAnotherMachine(known, machine)) {
    return "this is another machine than " + known.host_name();
  }
  return IsSame(known, claim.last_machine())
             ? ""
             : "a copy of it is in use as " + Describe(known);
}

// What becomes of a name that another host has.
absl::Status Contest(const Call& call, const v1::EnrollRequest& request,
                     absl::Span<const v1::Token> roots, db::Sql& sql,
                     db::Deed& deed, v1::EnrollResponse& response) {
  const std::string& name = request.name();
  const v1::Token& holder = roots.front();
  // Two roots of one machine both ask for its name.
  const bool beside = request.allow_suffix() && holder.has_machine() &&
                      holder.machine().root() != request.machine().root();
  if (call.caller->may_reclaim() && request.is_new_root() && !beside) {
    deed.action = "reclaim";
    response.set_note(absl::StrCat("This root has taken over the host \"", name,
                                   "\", with its pins and its history."));
    for (const v1::Token& further : roots.subspan(1)) {
      RETURN_IF_ERROR(db::RemoveRoot(sql, further, call.backend.Now()));
    }
    RETURN_IF_ERROR(db::RankRoots(sql, name));
    return db::RemoveToken(sql, holder);
  }
  ASSIGN_OR_RETURN(const auto pins, db::LoadPins(sql));
  const bool pinned = std::ranges::count(pins, name, &v1::Pin::host) > 0;
  const std::string advice = absl::StrCat(
      "If this is that host with a new disk, have an admin run `gfxdepot host "
      "forget ",
      name, "`, or use a join token that was made with --may-reclaim");
  if (!request.allow_suffix() || pinned) {
    return WithReason(absl::PermissionDeniedError(absl::StrCat(
                          "another host is enrolled as \"", name, "\"",
                          pinned ? ", and has a pin" : "",
                          "; choose another name with --host-name. A further "
                          "root of that host is added by the user who enrolled "
                          "it. ",
                          advice)),
                      "NAME_TAKEN");
  }
  response.set_name(absl::StrCat(name.substr(0, 240), "-", RandomHex(4)));
  deed.detail = absl::StrCat("since another host is called ", name);
  response.set_note(absl::StrCat(
      "Another host is enrolled as \"", name, "\", so this root is now \"",
      response.name(), "\".", beside ? "" : " " + advice + " next time."));
  return absl::OkStatus();
}

// The caller's, as it is now, among those of its host.
absl::StatusOr<v1::Token> OwnOf(absl::Span<const v1::Token> roots,
                                const v1::Token& caller) {
  const auto own = std::ranges::find(roots, caller.id(), &v1::Token::id);
  if (own != roots.end()) return *own;
  // That may have happened since the caller was let in.
  return absl::UnauthenticatedError("the host was forgotten");
}

absl::Status CheckVouches(const v1::Token& first,
                          const v1::EnrollRootRequest& request) {
  std::string why;
  if (IsFurtherRoot(first)) {
    why = "only that of its first root can add another";
  } else if (!request.name().empty() && request.name() != first.host()) {
    why = absl::StrCat("the root is to be \"", request.name(), "\"");
  } else if (policy::HardwareDiffers(first.machine(), request.machine())) {
    why = "this is another machine";
  }
  if (why.empty()) return absl::OkStatus();
  return WithReason(
      absl::PermissionDeniedError(absl::StrCat("this is a credential of \"",
                                               first.host(), "\", but ", why)),
      "OTHER_HOST");
}

absl::Status AddCredential(db::Sql& sql, const Call& call, const Digest& secret,
                           const std::string& key, const v1::Machine* machine) {
  v1::Token credential = NewToken(key, v1::ROLE_HOST, call.backend.Now());
  credential.set_host(db::HostOfKey(key));
  if (machine != nullptr) *credential.mutable_machine() = *machine;
  return db::AddToken(sql, secret, credential);
}

absl::Status AddRoot(db::Sql& sql, const Call& call, const Digest& secret,
                     const v1::EnrollRootRequest& request) {
  const std::string& host = call.caller->host();
  ASSIGN_OR_RETURN(const auto known, db::FindTokenBySecret(sql, secret));
  if (known) {
    return known->host() == host
               ? absl::OkStatus()
               : absl::InvalidArgumentError("make up a secret of your own");
  }
  ASSIGN_OR_RETURN(const auto roots, db::CredentialsOf(sql, host));
  ASSIGN_OR_RETURN(const v1::Token first, OwnOf(roots, *call.caller));
  RETURN_IF_ERROR(CheckVouches(first, request));
  const std::string& path = request.machine().root();
  const auto wiped = std::ranges::find(
      roots, path, [](const v1::Token& one) { return one.machine().root(); });
  if (wiped != roots.end()) {
    RETURN_IF_ERROR(db::RemoveToken(sql, *wiped));
  } else if (std::ssize(roots) >= kMaxRoots) {
    return WithReason(absl::FailedPreconditionError(
                          absl::StrCat(host, " has ", kMaxRoots,
                                       " roots, which is the limit; have an "
                                       "admin run `gfxdepot host forget ",
                                       host, " --further-root PATH`")),
                      "TOO_MANY_ROOTS");
  }
  RETURN_IF_ERROR(
      AddCredential(sql, call, secret,
                    wiped != roots.end() ? wiped->name() : db::NewRootKey(host),
                    &request.machine()));
  return db::Audit(sql, {host, "enroll", host, "the root " + path},
                   call.backend.Now());
}

}  // namespace

absl::StatusOr<v1::EnrollResponse> Enroll(const Call& call,
                                          const v1::EnrollRequest& request) {
  RETURN_IF_ERROR(CheckIdentifier("host", request.name()));
  RETURN_IF_ERROR(CheckMachine(request.machine()));
  ASSIGN_OR_RETURN(const Digest secret,
                   Digest::FromBytes(request.secret_digest()));
  v1::EnrollResponse response;
  RETURN_IF_ERROR(
      call.backend.catalog().Write([&](db::Sql& sql) -> absl::Status {
        ASSIGN_OR_RETURN(const auto known, db::FindTokenBySecret(sql, secret));
        if (known && known->host().empty()) {
          return absl::InvalidArgumentError("make up a secret of your own");
        }
        response.set_name(known ? known->host() : request.name());
        if (known) return absl::OkStatus();
        db::Deed deed = {call.caller->name(), "enroll"};
        ASSIGN_OR_RETURN(const auto roots,
                         db::CredentialsOf(sql, request.name()));
        if (!roots.empty()) {
          RETURN_IF_ERROR(Contest(call, request, roots, sql, deed, response));
        }
        RETURN_IF_ERROR(AddCredential(
            sql, call, secret, response.name(),
            request.has_machine() ? &request.machine() : nullptr));
        deed.subject = response.name();
        return db::Audit(sql, deed, call.backend.Now());
      }));
  return response;
}

absl::StatusOr<v1::EnrollResponse> EnrollRoot(
    const Call& call, const v1::EnrollRootRequest& request) {
  RETURN_IF_ERROR(CheckMachine(request.machine()));
  if (request.machine().root().empty()) {
    return absl::InvalidArgumentError("give the root's path with its machine");
  }
  ASSIGN_OR_RETURN(const Digest secret,
                   Digest::FromBytes(request.secret_digest()));
  RETURN_IF_ERROR(call.backend.catalog().Write(AddRoot, call, secret, request));
  v1::EnrollResponse response;
  response.set_name(call.caller->host());
  return response;
}

absl::Status CheckMachine(const v1::Machine& machine) {
  return CheckCount("bytes that describe a machine", machine.ByteSizeLong(),
                    kMaxMachineSize);
}

absl::StatusOr<size_t> AdmitClaim(db::Sql& sql, const v1::Token& caller,
                                  const v1::Claim& claim, absl::Time now) {
  ASSIGN_OR_RETURN(const auto roots, db::CredentialsOf(sql, caller.host()));
  ASSIGN_OR_RETURN(v1::Token credential, OwnOf(roots, caller));
  if (const std::string why = WhyAnother(credential, claim); !why.empty()) {
    return WithReason(absl::UnauthenticatedError(
                          absl::StrCat("this root has the credential of \"",
                                       caller.host(), "\", but ", why)),
                      "OTHER_HOST");
  }
  const v1::Machine known = credential.machine();
  if (!claim.has_machine() ||
      StableBytes(known) == StableBytes(claim.machine())) {
    return roots.size();
  }
  const bool moved =
      credential.has_machine() && !IsSame(known, claim.machine());
  *credential.mutable_machine() = claim.machine();
  RETURN_IF_ERROR(db::RewriteToken(sql, credential));
  if (!moved) return roots.size();
  RETURN_IF_ERROR(db::Audit(sql,
                            {caller.host(), "move", caller.host(),
                             absl::StrCat("from ", Describe(known), " to ",
                                          Describe(claim.machine()))},
                            now));
  return roots.size();
}

}  // namespace gfxdepot::server
