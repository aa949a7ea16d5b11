
#include "absl/strings/str_cat.h"
#include "db/hosts.h"
#include "db/record.h"
#include "policy/channel/cohort.h"
#include "policy/resolve.h"

namespace gfxdepot::db {
namespace {

std::string LabelTag(const std::string& label) { return "label " + label; }
std::string ChannelTag(const std::string& name) { return "channel " + name; }
std::string ProcessorTag(const std::string& name) {
  return "processor " + name;
}

std::vector<std::string> TagsOf(const HostFilter& filter) {
  std::vector<std::string> tags;
  tags.reserve(filter.labels.size());
  for (const std::string& label : filter.labels) {
    tags.push_back(LabelTag(label));
  }
  if (!filter.processor.empty()) tags.push_back(ProcessorTag(filter.processor));
  if (!filter.channel.empty()) tags.push_back(ChannelTag(filter.channel));
  return tags;
}

// One page, of one cohort unless `cohort_id` is empty. Each form of the query
// walks an index that is already in the order of names.
absl::StatusOr<std::vector<std::string>> FindPage(Sql& sql,
                                                  const HostFilter& filter,
                                                  const std::string& cohort_id,
                                                  const std::string& after_name,
                                                  int64_t limit) {
  std::vector<Value> values = {after_name, limit, int64_t{filter.state},
                               absl::ToUnixSeconds(filter.seen_since),
                               absl::ToUnixSeconds(filter.seen_before)};
  const auto add = [&values](const std::string& text) {
    values.emplace_back(text);
    return absl::StrCat("$", values.size());
  };
  std::vector<std::string> tags = TagsOf(filter);
  std::string key = "name";
  std::string source = "hosts WHERE TRUE";
  if (!cohort_id.empty()) {
    source = "hosts WHERE live + 0 = 1 AND cohort_id = " + add(cohort_id);
  } else if (!tags.empty()) {
    key = "walked.host";
    source =
        "host_tags walked JOIN hosts ON name = walked.host WHERE walked.tag "
        "= " +
        add(tags.front());
    tags.erase(tags.begin());
  }
  for (const std::string& tag : tags) {
    absl::StrAppend(&source,
                    " AND EXISTS (SELECT 1 FROM host_tags other WHERE "
                    "other.host = name AND other.tag = ",
                    add(tag), ")");
  }
  return QueryTexts(
      sql,
      absl::StrCat("SELECT name FROM ", source, " AND ", key,
                   " > $1 AND $3 IN (0, state) AND seen_time >= $4 AND "
                   "seen_time < $5 ORDER BY ",
                   key, " LIMIT $2"),
      values);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> FindHostNames(
    Sql& sql, const HostFilter& filter, const std::string& after_name,
    int64_t limit) {
  if (filter.cohort_ids.empty()) {
    return FindPage(sql, filter, "", after_name, limit);
  }
  std::set<std::string> names;
  for (const std::string& cohort_id : filter.cohort_ids) {
    ASSIGN_OR_RETURN(const auto page,
                     FindPage(sql, filter, cohort_id, after_name, limit));
    names.insert(page.begin(), page.end());
    while (std::ssize(names) > limit) names.erase(std::prev(names.end()));
  }
  return std::vector(names.begin(), names.end());
}

absl::StatusOr<v1::Host> LoadHost(Sql& sql, const std::string& name) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query("SELECT record, state, seen_time, live, cohort_id FROM hosts "
                "JOIN reports ON host = name WHERE name = $1",
                {name}));
  if (rows.empty()) {
    return WithReason(
        absl::NotFoundError(absl::StrCat("no host named \"", name,
                                         "\" has reported; see `host list`")),
        "NO_SUCH_HOST");
  }
  v1::Host host;
  host.set_name(name);
  ASSIGN_OR_RETURN(*host.mutable_report(), Decode<v1::HostReport>(rows[0], 0));
  host.set_state(static_cast<v1::Host::State>(rows[0].Int(1)));
  host.mutable_last_seen_time()->set_seconds(rows[0].Int(2));
  host.set_live(rows[0].Int(3) != 0);
  host.set_cohort_id(rows[0].Text(4));
  return host;
}

absl::StatusOr<std::vector<v1::ValidationResult>> LoadHistory(
    Sql& sql, const std::string& name) {
  return QueryRecords<v1::ValidationResult>(
      sql, "SELECT record FROM results WHERE host = $1 ORDER BY sequence DESC",
      {name});
}

std::set<std::string> TagsOf(const v1::HostReport& report) {
  std::set<std::string> tags = {ChannelTag(report.channel())};
  for (const std::string& label : policy::LabelsOf(report)) {
    tags.insert(LabelTag(label));
  }
  for (const auto& processor : policy::ProcessorsOf(report.profile())) {
    tags.insert(ProcessorTag(processor.name()));
  }
  return tags;
}

}  // namespace gfxdepot::db
