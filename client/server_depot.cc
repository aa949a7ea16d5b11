#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/message.h"
#include "client/depot.h"
#include "client/download.h"
#include "client/server_settings.h"
#include "client/wait_limit.h"
#include "os/machine.h"
#include "proto/channels.pb.h"
#include "proto/hosts.pb.h"

namespace gfxdepot::client {
namespace {

constexpr absl::Duration kLongestWait = absl::Minutes(10);

class ServerDepot final : public Depot {
 public:
  explicit ServerDepot(ConnectionOptions options)
      : stall_timeout_(options.link.stall_timeout),
        has_token_(!options.token.empty()),
        connection_(std::move(options)) {}

  absl::StatusOr<v1::Offer> GetOffer(const std::string& channel) override {
    v1::GetOfferRequest request;
    request.set_channel(channel);
    return connection_.Call<v1::Offer>(request, {.token = secret_});
  }

  absl::StatusOr<SignedManifest> GetManifest(const Digest& id) override {
    ASSIGN_OR_RETURN(SignedManifest got, downloader_.GetManifest(id));
    if (!has_token_ && !secret_) downloader_.VisitFor(got.manifest);
    return got;
  }

  artifact::PieceSource& pieces() override { return downloader_; }

  void ActAsHost(const HostIdentity& identity) override {
    identity_ = identity;
    const absl::StatusOr<std::string> saved =
        ReadTokenFile(identity_.credential_file);
    if (saved.ok()) UseSecret(*saved);
  }

  Enrolment enrolment() const override { return enrolment_; }

  absl::StatusOr<v1::Offer> CheckIn(const v1::HostReport& report,
                                    absl::Duration wait) override {
    if (!secret_) RETURN_IF_ERROR(Enroll(report.claim(), identity_.vouchers));
    absl::Status status = Await(report, wait);
    if (ReasonOf(status) == "TOKEN_UNKNOWN") {
      RETURN_IF_ERROR(Annotate(Enroll(report.claim(), identity_.vouchers),
                               "the server no longer knows this host"));
      status = Await(report, wait);
    } else if (ReasonOf(status) == "OTHER_HOST") {
      const std::string why(status.message());
      RETURN_IF_ERROR(Annotate(Enroll(report.claim(), {}),
                               why + ". It must enrol as a host of its own"));
      notes_.push_back("It has enrolled as a host of its own, since " + why +
                       ".");
      status = Await(report, wait);
    }
    RETURN_IF_ERROR(status);
    return offer_;
  }

  absl::StatusOr<std::optional<v1::HostReport>> LastReport() override {
    if (!secret_) return std::nullopt;
    v1::CheckInRequest request;
    request.set_recall(true);
    const auto response =
        connection_.Call<v1::CheckInResponse>(request, {.token = secret_});
    if (ReasonOf(response.status()) == "TOKEN_UNKNOWN") return std::nullopt;
    RETURN_IF_ERROR(response.status());
    if (!response->has_last_report()) return std::nullopt;
    return response->last_report();
  }

  std::vector<std::string> TakeNotes() override {
    return std::exchange(notes_, {});
  }

  void Cancel() override { connection_.Cancel(); }

 private:
  void UseSecret(const std::string& secret) {
    secret_ = secret;
    downloader_.set_token(secret);
    receipt_.clear();
  }

  // The new secret is on disk before the server hears of it, and replaces the
  // old one only afterwards. So neither a crash nor a lost answer nor a wrong
  // server costs the host its name.
  absl::Status Enroll(const v1::Claim& claim,
                      const std::vector<Path>& vouchers) {
    const Path draft = identity_.credential_file.string() + ".new";
    absl::StatusOr<std::string> secret = ReadTokenFile(draft);
    if (!secret.ok()) {
      secret = "gfxd_" + RandomHex(32);
      RETURN_IF_ERROR(
          WriteFileDurably(draft, *secret + "\n", FileAccess::kPrivate));
    }
    const Digest digest = Digest::Of(*secret);
    ASSIGN_OR_RETURN(const bool vouched, EnrollAsRoot(claim, digest, vouchers));
    if (!vouched) RETURN_IF_ERROR(EnrollAsHost(claim, digest));
    RETURN_IF_ERROR(RenameDurably(draft, identity_.credential_file));
    UseSecret(*secret);
    return absl::OkStatus();
  }

  // False if the server takes none of the vouchers.
  absl::StatusOr<bool> EnrollAsRoot(const v1::Claim& claim,
                                    const Digest& secret,
                                    const std::vector<Path>& vouchers) {
    v1::EnrollRootRequest request;
    request.set_name(identity_.name);
    request.set_secret_digest(secret.bytes());
    *request.mutable_machine() = claim.machine();
    for (const Path& file : vouchers) {
      const absl::StatusOr<std::string> voucher = ReadTokenFile(file);
      if (!voucher.ok()) continue;
      absl::Status status =
          connection_.Call<v1::EnrollResponse>(request, {.token = *voucher})
              .status();
      if (status.ok()) return true;
      if (!absl::IsUnauthenticated(status) &&
          !absl::IsPermissionDenied(status) && !absl::IsUnimplemented(status)) {
        return status;
      }
    }
    return false;
  }

  absl::Status EnrollAsHost(const v1::Claim& claim, const Digest& secret) {
    v1::EnrollRequest request;
    request.set_name(identity_.name.empty() ? MachineName() : identity_.name);
    request.set_allow_suffix(identity_.name.empty());
    request.set_secret_digest(secret.bytes());
    request.set_is_new_root(!secret_ && identity_.may_reclaim);
    if (claim.has_machine()) *request.mutable_machine() = claim.machine();
    ASSIGN_OR_RETURN(const auto enrolled,
                     connection_.Call<v1::EnrollResponse>(request));
    if (!enrolled.note().empty()) notes_.push_back(enrolled.note());
    return absl::OkStatus();
  }

  // In as many calls as the way to the server calls for.
  absl::Status Await(const v1::HostReport& report, absl::Duration wait) {
    wait = std::clamp(wait, absl::ZeroDuration(), kLongestWait);
    for (const std::string known = offer_etag_;;) {
      const absl::Duration part = std::min(wait, wait_limit_.longest());
      const absl::Time start = absl::Now();
      absl::Status status = Report(report, part);
      const absl::Duration lasted = absl::Now() - start;
      if (absl::IsUnavailable(status) && part > absl::ZeroDuration()) {
        RETURN_IF_ERROR(Report(report, absl::ZeroDuration()));
        if (ReasonOf(status) == "UNREACHABLE") wait_limit_.WasCut(lasted);
        return absl::OkStatus();
      }
      RETURN_IF_ERROR(status);
      wait_limit_.WasNotCut(lasted);
      wait -= part;
      if (offer_etag_ != known || wait <= absl::ZeroDuration()) return status;
    }
  }

  absl::Status Report(const v1::HostReport& report, absl::Duration wait) {
    std::string bytes = StableBytes(report);
    v1::CheckInRequest request;
    request.set_offer_etag(offer_etag_);
    request.set_round_ended(!offer_etag_.empty());
    request.set_wait_seconds(
        absl::ToInt64Seconds(absl::Ceil(wait, absl::Seconds(1))));
    // A wait that is cut must not simply be repeated.
    const CallOptions options = {.repeat = wait > absl::ZeroDuration()
                                               ? Repeat::kIfUnsent
                                               : Repeat::kAtEachAddress,
                                 .patience = wait + 2 * stall_timeout_,
                                 .token = secret_};
    v1::CheckInResponse response;
    response.set_report_needed(receipt_.empty() || bytes != reported_bytes_);
    // If an answer is lost, nobody knows which report the server has.
    request.set_receipt(std::exchange(receipt_, {}));
    if (!response.report_needed()) {
      RETURN_IF_ERROR(connection_.Run({{&request}, &response}, options));
    }
    if (response.report_needed()) {
      *request.mutable_report() = report;
      RETURN_IF_ERROR(connection_.Run({{&request}, &response}, options));
    }
    reported_bytes_ = std::move(bytes);
    receipt_ = response.receipt();
    if (!response.host().empty()) {
      enrolment_ = {response.host(), response.further_root()};
    }
    if (response.offer_etag() != offer_etag_) offer_ = response.offer();
    offer_etag_ = response.offer_etag();
    return absl::OkStatus();
  }

  const absl::Duration stall_timeout_;
  const bool has_token_;
  Connection connection_;
  Downloader downloader_{connection_};

  HostIdentity identity_;
  Enrolment enrolment_;
  std::optional<std::string> secret_;
  std::vector<std::string> notes_;

  WaitLimit wait_limit_;
  std::string reported_bytes_;
  std::string receipt_;
  v1::Offer offer_;
  std::string offer_etag_;
};

}  // namespace

std::string MachineName() {
  std::string name = HostName();
  std::erase_if(name, [](char c) {
    return !absl::ascii_isalnum(c) && !absl::StrContains(".-_", c);
  });
  return !name.empty() && absl::ascii_isalnum(name[0]) ? name : "host" + name;
}

std::unique_ptr<Depot> OpenServerDepot(ConnectionOptions options) {
  return std::make_unique<ServerDepot>(std::move(options));
}

}  // namespace gfxdepot::client
