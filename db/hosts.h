// Hosts, and the cohorts that count them. Every change here keeps the counts
// right, so that questions about the fleet never read the hosts themselves.
//
// Each root of a host has a row, under its credential's name as its key. That
// of the first root is the host's name.

#ifndef GFXDEPOT_DB_HOSTS_H_
#define GFXDEPOT_DB_HOSTS_H_

#include <cstdint>
#include <memory>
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

// For a further root. The keys of one host sort together.
std::string NewRootKey(const std::string& host);
std::string HostOfKey(const std::string& key);
// It sorts after the host's keys, and before all that follow them.
std::string EndOfKeys(const std::string& host);

struct HostRow {
  // The root's key.
  std::string name;
  std::string cohort_id;
  std::string report_digest;
  bool live = false;
  absl::Time last_seen = {};
};

std::string CohortIdOf(const v1::CohortTraits& traits);

absl::StatusOr<std::optional<HostRow>> FindHostRow(Sql& sql,
                                                   const std::string& name);

// The first root comes first.
absl::StatusOr<std::vector<HostRow>> RootsOf(Sql& sql, const std::string& host);

// Brings the cohorts of a host's roots into line with each other. Whoever
// saves, moves or removes one calls it.
absl::Status RankRoots(Sql& sql, const std::string& host);

// A host as it is stored, with no row and an empty report if it is new.
struct LastWord {
  std::optional<HostRow> row;
  std::shared_ptr<const v1::HostReport> report;
};

absl::StatusOr<LastWord> FindLastWord(Sql& sql, const std::string& name);

// Adds the host or replaces its report, as seen at `now`.
absl::StatusOr<HostRow> SaveHost(Sql& sql, const std::string& name,
                                 const LastWord& last,
                                 const v1::HostReport& report,
                                 const v1::CohortTraits& traits,
                                 absl::Time now);

// One that the history has already, as after a rollback, is not added again.
absl::Status ExtendHistory(Sql& sql, const std::string& name,
                           absl::Span<const v1::ValidationResult> results);

// Puts the host in the cohort with those traits.
absl::Status MoveHost(Sql& sql, const HostRow& host,
                      const v1::CohortTraits& traits);

// Removes its credential and its row, and ends its switches.
absl::Status RemoveRoot(Sql& sql, const v1::Token& credential, absl::Time now);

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

// Sorted.
absl::StatusOr<std::vector<std::string>> LiveCohortIds(Sql& sql);

// host_search.cc: labels, processors and channels are indexed as tags.

// A host must match all that is set.
struct HostFilter {
  // The host has that state in that rollout, on the processor if one is given.
  struct Record {
    std::string channel;
    std::string artifact_id;
    v1::RolloutHost::State state;
    std::string processor;
  };
  // It ran that name at some time from `since` to `until`. With any version if
  // that is empty.
  struct Installed {
    std::string name;
    std::string version;
    absl::Time since;
    absl::Time until;
  };

  // "key=value".
  std::vector<std::string> labels = {};
  std::string processor = {};
  std::string channel = {};
  std::string name_part = {};
  bool live = false;
  absl::Time seen_since = absl::InfinitePast();
  absl::Time seen_before = absl::InfiniteFuture();
  // Hosts of any of these.
  std::optional<std::set<std::string>> cohort_ids = {};
  std::optional<Record> record = {};
  // With nothing else but `name_part`, it finds forgotten hosts too.
  std::optional<Installed> installed = {};
};

// Those of the roots that match, in order.
absl::StatusOr<std::vector<std::string>> FindRootKeys(
    Sql& sql, const HostFilter& filter, const std::string& after_key,
    int64_t limit);

// Of the hosts that have such a root, in order.
absl::StatusOr<std::vector<std::string>> FindHostNames(
    Sql& sql, const HostFilter& filter, const std::string& after_name,
    int64_t limit);

// One root, without its state, which depends on its channel. kNotFound if it
// has never reported.
absl::StatusOr<v1::Host> LoadHost(Sql& sql, const std::string& name);

// Of each of the host's roots in turn, newest first.
absl::StatusOr<std::vector<v1::ValidationResult>> LoadHistory(
    Sql& sql, const std::string& name);

std::set<std::string> TagsOf(const v1::HostReport& report);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_HOSTS_H_
