// Between columns and the values that they hold.

#ifndef GFXDEPOT_DB_RECORD_H_
#define GFXDEPOT_DB_RECORD_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/message.h"
#include "base/status.h"
#include "db/sql/sql.h"

namespace gfxdepot::db {

inline RawBytes Encode(const google::protobuf::MessageLite& message) {
  return {StableBytes(message)};
}

inline absl::Status DecodeInto(const Row& row, size_t column,
                               google::protobuf::MessageLite& message) {
  if (message.ParseFromString(row.Bytes(column))) return absl::OkStatus();
  return absl::InternalError("the catalog holds a damaged " +
                             message.GetTypeName() +
                             "; restore it from a backup");
}

template <typename Message>
absl::StatusOr<Message> Decode(const Row& row, size_t column) {
  Message message;
  RETURN_IF_ERROR(DecodeInto(row, column, message));
  return message;
}

// The messages in the first column of a query's rows.
template <typename Message>
absl::StatusOr<std::vector<Message>> QueryRecords(
    Sql& sql, const std::string& query, absl::Span<const Value> values = {}) {
  ASSIGN_OR_RETURN(const Rows rows, sql.Query(query, values));
  std::vector<Message> messages;
  for (const Row& row : rows) {
    ASSIGN_OR_RETURN(messages.emplace_back(), Decode<Message>(row, 0));
  }
  return messages;
}

// The same for a query that gives at most one row.
template <typename Message>
absl::StatusOr<std::optional<Message>> QueryRecord(
    Sql& sql, const std::string& query, absl::Span<const Value> values) {
  ASSIGN_OR_RETURN(auto messages, QueryRecords<Message>(sql, query, values));
  if (messages.empty()) return std::nullopt;
  return std::move(messages[0]);
}

inline absl::StatusOr<std::vector<std::string>> QueryTexts(
    Sql& sql, const std::string& query, absl::Span<const Value> values) {
  ASSIGN_OR_RETURN(const Rows rows, sql.Query(query, values));
  std::vector<std::string> texts;
  texts.reserve(rows.size());
  for (const Row& row : rows) texts.push_back(row.Text(0));
  return texts;
}

}  // namespace gfxdepot::db

#endif  // GFXDEPOT_DB_RECORD_H_
