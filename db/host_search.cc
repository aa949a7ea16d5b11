#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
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

// The conditions of a query, with their values.
class Conditions {
 public:
  // Returns its placeholder.
  std::string Bind(Value value) {
    values_.push_back(std::move(value));
    return absl::StrCat("$", values_.size());
  }
  std::string Bind(absl::Time time) { return Bind(absl::ToUnixSeconds(time)); }

  void Add(const std::string& condition) {
    absl::StrAppend(&text_, " AND ", condition);
  }

  // The first so many values of `key` after `last`.
  absl::StatusOr<std::vector<std::string>> Page(Sql& sql,
                                                const std::string& source,
                                                const std::string& key,
                                                const std::string& last,
                                                int64_t limit) {
    const std::string after = Bind(last);
    const std::string query = absl::StrCat(
        "SELECT DISTINCT ", key, " FROM ", source, " WHERE ", key, " > ", after,
        text_, " ORDER BY ", key, " LIMIT ", Bind(limit));
    return QueryTexts(sql, query, values_);
  }

 private:
  std::string text_;
  std::vector<Value> values_;
};

void AddNamePart(const HostFilter& filter, const std::string& column,
                 Conditions& where) {
  if (filter.name_part.empty()) return;
  const std::string part =
      absl::StrReplaceAll(absl::AsciiStrToLower(filter.name_part),
                          {{"!", "!!"}, {"%", "!%"}, {"_", "!_"}});
  // In a further root's key, it must come before the space.
  where.Add(absl::StrCat("LOWER(", column, ") || ' ' LIKE CASE WHEN ", column,
                         " LIKE '% %' THEN ", where.Bind("%" + part + "% % "),
                         " ELSE ", where.Bind("%" + part + "%"),
                         " END ESCAPE '!'"));
}

// Of the table `switches`.
std::string Ran(const HostFilter::Installed& asked, Conditions& where) {
  std::string text = "switches.name = " + where.Bind(asked.name);
  if (!asked.version.empty()) {
    text += " AND version = " + where.Bind(asked.version);
  }
  text += " AND start_time <= " + where.Bind(asked.until);
  return text + " AND end_time > " + where.Bind(asked.since);
}

std::string HasRecord(const HostFilter::Record& asked, Conditions& where) {
  std::string text =
      "EXISTS (SELECT 1 FROM rollout_hosts own WHERE own.host = hosts.name";
  text += " AND artifact_id = " + where.Bind(asked.artifact_id);
  text += " AND channel = " + where.Bind(asked.channel);
  // So that it is looked up by its host.
  text += " AND state + 0 = " + where.Bind(int64_t{asked.state});
  if (!asked.processor.empty()) {
    text += " AND processors LIKE " + where.Bind("% " + asked.processor + " %");
  }
  return text + ")";
}

bool AsksOnlyForHistory(const HostFilter& filter) {
  return filter.installed && TagsOf(filter).empty() && !filter.live &&
         !filter.cohort_ids && !filter.record &&
         filter.seen_since == absl::InfinitePast() &&
         filter.seen_before == absl::InfiniteFuture();
}

// One page, of one cohort unless `cohort_id` is empty. Each form of the query
// walks an index that is already in the order of names.
absl::StatusOr<std::vector<std::string>> FindPage(Sql& sql,
                                                  const HostFilter& filter,
                                                  const std::string& cohort_id,
                                                  const std::string& after_key,
                                                  int64_t limit) {
  Conditions where;
  std::vector<std::string> tags = TagsOf(filter);
  std::string key = "hosts.name";
  std::string source = "hosts";
  if (!cohort_id.empty()) {
    where.Add("cohort_id = " + where.Bind(cohort_id));
  } else if (!tags.empty()) {
    key = "walked.host";
    source = "host_tags walked JOIN hosts ON name = walked.host";
    where.Add("walked.tag = " + where.Bind(tags.front()));
    tags.erase(tags.begin());
  }
  for (const std::string& tag : tags) {
    where.Add(
        "EXISTS (SELECT 1 FROM host_tags other WHERE other.host = name AND "
        "other.tag = " +
        where.Bind(tag) + ")");
  }
  if (filter.live) where.Add("live + 0 = 1");
  where.Add("seen_time >= " + where.Bind(filter.seen_since));
  where.Add("seen_time < " + where.Bind(filter.seen_before));
  AddNamePart(filter, "hosts.name", where);
  if (filter.record) where.Add(HasRecord(*filter.record, where));
  if (filter.installed) {
    where.Add(
        "EXISTS (SELECT 1 FROM switches WHERE switches.host = hosts.name AND " +
        Ran(*filter.installed, where) + ")");
  }
  return where.Page(sql, source, key, after_key, limit);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> FindRootKeys(
    Sql& sql, const HostFilter& filter, const std::string& after_key,
    int64_t limit) {
  if (AsksOnlyForHistory(filter)) {
    Conditions where;
    where.Add(Ran(*filter.installed, where));
    AddNamePart(filter, "host", where);
    return where.Page(sql, "switches", "host", after_key, limit);
  }
  if (!filter.cohort_ids) return FindPage(sql, filter, "", after_key, limit);
  std::set<std::string> names;
  for (const std::string& cohort_id : *filter.cohort_ids) {
    ASSIGN_OR_RETURN(const auto page,
                     FindPage(sql, filter, cohort_id, after_key, limit));
    names.insert(page.begin(), page.end());
    while (std::ssize(names) > limit) names.erase(std::prev(names.end()));
  }
  return std::vector(names.begin(), names.end());
}

absl::StatusOr<std::vector<std::string>> FindHostNames(
    Sql& sql, const HostFilter& filter, const std::string& after_name,
    int64_t limit) {
  std::vector<std::string> names;
  for (std::string last = after_name; std::ssize(names) < limit;) {
    const int64_t wanted = limit - std::ssize(names);
    ASSIGN_OR_RETURN(const auto keys,
                     FindRootKeys(sql, filter, EndOfKeys(last), wanted));
    for (const std::string& key : keys) {
      if (HostOfKey(key) != last) names.push_back(last = HostOfKey(key));
    }
    if (std::ssize(keys) < wanted) break;
  }
  return names;
}

absl::StatusOr<v1::Host> LoadHost(Sql& sql, const std::string& name) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      sql.Query("SELECT record, seen_time, live, cohort_id FROM hosts "
                "JOIN reports ON host = name WHERE name = $1",
                {name}));
  if (rows.empty()) {
    return WithReason(
        absl::NotFoundError(absl::StrCat("no host named \"", name,
                                         "\" has reported; see `host list`")),
        "NO_SUCH_HOST");
  }
  v1::Host host;
  host.set_name(HostOfKey(name));
  ASSIGN_OR_RETURN(*host.mutable_report(), Decode<v1::HostReport>(rows[0], 0));
  host.mutable_last_seen_time()->set_seconds(rows[0].Int(1));
  host.set_live(rows[0].Int(2) != 0);
  host.set_cohort_id(rows[0].Text(3));
  return host;
}

absl::StatusOr<std::vector<v1::ValidationResult>> LoadHistory(
    Sql& sql, const std::string& name) {
  return QueryRecords<v1::ValidationResult>(
      sql,
      "SELECT record FROM results WHERE host >= $1 AND host < $2 "
      "ORDER BY host, sequence DESC",
      {name, EndOfKeys(name)});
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
