// Taking a host's report into the catalog: its cohort, history and rollouts.

#ifndef GFXDEPOT_SERVER_FLEET_REPORTS_H_
#define GFXDEPOT_SERVER_FLEET_REPORTS_H_

#include <optional>
#include <string>

#include "db/hosts.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

inline constexpr size_t kMaxHostReportSize = size_t{1} << 20;

struct StoredHost {
  db::HostRow row;
  v1::CohortTraits traits;
};

// The calling host as stored, if its report has that digest.
absl::StatusOr<std::optional<StoredHost>> FindStored(
    const Call& call, const std::string& report_digest);

// Checks the calling host's report, and stores it unless it is the last one.
absl::StatusOr<StoredHost> TakeReport(const Call& call,
                                      const v1::HostReport& report);

// Writes down which hosts were seen, and updates which are live.
absl::Status RecordLiveness(Backend& backend);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_REPORTS_H_
