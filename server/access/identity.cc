#include "server/access/identity.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "db/audit.h"
#include "db/listing_rows.h"
#include "db/tokens.h"
#include "server/access/access_handlers.h"
#include "server/backend/request.h"

namespace gfxdepot::server {
namespace {

constexpr int kMaxMachineSize = 64 << 10;

// What is not known of one of them does not tell them apart.
bool HardwareDiffers(const v1::Machine& a, const v1::Machine& b) {
  return !a.hardware().empty() && !b.hardware().empty() &&
         absl::c_find_first_of(a.hardware(), b.hardware()) ==
             a.hardware().end();
}

bool IsSame(const v1::Machine& a, const v1::Machine& b) {
  return a.host_name() == b.host_name() && a.root() == b.root() &&
         !HardwareDiffers(a, b);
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
  if (known.host_name() != machine.host_name() &&
      HardwareDiffers(known, machine)) {
    return "this is another machine than " + known.host_name();
  }
  return IsSame(known, claim.last_machine())
             ? ""
             : "a copy of it is in use as " + Describe(known);
}

// What becomes of a name that another host has.
absl::Status Contest(const Call& call, const v1::EnrollRequest& request,
                     const v1::Token& holder, db::Sql& sql, db::Deed& deed,
                     v1::EnrollResponse& response) {
  const std::string& name = request.name();
  // Two roots of one machine both ask for its name.
  const bool beside = request.allow_suffix() && holder.has_machine() &&
                      holder.machine().root() != request.machine().root();
  if (call.caller->may_reclaim() && request.is_new_root() && !beside) {
    deed.action = "reclaim";
    response.set_note(absl::StrCat("This root has taken over the host \"", name,
                                   "\", with its pins and its history."));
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
                          "; choose another name with --host-name. ", advice)),
                      "NAME_TAKEN");
  }
  response.set_name(absl::StrCat(name.substr(0, 240), "-", RandomHex(4)));
  deed.detail = absl::StrCat("since another host is called ", name);
  response.set_note(absl::StrCat(
      "Another host is enrolled as \"", name, "\", so this root is now \"",
      response.name(), "\".", beside ? "" : " " + advice + " next time."));
  return absl::OkStatus();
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
        ASSIGN_OR_RETURN(const auto holder,
                         db::FindCredential(sql, request.name()));
        if (holder) {
          RETURN_IF_ERROR(Contest(call, request, *holder, sql, deed, response));
        }
        v1::Token credential =
            NewToken(response.name(), v1::ROLE_HOST, call.backend.Now());
        credential.set_host(response.name());
        if (request.has_machine()) {
          *credential.mutable_machine() = request.machine();
        }
        RETURN_IF_ERROR(db::AddToken(sql, secret, credential));
        deed.subject = response.name();
        return db::Audit(sql, deed, call.backend.Now());
      }));
  return response;
}

absl::Status CheckMachine(const v1::Machine& machine) {
  return CheckCount("bytes that describe a machine", machine.ByteSizeLong(),
                    kMaxMachineSize);
}

absl::Status AdmitClaim(db::Sql& sql, const v1::Token& caller,
                        const v1::Claim& claim, absl::Time now) {
  ASSIGN_OR_RETURN(auto credential, db::FindCredential(sql, caller.host()));
  // That may have happened since the caller was let in.
  if (!credential || credential->id() != caller.id()) {
    return absl::UnauthenticatedError("the host was forgotten");
  }
  if (const std::string why = WhyAnother(*credential, claim); !why.empty()) {
    return WithReason(absl::UnauthenticatedError(
                          absl::StrCat("this root has the credential of \"",
                                       caller.host(), "\", but ", why)),
                      "OTHER_HOST");
  }
  const v1::Machine known = credential->machine();
  if (!claim.has_machine() ||
      StableBytes(known) == StableBytes(claim.machine())) {
    return absl::OkStatus();
  }
  const bool moved =
      credential->has_machine() && !IsSame(known, claim.machine());
  *credential->mutable_machine() = claim.machine();
  RETURN_IF_ERROR(db::RewriteToken(sql, *credential));
  if (!moved) return absl::OkStatus();
  return db::Audit(sql,
                   {caller.name(), "move", caller.host(),
                    absl::StrCat("from ", Describe(known), " to ",
                                 Describe(claim.machine()))},
                   now);
}

}  // namespace gfxdepot::server
