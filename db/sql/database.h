// Transactions over a pool of connections. Thread-safe.
//
// Writers take turns, across all processes, on either engine. So a write
// transaction can read, decide and write with no further locking.

#ifndef GFXDEPOT_DB_SQL_DATABASE_H_
#define GFXDEPOT_DB_SQL_DATABASE_H_

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "db/sql/sql.h"

namespace gfxdepot::db {

bool IsPostgresUrl(absl::string_view location);

struct Limits {
  // Further transactions wait for one of them.
  int64_t connections = 16;
  // For a statement of PostgreSQL's, and for that wait.
  absl::Duration deadline = absl::Minutes(1);
};

class Database {
 public:
  // `location` is a postgresql:// URL, or the path of an SQLite file.
  explicit Database(std::string location, Limits limits = {})
      : location_(std::move(location)), limits_(limits) {}

  // Both return what `body(Sql&, args...)` returns: a Status or a StatusOr.
  template <typename Body, typename... Args>
  auto Read(Body body, const Args&... args) {
    return Returning(&Database::RunRead, body, args...);
  }

  // All or nothing, and durable once it returns OK. Concurrent writes share
  // one commit, so `body` may run on another thread. It must not call Write.
  template <typename Body, typename... Args>
  auto Write(Body body, const Args&... args) {
    return Returning(&Database::RunWrite, body, args...);
  }

  // OK if it answers, and is no standby.
  absl::Status CheckWritable() {
    return RunRead([](Sql& sql) { return sql.CheckWritable(); });
  }

 private:
  using Work = absl::FunctionRef<absl::Status(Sql&)>;

  struct PendingWrite {
    Work work;
    absl::Status status = {};
    bool done = false;
  };

  struct Idle {
    std::unique_ptr<Sql> connection;
    absl::Time since;
  };

  template <typename Body, typename... Args>
  auto Returning(absl::Status (Database::*run)(Work), Body& body,
                 const Args&... args) {
    using Result = std::invoke_result_t<Body&, Sql&, const Args&...>;
    if constexpr (std::is_same_v<Result, absl::Status>) {
      return (this->*run)([&](Sql& sql) { return body(sql, args...); });
    } else {
      Result result;
      const absl::Status status = (this->*run)([&](Sql& sql) {
        result = body(sql, args...);
        return result.status();
      });
      return status.ok() ? std::move(result) : Result(status);
    }
  }

  absl::Status RunRead(Work work);
  absl::Status RunWrite(Work work);
  absl::Status CommitTogether(const std::vector<PendingWrite*>& writes);

  absl::StatusOr<std::unique_ptr<Sql>> Connect();
  absl::StatusOr<std::unique_ptr<Sql>> Begin(absl::Status (Sql::*begin)());
  // Runs `work`, which ends the transaction, on a connection of its own. If it
  // fails, the connection is closed, which rolls everything back.
  absl::Status Transact(absl::Status (Sql::*begin)(), Work work);
  absl::Status AwaitRoom();

  const std::string location_;
  const Limits limits_;
  absl::Mutex mutex_;
  // SQLite's connections share one index of the log, which the first opens and
  // the last deletes. Opened again on a full disk, it would be read-only for
  // all of them. This connection does nothing but keep it open.
  std::unique_ptr<Sql> anchor_ ABSL_GUARDED_BY(mutex_);
  // The one that was used last is last.
  std::vector<Idle> idle_ ABSL_GUARDED_BY(mutex_);
  int64_t busy_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::CondVar freed_;
  std::vector<PendingWrite*> pending_ ABSL_GUARDED_BY(mutex_);
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  absl::CondVar written_;
};

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_SQL_DATABASE_H_
