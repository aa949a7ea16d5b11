#include <endian.h>
#include <poll.h>
#include <postgresql/libpq-fe.h>

#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "base/status.h"
#include "db/sql/sql.h"
#include "os/this_process.h"

namespace gfxdepot::db {
namespace {

// Type numbers, fixed in PostgreSQL's pg_type.
constexpr Oid kBytea = 17;
constexpr Oid kInt8 = 20;
constexpr Oid kInt4 = 23;
constexpr Oid kText = 25;
constexpr int kBinaryFormat = 1;
// For statements that wait for nothing and do no work.
constexpr absl::Duration kPromptly = absl::Seconds(5);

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

absl::Status Unreachable(absl::string_view why) {
  return WithReason(
      absl::UnavailableError(absl::StrCat("PostgreSQL is unavailable: ",
                                          absl::StripAsciiWhitespace(why))),
      "CATALOG_UNAVAILABLE");
}

class PostgresSql : public Sql {
 public:
  PostgresSql(Handle handle, absl::Duration deadline)
      : handle_(std::move(handle)), deadline_(deadline) {}

  absl::Status SetUp() {
    PQsetNoticeProcessor(handle_.get(), [](void*, const char*) {}, nullptr);
    PQsetnonblocking(handle_.get(), 1);
    // With synchronous_commit off, a crash undoes acknowledged commits.
    return Execute(
        absl::StrCat(
            "SET statement_timeout = ", absl::ToInt64Milliseconds(deadline_),
            "; SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"),
        kPromptly);
  }

  absl::StatusOr<Rows> Query(const std::string& sql,
                             absl::Span<const Value> values) override {
    RETURN_IF_ERROR(failure_);
    const Parameters parameters(values);
    ASSIGN_OR_RETURN(const std::string name, Prepare(sql, parameters));
    ASSIGN_OR_RETURN(const Result result,
                     Await(PQsendQueryPrepared(
                               handle_.get(), name.c_str(), values.size(),
                               parameters.data.data(), parameters.sizes.data(),
                               parameters.formats.data(), kBinaryFormat),
                           deadline_));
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
    return Execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
                   kPromptly);
  }

  absl::Status BeginWrite() override {
    // Each statement after the lock must see what earlier writers committed.
    // The lock's number spells "gfxdepot". The timeout frees it if this
    // replica freezes.
    return Execute(
        "BEGIN ISOLATION LEVEL READ COMMITTED;"
        "SET LOCAL idle_in_transaction_session_timeout = '20s';"
        "SELECT pg_advisory_xact_lock(7450775006124994420)",
        deadline_);
  }

  absl::Status CheckWritable() override {
    ASSIGN_OR_RETURN(
        const Rows rows,
        Query("SELECT 1 WHERE pg_is_in_recovery() OR "
              "current_setting('default_transaction_read_only') = 'on'",
              {}));
    return rows.empty() ? absl::OkStatus() : Fail("it takes no writes");
  }

  absl::Status CheckEncoding() override {
    const absl::string_view encoding =
        PQparameterStatus(handle_.get(), "server_encoding");
    if (encoding == "UTF8" || encoding == "SQL_ASCII") return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        "the database has the encoding ", encoding,
        ", which cannot hold all names; make one with `createdb -E UTF8`"));
  }

  absl::string_view TextType() const override { return R"(TEXT COLLATE "C")"; }

  absl::StatusOr<Rows> FindTable(const std::string& name) override {
    return Query(
        "SELECT 1 FROM pg_tables WHERE tablename = $1 "
        "AND schemaname = current_schema()",
        {name});
  }

 private:
  absl::Status Fail(absl::string_view why) {
    failure_ = Unreachable(why);
    return failure_;
  }

  absl::Status Execute(const std::string& sql, absl::Duration limit) {
    RETURN_IF_ERROR(failure_);
    return Await(PQsendQuery(handle_.get(), sql.c_str()), limit).status();
  }

  // The last result of what was `sent`. libpq's blocking calls would wait for
  // ever for a server that is frozen.
  absl::StatusOr<Result> Await(int sent, absl::Duration limit) {
    PGconn* const handle = handle_.get();
    if (sent == 0) return Fail(PQerrorMessage(handle));
    Result last(nullptr, PQclear);
    while (true) {
      const int unsent = PQflush(handle);
      if (unsent < 0) return Fail(PQerrorMessage(handle));
      if (unsent == 0 && PQisBusy(handle) == 0) {
        PGresult* const next = PQgetResult(handle);
        if (next == nullptr) return Check(std::move(last));
        last.reset(next);
        continue;
      }
      pollfd socket = {.fd = PQsocket(handle), .events = POLLIN, .revents = 0};
      if (unsent > 0) socket.events |= POLLOUT;
      if (poll(&socket, 1, absl::ToInt64Milliseconds(limit)) == 0) {
        return Fail("it has not answered for " + absl::FormatDuration(limit));
      }
      if (PQconsumeInput(handle) == 0) return Fail(PQerrorMessage(handle));
    }
  }

  absl::StatusOr<Result> Check(Result result) {
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return result;
    const char* field = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
    const absl::string_view state = field == nullptr ? "" : field;
    // Class 57 is a shutdown or a timeout; 25006 a server that is now a
    // standby.
    if (PQstatus(handle_.get()) != CONNECTION_OK || state.empty() ||
        absl::StartsWith(state, "57") || state == "25006") {
      return Fail(PQerrorMessage(handle_.get()));
    }
    const std::string message =
        absl::StrCat("PostgreSQL: ",
                     PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY));
    if (state != "42501") return absl::InternalError(message);
    return absl::FailedPreconditionError(message +
                                         "; give a user who owns the database");
  }

  absl::StatusOr<std::string> Prepare(const std::string& sql,
                                      const Parameters& parameters) {
    const auto known = prepared_.find(sql);
    if (known != prepared_.end()) return known->second;
    // Named by its text, so that no pooler can make it run another statement.
    std::string name = Digest::Of(sql).hex().substr(0, 32);
    RETURN_IF_ERROR(
        Await(PQsendPrepare(handle_.get(), name.c_str(), sql.c_str(),
                            parameters.types.size(), parameters.types.data()),
              deadline_)
            .status());
    prepared_.emplace(sql, name);
    return name;
  }

  Handle handle_;
  const absl::Duration deadline_;
  absl::Status failure_;
  std::unordered_map<std::string, std::string> prepared_;
};

// Nothing if libpq is to take `variable` instead.
const char* Unless(const char* variable, const char* setting) {
  return GetVariable(variable).value_or("").empty() ? setting : "";
}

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

absl::StatusOr<std::unique_ptr<Sql>> ConnectToPostgres(
    const std::string& url, absl::Duration deadline) {
  RETURN_IF_ERROR(CheckUrl(url));
  // Defaults that notice a dead server in seconds, and pass over a standby. The
  // URL, being last, wins.
  const std::vector<std::pair<const char*, const char*>> settings = {
      {"connect_timeout", Unless("PGCONNECT_TIMEOUT", "3")},
      {"target_session_attrs", Unless("PGTARGETSESSIONATTRS", "read-write")},
      {"tcp_user_timeout", "10000"},
      {"keepalives_idle", "5"},
      {"keepalives_interval", "2"},
      {"client_encoding", "UTF8"},
      {"fallback_application_name", "gfxdepot"},
      {"dbname", url.c_str()},
      {nullptr, nullptr}};
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : settings) {
    keys.push_back(key);
    values.push_back(value);
  }
  Handle handle(PQconnectdbParams(keys.data(), values.data(), 1), PQfinish);
  if (PQstatus(handle.get()) != CONNECTION_OK) {
    return Unreachable(PQerrorMessage(handle.get()));
  }
  auto connection = std::make_unique<PostgresSql>(std::move(handle), deadline);
  RETURN_IF_ERROR(connection->SetUp());
  return connection;
}

}  // namespace gfxdepot::db
