// Hosts, and the cohorts that count them. Every change here keeps the counts
// right, so that questions about the fleet never read the hosts themselves.

#ifndef GFXDEPOT_DB_HOSTS_H_
#define GFXDEPOT_DB_HOSTS_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "db/sql/sql.h"
#include "proto/catalog.pb.h"
#include "proto/fleet.pb.h"

namespace gfxdepot::db {

// Validation results that are kept for each host.
inline constexpr int64_t kHistoryLength = 200;

struct HostRow {
  std::string name;
  std::string cohort_id;
  std::string report_digest;
  bool live = false;
};

std::string CohortIdOf(const v1::CohortTraits& traits);

absl::StatusOr<std::optional<HostRow>> FindHostRow(Sql& sql,
                                                   const std::string& name);

// Adds the host or replaces its report, as seen at `now`. Results that the old
// report lacked join its history.
absl::StatusOr<HostRow> SaveHost(Sql& sql, const std::string& name,
                                 const v1::HostReport& report,
                                 const v1::CohortTraits& traits,
                                 absl::Time now);

// Puts the host in the cohort with those traits.
absl::Status MoveHost(Sql& sql, const HostRow& host,
                      const v1::CohortTraits& traits);

absl::Status RemoveHost(Sql& sql, const HostRow& host);

absl::Status MarkSeen(Sql& sql, absl::Span<const std::string> names,
                      absl::Time time);

// Makes exactly the hosts seen since `cutoff` live.
absl::Status UpdateLiveness(Sql& sql, absl::Time cutoff);

// kNotFound once the cohort has no hosts.
absl::StatusOr<v1::CohortTraits> LoadTraits(Sql& sql,
                                            const std::string& cohort_id);

// Of one channel, or of all if it is empty.
absl::StatusOr<std::vector<v1::Cohort>> LoadCohorts(Sql& sql,
                                                    const std::string& channel);

// host_search.cc: labels, processors and channels are indexed as tags.

// A host must match all that is set.
struct HostFilter {
  // "key=value".
  std::vector<std::string> labels;
  std::string processor;
  std::string channel;
  v1::Host::State state = v1::Host::STATE_UNSPECIFIED;
  absl::Time seen_since = absl::InfinitePast();
  absl::Time seen_before = absl::InfiniteFuture();
  // Live hosts of any of these.
  std::vector<std::string> cohort_ids;
};

// By name.
absl::StatusOr<std::vector<std::string>> FindHostNames(
    Sql& sql, const HostFilter& filter, const std::string& after_name,
    int64_t limit);

// kNotFound if it has never reported.
absl::StatusOr<v1::Host> LoadHost(Sql& sql, const std::string& name);

// Newest first.
absl::StatusOr<std::vector<v1::ValidationResult>> LoadHistory(
    Sql& sql, const std::string& name);

std::set<std::string> TagsOf(const v1::HostReport& report);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_HOSTS_H_
