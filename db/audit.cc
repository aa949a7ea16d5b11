#include "db/audit.h"

#include "db/counters.h"
#include "db/record.h"

namespace gfxdepot::db {

absl::Status Audit(Sql& sql, const Deed& deed, absl::Time time) {
  ASSIGN_OR_RETURN(const int64_t id, Advance(sql, Counter::kSequence));
  v1::AuditEvent event;
  event.set_id(id);
  *event.mutable_create_time() = ToTimestamp(time);
  event.set_actor(deed.actor);
  event.set_action(deed.action);
  event.set_subject(deed.subject);
  event.set_detail(deed.detail);
  return sql.Run("INSERT INTO audit_events VALUES ($1, $2)",
                 {id, Encode(event)});
}

absl::StatusOr<std::vector<v1::AuditEvent>> ListAuditEvents(Sql& sql,
                                                            int64_t before_id,
                                                            int64_t limit) {
  return QueryRecords<v1::AuditEvent>(
      sql,
      "SELECT record FROM audit_events WHERE id < $1 ORDER BY id DESC LIMIT $2",
      {before_id, limit});
}

}  // namespace gfxdepot::db
