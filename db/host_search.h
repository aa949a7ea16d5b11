// Finding hosts. Labels, processors and channels are indexed as tags.

#ifndef GFXDEPOT_DB_HOST_SEARCH_H_
#define GFXDEPOT_DB_HOST_SEARCH_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "db/sql/sql.h"
#include "proto/catalog.pb.h"

namespace gfxdepot::db {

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

#endif  // GFXDEPOT_DB_HOST_SEARCH_H_
