#include "db/sql/database.h"

#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace gfxdepot::db {
namespace {

constexpr absl::Duration kIdleLifetime = absl::Minutes(1);

}  // namespace

bool IsPostgresUrl(absl::string_view location) {
  return absl::StartsWith(location, "postgresql://") ||
         absl::StartsWith(location, "postgres://");
}

absl::StatusOr<std::unique_ptr<Sql>> Database::Connect() {
  if (IsPostgresUrl(location_)) {
    return ConnectToPostgres(location_, limits_.deadline);
  }
  if (const absl::MutexLock lock(&mutex_); anchor_ == nullptr) {
    ASSIGN_OR_RETURN(auto anchor, ConnectToSqlite(location_));
    // The index is opened by the first read.
    RETURN_IF_ERROR(anchor->Run("SELECT COUNT(*) FROM sqlite_schema"));
    anchor_ = std::move(anchor);
  }
  return ConnectToSqlite(location_);
}

absl::StatusOr<std::unique_ptr<Sql>> Database::Begin(
    absl::Status (Sql::*begin)()) {
  std::unique_ptr<Sql> connection;
  {
    const absl::MutexLock lock(&mutex_);
    if (!idle_.empty()) {
      connection = std::move(idle_.back().connection);
      idle_.pop_back();
    }
  }
  if (connection != nullptr) {
    if ((*connection.*begin)().ok()) return connection;
    // The server has probably restarted, which broke the other idle ones too.
    const absl::MutexLock lock(&mutex_);
    idle_.clear();
  }
  ASSIGN_OR_RETURN(connection, Connect());
  RETURN_IF_ERROR((*connection.*begin)());
  return connection;
}

absl::Status Database::AwaitRoom() {
  const absl::MutexLock lock(&mutex_);
  const absl::Time deadline = absl::Now() + limits_.deadline;
  while (busy_ >= limits_.connections) {
    if (!freed_.WaitWithDeadline(&mutex_, deadline)) continue;
    return WithReason(
        absl::UnavailableError(absl::StrCat(
            "all ", limits_.connections,
            " connections to the catalog stay busy; see whether it is "
            "overloaded, or raise the server's --db-connections")),
        "CATALOG_UNAVAILABLE");
  }
  ++busy_;
  return absl::OkStatus();
}

absl::Status Database::Transact(absl::Status (Sql::*begin)(), Work work) {
  RETURN_IF_ERROR(AwaitRoom());
  absl::StatusOr<std::unique_ptr<Sql>> connection = Begin(begin);
  absl::Status status =
      connection.ok() ? work(**connection) : connection.status();
  if (!status.ok()) connection = status;

  const absl::MutexLock lock(&mutex_);
  const absl::Time now = absl::Now();
  // After a failover, the idle ones lead to the wrong server too.
  std::erase_if(idle_, [&](const Idle& idle) {
    return absl::IsUnavailable(status) || now - idle.since > kIdleLifetime;
  });
  if (connection.ok()) idle_.push_back({*std::move(connection), now});
  --busy_;
  freed_.Signal();
  return status;
}

absl::Status Database::RunRead(Work work) {
  std::optional<absl::Status> result;
  const absl::Status ended = Transact(&Sql::BeginRead, [&](Sql& sql) {
    result = work(sql);
    return sql.Run("ROLLBACK");
  });
  return result.value_or(ended);
}

absl::Status Database::RunWrite(Work work) {
  PendingWrite mine{work};
  const absl::MutexLock lock(&mutex_);
  pending_.push_back(&mine);
  while (writing_ && !mine.done) written_.Wait(&mutex_);
  if (mine.done) return mine.status;

  writing_ = true;
  const std::vector<PendingWrite*> writes = std::exchange(pending_, {});
  mutex_.Unlock();
  const absl::Status committed = CommitTogether(writes);
  mutex_.Lock();
  for (PendingWrite* write : writes) {
    write->status.Update(committed);
    write->done = true;
  }
  writing_ = false;
  written_.SignalAll();
  return mine.status;
}

absl::Status Database::CommitTogether(
    const std::vector<PendingWrite*>& writes) {
  return Transact(&Sql::BeginWrite, [&](Sql& sql) {
    for (PendingWrite* write : writes) {
      RETURN_IF_ERROR(sql.Run("SAVEPOINT one_write"));
      write->status = write->work(sql);
      if (!write->status.ok()) {
        RETURN_IF_ERROR(sql.Run("ROLLBACK TO SAVEPOINT one_write"));
      }
      RETURN_IF_ERROR(sql.Run("RELEASE SAVEPOINT one_write"));
    }
    return sql.Run("COMMIT");
  });
}

}  // namespace gfxdepot::db
