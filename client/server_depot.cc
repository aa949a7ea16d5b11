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

// The machine's name, as far as a server takes it.
std::string MachineName() {
  std::string name = HostName();
  std::erase_if(name, [](char c) {
    return !absl::ascii_isalnum(c) && !absl::StrContains(".-_", c);
  });
  return !name.empty() && absl::ascii_isalnum(name[0]) ? name : "host" + name;
}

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

  void ActAsHost(Path credential_file, std::string name) override {
    credential_file_ = std::move(credential_file);
    name_ = std::move(name);
    const absl::StatusOr<std::string> saved = ReadTokenFile(credential_file_);
    if (saved.ok()) UseSecret(*saved);
  }

  absl::StatusOr<v1::Offer> CheckIn(const v1::HostReport& report,
                                    absl::Duration wait) override {
    if (!secret_) RETURN_IF_ERROR(Enroll(report.claim()));
    absl::Status status = Await(report, wait);
    if (ReasonOf(status) == "TOKEN_UNKNOWN") {
      RETURN_IF_ERROR(Annotate(Enroll(report.claim()),
                               "the server no longer knows this host"));
      status = Await(report, wait);
    } else if (ReasonOf(status) == "OTHER_HOST") {
      const std::string why(status.message());
      RETURN_IF_ERROR(Annotate(Enroll(report.claim()),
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
  absl::Status Enroll(const v1::Claim& claim) {
    const Path draft = credential_file_.string() + ".new";
    absl::StatusOr<std::string> secret = ReadTokenFile(draft);
    if (!secret.ok()) {
      secret = "gfxd_" + RandomHex(32);
      RETURN_IF_ERROR(
          WriteFileDurably(draft, *secret + "\n", FileAccess::kPrivate));
    }
    v1::EnrollRequest request;
    request.set_name(name_.empty() ? MachineName() : name_);
    request.set_allow_suffix(name_.empty());
    request.set_secret_digest(Digest::Of(*secret).bytes());
    request.set_is_new_root(!secret_);
    if (claim.has_machine()) *request.mutable_machine() = claim.machine();
    ASSIGN_OR_RETURN(const auto enrolled,
                     connection_.Call<v1::EnrollResponse>(request));
    if (!enrolled.note().empty()) notes_.push_back(enrolled.note());
    RETURN_IF_ERROR(RenameDurably(draft, credential_file_));
    UseSecret(*secret);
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
    if (response.offer_etag() != offer_etag_) offer_ = response.offer();
    offer_etag_ = response.offer_etag();
    return absl::OkStatus();
  }

  const absl::Duration stall_timeout_;
  const bool has_token_;
  Connection connection_;
  Downloader downloader_{connection_};

  Path credential_file_;
  std::string name_;
  std::optional<std::string> secret_;
  std::vector<std::string> notes_;

  WaitLimit wait_limit_;
  std::string reported_bytes_;
  std::string receipt_;
  v1::Offer offer_;
  std::string offer_etag_;
};

}  // namespace

std::unique_ptr<Depot> OpenServerDepot(ConnectionOptions options) {
  return std::make_unique<ServerDepot>(std::move(options));
}

}  // namespace gfxdepot::client
