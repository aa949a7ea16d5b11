#include <endian.h>
#include <postgresql/libpq-fe.h>

#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <unordered_map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "db/sql/sql.h"

namespace gfxdepot::db {
namespace {

// Type numbers, fixed in PostgreSQL's pg_type.
constexpr Oid kBytea = 17;
constexpr Oid kInt8 = 20;
constexpr Oid kInt4 = 23;
constexpr Oid kText = 25;
constexpr int kBinaryFormat = 1;

using Handle = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

// Values in libpq's binary form. It points into the values it was made from.
struct Parameters {
  explicit Parameters(absl::Span<const Value> values)
      : formats(values.size(), kBinaryFormat) {
    numbers.reserve(values.size());
    for (const Value& value : values) {
      if (const auto* number = std::get_if<int64_t>(&value)) {
        numbers.push_back(htobe64(*number));
        Add(kInt8, {reinterpret_cast<const char*>(&numbers.back()), 8});
      } else if (const auto* text = std::get_if<std::string>(&value)) {
        Add(kText, *text);
      } else {
        Add(kBytea, std::get<RawBytes>(value).bytes);
      }
    }
  }

  void Add(Oid type, absl::string_view bytes) {
    types.push_back(type);
    data.push_back(bytes.data());
    sizes.push_back(static_cast<int>(bytes.size()));
  }

  std::vector<uint64_t> numbers;
  std::vector<Oid> types;
  std::vector<const char*> data;
  std::vector<int> sizes;
  std::vector<int> formats;
};

Value ReadValue(const PGresult* result, int row, int column) {
  std::string bytes(PQgetvalue(result, row, column),
                    PQgetlength(result, row, column));
  switch (PQftype(result, column)) {
    case kInt8:
    case kInt4: {
      uint64_t number = 0;
      for (const char byte : bytes) {
        number = number << 8 | static_cast<unsigned char>(byte);
      }
      return bytes.size() == 4 ? static_cast<int32_t>(number)
                               : static_cast<int64_t>(number);
    }
    case kBytea:
      return RawBytes{std::move(bytes)};
    default:
      return bytes;
  }
}

absl::Status Unreachable(const PGconn* handle) {
  return WithReason(absl::UnavailableError(absl::StrCat(
                        "PostgreSQL is unavailable: ",
                        absl::StripAsciiWhitespace(PQerrorMessage(handle)))),
                    "CATALOG_UNAVAILABLE");
}

class PostgresSql : public Sql {
 public:
  explicit PostgresSql(Handle handle) : handle_(std::move(handle)) {}

  absl::StatusOr<Rows> Query(const std::string& sql,
                             absl::Span<const Value> values) override {
    const Parameters parameters(values);
    ASSIGN_OR_RETURN(const std::string name, Prepare(sql, parameters));
    ASSIGN_OR_RETURN(
        const Result result,
        Check(PQexecPrepared(handle_.get(), name.c_str(), values.size(),
                             parameters.data.data(), parameters.sizes.data(),
                             parameters.formats.data(), kBinaryFormat)));
    // The COMMIT of a transaction in which a statement failed "succeeds".
    if (sql == "COMMIT" && sql != PQcmdStatus(result.get())) {
      return absl::InternalError("PostgreSQL rolled the transaction back");
    }
    Rows rows;
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      std::vector<Value> cells;
      cells.reserve(PQnfields(result.get()));
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        cells.push_back(ReadValue(result.get(), row, column));
      }
      rows.emplace_back(std::move(cells));
    }
    return rows;
  }

  absl::Status BeginRead() override {
    return Run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  }

  absl::Status BeginWrite() override {
    // Each statement after the lock must see what earlier writers committed.
    // The lock's number spells "gfxdepot". The timeout frees it if this
    // replica freezes.
    return Check(
               PQexec(handle_.get(),
                      "BEGIN ISOLATION LEVEL READ COMMITTED;"
                      "SET LOCAL idle_in_transaction_session_timeout = '2min';"
                      "SELECT pg_advisory_xact_lock(7450775006124994420)"))
        .status();
  }

  absl::string_view TextType() const override { return R"(TEXT COLLATE "C")"; }

  absl::StatusOr<Rows> FindTable(const std::string& name) override {
    return Query(
        "SELECT 1 FROM pg_tables WHERE tablename = $1 "
        "AND schemaname = current_schema()",
        {name});
  }

 private:
  absl::StatusOr<Result> Check(PGresult* raw) const {
    Result result(raw, PQclear);
    const ExecStatusType status = PQresultStatus(raw);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return result;
    const char* state = PQresultErrorField(raw, PG_DIAG_SQLSTATE);
    // Class 57 is a shutdown or a timeout; 25006 a server that is now a
    // standby.
    if (PQstatus(handle_.get()) != CONNECTION_OK || state == nullptr ||
        absl::StartsWith(state, "57") || std::strcmp(state, "25006") == 0) {
      return Unreachable(handle_.get());
    }
    return absl::InternalError(absl::StrCat(
        "PostgreSQL: ", absl::StripAsciiWhitespace(PQresultErrorMessage(raw))));
  }

  absl::StatusOr<std::string> Prepare(const std::string& sql,
                                      const Parameters& parameters) {
    const auto known = prepared_.find(sql);
    if (known != prepared_.end()) return known->second;
    std::string name = absl::StrCat("s", prepared_.size());
    RETURN_IF_ERROR(
        Check(PQprepare(handle_.get(), name.c_str(), sql.c_str(),
                        parameters.types.size(), parameters.types.data()))
            .status());
    prepared_.emplace(sql, name);
    return name;
  }

  Handle handle_;
  std::unordered_map<std::string, std::string> prepared_;
};

// libpq's own message for a bad URL would quote it, password and all.
absl::Status CheckUrl(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (options == nullptr) {
    return absl::InvalidArgumentError(
        "the database URL is malformed; write "
        "postgresql://USER@HOST:PORT/NAME");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Sql>> ConnectToPostgres(const std::string& url) {
  RETURN_IF_ERROR(CheckUrl(url));
  // Defaults that notice a dead server in seconds. The URL, being last, wins.
  const std::array<const char*, 8> keys = {
      "connect_timeout", "tcp_user_timeout",
      "keepalives_idle", "keepalives_interval",
      "client_encoding", "fallback_application_name",
      "dbname",          nullptr};
  const std::array<const char*, 8> settings = {
      "3", "10000", "5", "2", "UTF8", "gfxdepot", url.c_str(), nullptr};
  Handle handle(PQconnectdbParams(keys.data(), settings.data(), 1), PQfinish);
  if (PQstatus(handle.get()) != CONNECTION_OK) return Unreachable(handle.get());
  PQsetNoticeProcessor(handle.get(), [](void*, const char*) {}, nullptr);
  return std::make_unique<PostgresSql>(std::move(handle));
}

}  // namespace gfxdepot::db
