#include "db/sql/database.h"

#include "absl/strings/match.h"

namespace gfxdepot::db {

bool IsPostgresUrl(absl::string_view location) {
  return absl::StartsWith(location, "postgresql://") ||
         absl::StartsWith(location, "postgres://");
}

absl::StatusOr<std::unique_ptr<Sql>> Database::Connect() {
  if (IsPostgresUrl(location_)) return ConnectToPostgres(location_);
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
      connection = std::move(idle_.back());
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

absl::Status Database::End(std::unique_ptr<Sql> connection, const char* verb) {
  RETURN_IF_ERROR(connection->Run(verb));
  const absl::MutexLock lock(&mutex_);
  idle_.push_back(std::move(connection));
  return absl::OkStatus();
}

absl::Status Database::RunRead(Work work) {
  ASSIGN_OR_RETURN(auto connection, Begin(&Sql::BeginRead));
  absl::Status status = work(*connection);
  End(std::move(connection), "ROLLBACK").IgnoreError();
  return status;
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

// An early return closes the connection, which rolls everything back.
absl::Status Database::CommitTogether(
    const std::vector<PendingWrite*>& writes) {
  ASSIGN_OR_RETURN(auto connection, Begin(&Sql::BeginWrite));
  for (PendingWrite* write : writes) {
    RETURN_IF_ERROR(connection->Run("SAVEPOINT one_write"));
    write->status = write->work(*connection);
    if (!write->status.ok()) {
      RETURN_IF_ERROR(connection->Run("ROLLBACK TO SAVEPOINT one_write"));
    }
    RETURN_IF_ERROR(connection->Run("RELEASE SAVEPOINT one_write"));
  }
  return End(std::move(connection), "COMMIT");
}

}  // namespace gfxdepot::db
