#include <sqlite3.h>

#include <memory>
#include <string>
#include <unordered_map>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "db/sql/sql.h"

namespace gfxdepot::db {
namespace {

constexpr int kLockWaitMilliseconds = 30'000;

using Handle = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

int Bind(sqlite3_stmt* statement, int index, const Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(),
                               SQLITE_STATIC, SQLITE_UTF8);
  }
  const std::string& bytes = std::get<RawBytes>(value).bytes;
  return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(),
                             SQLITE_STATIC);
}

Row ReadRow(sqlite3_stmt* statement) {
  std::vector<Value> values;
  for (int i = 0; i < sqlite3_column_count(statement); ++i) {
    const int type = sqlite3_column_type(statement, i);
    if (type != SQLITE_TEXT && type != SQLITE_BLOB) {
      values.emplace_back(int64_t{sqlite3_column_int64(statement, i)});
      continue;
    }
    const auto* data =
        static_cast<const char*>(sqlite3_column_blob(statement, i));
    std::string bytes(data, data + sqlite3_column_bytes(statement, i));
    values.push_back(type == SQLITE_TEXT ? Value(std::move(bytes))
                                         : RawBytes{std::move(bytes)});
  }
  return Row(std::move(values));
}

class SqliteSql : public Sql {
 public:
  SqliteSql(Handle handle, std::string path)
      : handle_(std::move(handle)), path_(std::move(path)) {}

  absl::StatusOr<Rows> Query(const std::string& sql,
                             absl::Span<const Value> values) override {
    ASSIGN_OR_RETURN(sqlite3_stmt* const statement, Prepare(sql));
    const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
    for (size_t i = 0; i < values.size(); ++i) {
      // SQLite takes "$2" for a name, and numbers names as they first appear.
      const int index = sqlite3_bind_parameter_index(
          statement, absl::StrCat("$", i + 1).c_str());
      if (Bind(statement, index, values[i]) != SQLITE_OK) return LastError();
    }
    Rows rows;
    int step = SQLITE_OK;
    while ((step = sqlite3_step(statement)) == SQLITE_ROW) {
      rows.push_back(ReadRow(statement));
    }
    if (step != SQLITE_DONE) return LastError();
    return rows;
  }

  absl::Status BeginRead() override { return Run("BEGIN"); }
  absl::Status BeginWrite() override {
    // If opening for writing fails, even for a moment, SQLite settles for
    // reading. Failing here has the pool replace the connection.
    if (sqlite3_db_readonly(handle_.get(), "main") == 1) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the catalog ", path_,
          " cannot be opened for writing; check its owner, and that its disk "
          "is writable and not full"));
    }
    return Run("BEGIN IMMEDIATE");
  }

  absl::string_view TextType() const override { return "TEXT"; }

  absl::StatusOr<Rows> FindTable(const std::string& name) override {
    return Query("SELECT 1 FROM sqlite_schema WHERE name = $1", {name});
  }

  absl::Status LastError() const {
    const std::string message = absl::StrCat("the catalog ", path_, ": ",
                                             sqlite3_errmsg(handle_.get()));
    switch (sqlite3_errcode(handle_.get())) {
      case SQLITE_BUSY:
        return absl::UnavailableError(message);
      case SQLITE_FULL:
        return absl::ResourceExhaustedError(message + "; free some space");
      case SQLITE_CORRUPT:
      case SQLITE_NOTADB:
        return absl::InternalError(message + "; restore it from a backup");
      default:
        return absl::InternalError(message);
    }
  }

 private:
  absl::StatusOr<sqlite3_stmt*> Prepare(const std::string& sql) {
    const auto known = prepared_.find(sql);
    if (known != prepared_.end()) return known->second.get();
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v3(handle_.get(), sql.c_str(), -1,
                           SQLITE_PREPARE_PERSISTENT, &statement,
                           nullptr) != SQLITE_OK) {
      return LastError();
    }
    prepared_.emplace(sql, Statement(statement, sqlite3_finalize));
    return statement;
  }

  Handle handle_;
  std::string path_;
  std::unordered_map<std::string, Statement> prepared_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Sql>> ConnectToSqlite(const std::string& path) {
  sqlite3* handle = nullptr;
  const int opened = sqlite3_open_v2(
      path.c_str(), &handle,
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
      nullptr);
  auto connection =
      std::make_unique<SqliteSql>(Handle(handle, sqlite3_close), path);
  if (opened != SQLITE_OK) return connection->LastError();
  sqlite3_busy_timeout(handle, kLockWaitMilliseconds);
  // Of two that set up a new file at once, one fails without waiting.
  const absl::Time deadline =
      absl::Now() + absl::Milliseconds(kLockWaitMilliseconds);
  absl::Status status;
  do {
    status = connection->Run("PRAGMA journal_mode = WAL");
  } while (absl::IsUnavailable(status) && absl::Now() < deadline);
  RETURN_IF_ERROR(status);
  // With less than FULL, a power cut can undo an acknowledged commit.
  RETURN_IF_ERROR(connection->Run("PRAGMA synchronous = FULL"));
  RETURN_IF_ERROR(connection->Run("PRAGMA foreign_keys = ON"));
  return connection;
}

}  // namespace gfxdepot::db
