// One connection to an SQL engine. Queries are written once, in the SQL that
// SQLite and PostgreSQL share, with $1, $2... for values and with columns of
// type BIGINT, TEXT or BYTEA that are never NULL.

#ifndef GFXDEPOT_DB_SQL_SQL_H_
#define GFXDEPOT_DB_SQL_SQL_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "absl/types/span.h"

namespace gfxdepot::db {

struct RawBytes {
  std::string bytes;

  friend bool operator==(const RawBytes&, const RawBytes&) = default;
};

using Value = std::variant<int64_t, std::string, RawBytes>;

class Row {
 public:
  explicit Row(std::vector<Value> values) : values_(std::move(values)) {}

  int64_t Int(size_t column) const {
    return std::get<int64_t>(values_[column]);
  }
  const std::string& Text(size_t column) const {
    return std::get<std::string>(values_[column]);
  }
  const std::string& Bytes(size_t column) const {
    return std::get<RawBytes>(values_[column]).bytes;
  }
  const std::vector<Value>& values() const { return values_; }

 private:
  std::vector<Value> values_;
};

using Rows = std::vector<Row>;

// For one thread at a time. A server that is lost, silent or no longer the
// primary gives kUnavailable, to that call and to all later ones.
class Sql {
 public:
  virtual ~Sql() = default;

  // Runs one statement. Each distinct `sql` stays prepared.
  virtual absl::StatusOr<Rows> Query(const std::string& sql,
                                     absl::Span<const Value> values) = 0;

  absl::Status Run(const std::string& sql,
                   absl::Span<const Value> values = {}) {
    return Query(sql, values).status();
  }

  // Begins a transaction that sees one unchanging state.
  virtual absl::Status BeginRead() = 0;
  // Begins a transaction once no other writer, in any process, has one.
  virtual absl::Status BeginWrite() = 0;

  // OK if a write could begin, as far as is known without one.
  virtual absl::Status CheckWritable() { return absl::OkStatus(); }

  // kFailedPrecondition unless it can hold any text.
  virtual absl::Status CheckEncoding() { return absl::OkStatus(); }

  // The column type for text that compares byte by byte, as std::string does.
  virtual absl::string_view TextType() const = 0;

  // One row if there is such a table, and otherwise none.
  virtual absl::StatusOr<Rows> FindTable(const std::string& name) = 0;
};

// "$1, $2, $3".
inline std::string Placeholders(size_t count, size_t first = 1) {
  std::string list;
  for (size_t i = 0; i < count; ++i) {
    list += (i == 0 ? "$" : ", $") + std::to_string(first + i);
  }
  return list;
}

absl::StatusOr<std::unique_ptr<Sql>> ConnectToSqlite(const std::string& path);

// Each statement may take `deadline`.
absl::StatusOr<std::unique_ptr<Sql>> ConnectToPostgres(const std::string& url,
                                                       absl::Duration deadline);

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_SQL_SQL_H_
