#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "agent/root/state.h"
#include "agent/round/host_report.h"
#include "agent/round/session.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "os/this_process.h"

namespace gfxdepot::agent {
namespace {

// Labels outlive a long download, but not a dead agent.
constexpr absl::Duration kFeatureGrace = absl::Hours(1);

std::string Summary(const v1::HostReport& report) {
  if (report.installations().empty()) return "nothing is installed";
  return absl::StrJoin(report.installations(), ", ",
                       [](std::string* text, const v1::Installation& one) {
                         absl::StrAppend(
                             text, one.name(), " ", one.version(),
                             one.proven() ? " proven" : " unproven");
                       });
}

class Daemon {
 public:
  Daemon(Session& session, const DaemonOptions& options,
         const std::stop_token& stop)
      : session_(session), options_(options), stop_(stop) {}

  absl::Status Run() {
    // Probing a hung GPU takes longer than a service may take to start.
    TellServiceReady();
    RETURN_IF_ERROR(Tolerate(session_.Report().status(), /*starting=*/true));
    absl::Duration wait = absl::ZeroDuration();
    while (!stop_.stop_requested()) {
      RETURN_IF_ERROR(Tolerate(CheckIn(wait), /*starting=*/!offer_));
      if (stop_.stop_requested()) break;
      RETURN_IF_ERROR(Tolerate(Sync()));
      RETURN_IF_ERROR(Tolerate(Announce()));
      if (options_.after_round) {
        for (const std::string& line : options_.after_round()) {
          if (IsNews(line)) LogInfo(line);
        }
      }
      said_before_ = std::exchange(said_, {});
      wait = failed_rounds_ == 0 ? options_.interval : Delay(failed_rounds_);
      if (failed_check_ins_ > 0) {
        Pause(Delay(failed_check_ins_), stop_);
        wait = absl::ZeroDuration();
      }
    }
    TellServiceStopping();
    LogInfo("stopped");
    return absl::OkStatus();
  }

 private:
  absl::Status CheckIn(absl::Duration wait) {
    const absl::Time start = absl::Now();
    ++failed_check_ins_;
    absl::StatusOr<v1::Offer> offer = session_.CheckIn(wait);
    RETURN_IF_ERROR(Annotate(offer.status(), "working offline"));
    if (std::exchange(failed_check_ins_, 0) > 1) LogInfo("back online");
    if (offer_ && Equal(*offer_, *offer)) {
      // A server that will not wait must not make its hosts spin.
      Pause(start + std::min(wait, absl::Seconds(1)) - absl::Now(), stop_);
    } else {
      failed_rounds_ = 0;
    }
    offer_ = *std::move(offer);
    return absl::OkStatus();
  }

  absl::Status Sync() {
    ++failed_rounds_;
    // Offline, the last offer would only lead to downloads that must fail.
    ASSIGN_OR_RETURN(
        const RoundResult result,
        session_.Sync(failed_check_ins_ == 0 ? offer_ : std::nullopt));
    if (!result.worth_retrying) failed_rounds_ = 0;
    for (const std::string& line : DescribeRound(result.report)) {
      if (IsNews(line)) LogInfo(line);
    }
    return absl::OkStatus();
  }

  absl::Status Announce() {
    ASSIGN_OR_RETURN(const v1::HostReport report, session_.Report());
    TellServiceStatus(absl::StrCat(Printable(Summary(report)),
                                   failed_check_ins_ > 0 ? "; offline" : ""));
    if (options_.feature_file.empty()) return absl::OkStatus();
    return WriteFileDurably(
        options_.feature_file,
        FeatureFile(report, absl::Now() + options_.interval + kFeatureGrace));
  }

  absl::Status Tolerate(const absl::Status& status, bool starting = false) {
    if (status.ok() || stop_.stop_requested()) return absl::OkStatus();
    if (starting && absl::IsInvalidArgument(status)) return status;
    if (IsNews(std::string(status.message()))) LogWarning(status.message());
    return absl::OkStatus();
  }

  // What the last pass said too is not logged again.
  bool IsNews(const std::string& line) {
    return said_.insert(line).second && !said_before_.contains(line);
  }

  absl::Duration Delay(int failures) const {
    return std::min(options_.interval, kRetries.Delay(failures));
  }

  Session& session_;
  const DaemonOptions& options_;
  const std::stop_token& stop_;
  std::optional<v1::Offer> offer_;
  // In a row.
  int failed_check_ins_ = 0;
  int failed_rounds_ = 0;
  std::set<std::string> said_;
  std::set<std::string> said_before_;
};

}  // namespace

absl::Status RunDaemon(Session& session, const DaemonOptions& options,
                       const std::stop_token& stop) {
  return Daemon(session, options, stop).Run();
}

}  // namespace gfxdepot::agent
