#ifndef GFXDEPOT_DB_AUDIT_H_
#define GFXDEPOT_DB_AUDIT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "db/sql/sql.h"
#include "proto/catalog.pb.h"

namespace gfxdepot::db {

// See v1::AuditEvent.
struct Deed {
  std::string actor;
  std::string action;
  std::string subject = {};
  std::string detail = {};
};

// Call it in the transaction that does the deed.
absl::Status Audit(Sql& sql, const Deed& deed, absl::Time time);

// Newest first.
absl::StatusOr<std::vector<v1::AuditEvent>> ListAuditEvents(Sql& sql,
                                                            int64_t before_id,
                                                            int64_t limit);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_AUDIT_H_
