#include "db/listing_rows.h"

#include <map>
#include <utility>

#include "db/counters.h"
#include "db/record.h"

namespace gfxdepot::db {
namespace {

using policy::Listing;

absl::StatusOr<std::shared_ptr<const v1::ArtifactSummary>> LoadSummary(
    Sql& sql, const std::string& id, const Listing& known) {
  const auto found = known.artifacts.find(id);
  if (found != known.artifacts.end()) return found->second.summary;
  ASSIGN_OR_RETURN(
      auto summary,
      QueryRecord<v1::ArtifactSummary>(
          sql, "SELECT record FROM summaries WHERE artifact_id = $1", {id}));
  if (!summary) {
    return absl::InternalError("the catalog lacks the summary of " + id +
                               "; restore it from a backup");
  }
  return std::make_shared<const v1::ArtifactSummary>(*std::move(summary));
}

absl::Status LoadArtifacts(Sql& sql, const Listing& known, Listing& listing) {
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT id, sequence, record FROM artifacts", {}));
  for (const Row& row : rows) {
    policy::ListedArtifact& artifact = listing.artifacts[row.Text(0)];
    artifact.sequence = row.Int(1);
    ASSIGN_OR_RETURN(artifact.record, Decode<v1::Artifact>(row, 2));
    ASSIGN_OR_RETURN(artifact.summary, LoadSummary(sql, row.Text(0), known));
  }
  ASSIGN_OR_RETURN(const Rows deleted,
                   sql.Query("SELECT id, record FROM deleted_artifacts", {}));
  for (const Row& row : deleted) {
    ASSIGN_OR_RETURN(listing.deleted[row.Text(0)],
                     Decode<v1::DeletedArtifact>(row, 1));
  }
  return absl::OkStatus();
}

absl::Status LoadChannels(Sql& sql, Listing& listing) {
  ASSIGN_OR_RETURN(
      const auto channels,
      QueryRecords<v1::Channel>(sql, "SELECT record FROM channels"));
  for (const v1::Channel& channel : channels) {
    listing.channels[channel.name()].settings = channel;
  }
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT channel, artifact_id, sequence, "
                             "create_time FROM publications",
                             {}));
  for (const Row& row : rows) {
    listing.channels[row.Text(0)].publications[row.Text(1)] = {
        row.Int(2), absl::FromUnixSeconds(row.Int(3))};
  }
  ASSIGN_OR_RETURN(const auto rollouts, LoadRollouts(sql));
  for (const v1::Rollout& rollout : rollouts) {
    listing.channels[rollout.channel()].rollouts[rollout.artifact_id()] =
        rollout;
  }
  return absl::OkStatus();
}

// One table's rows: the values of each primary key, and of its other columns.
struct TableRows {
  std::string upsert;
  std::string erase;
  std::map<std::vector<std::string>, std::vector<Value>> rows = {};
};

// The listing's tables but `summaries`, each after those that it refers to.
std::vector<TableRows> ToTables(const Listing& listing) {
  TableRows artifacts{
      "INSERT INTO artifacts VALUES ($1, $2, $3) ON CONFLICT (id) "
      "DO UPDATE SET record = $3",
      "DELETE FROM artifacts WHERE id = $1"};
  TableRows deleted{
      "INSERT INTO deleted_artifacts VALUES ($1, $2) ON CONFLICT (id) "
      "DO UPDATE SET record = $2",
      "DELETE FROM deleted_artifacts WHERE id = $1"};
  TableRows channels{
      "INSERT INTO channels VALUES ($1, $2) ON CONFLICT (name) "
      "DO UPDATE SET record = $2",
      "DELETE FROM channels WHERE name = $1"};
  TableRows publications{
      "INSERT INTO publications VALUES ($1, $2, $3, $4) "
      "ON CONFLICT (artifact_id, channel) "
      "DO UPDATE SET sequence = $3, create_time = $4",
      "DELETE FROM publications WHERE artifact_id = $1 AND channel = $2"};
  TableRows rollouts{
      "INSERT INTO rollouts VALUES ($1, $2, $3) "
      "ON CONFLICT (artifact_id, channel) DO UPDATE SET record = $3",
      "DELETE FROM rollouts WHERE artifact_id = $1 AND channel = $2"};
  TableRows pins{
      "INSERT INTO pins VALUES ($1, $2, $3, $4) "
      "ON CONFLICT (name, host, label) DO UPDATE SET version = $4",
      "DELETE FROM pins WHERE name = $1 AND host = $2 AND label = $3"};
  TableRows settings{
      "INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) "
      "DO UPDATE SET record = $2",
      "DELETE FROM settings WHERE name = $1"};

  for (const auto& [id, artifact] : listing.artifacts) {
    artifacts.rows[{id}] = {artifact.sequence, Encode(artifact.record)};
  }
  for (const auto& [id, artifact] : listing.deleted) {
    deleted.rows[{id}] = {Encode(artifact)};
  }
  for (const auto& [name, channel] : listing.channels) {
    channels.rows[{name}] = {Encode(channel.settings)};
    for (const auto& [id, publication] : channel.publications) {
      publications.rows[{id, name}] = {publication.sequence,
                                       absl::ToUnixSeconds(publication.time)};
    }
    for (const auto& [id, rollout] : channel.rollouts) {
      rollouts.rows[{id, name}] = {Encode(rollout)};
    }
  }
  for (const v1::Pin& pin : listing.pins) {
    pins.rows[{pin.name(), pin.host(), pin.label()}] = {pin.version()};
  }
  settings.rows[{"gpu_rules"}] = {Encode(listing.rules)};
  return {std::move(artifacts),    std::move(deleted),  std::move(channels),
          std::move(publications), std::move(rollouts), std::move(pins),
          std::move(settings)};
}

absl::Status SaveDifference(Sql& sql, const TableRows& before,
                            const TableRows& after) {
  for (const auto& [key, columns] : before.rows) {
    if (after.rows.contains(key)) continue;
    RETURN_IF_ERROR(
        sql.Run(before.erase, std::vector<Value>(key.begin(), key.end())));
  }
  for (const auto& [key, columns] : after.rows) {
    const auto old = before.rows.find(key);
    if (old != before.rows.end() && old->second == columns) continue;
    std::vector<Value> values(key.begin(), key.end());
    values.insert(values.end(), columns.begin(), columns.end());
    RETURN_IF_ERROR(sql.Run(after.upsert, values));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Listing> LoadListing(Sql& sql, const Listing& known) {
  Listing listing;
  RETURN_IF_ERROR(LoadArtifacts(sql, known, listing));
  RETURN_IF_ERROR(LoadChannels(sql, listing));
  ASSIGN_OR_RETURN(listing.pins, LoadPins(sql));
  ASSIGN_OR_RETURN(
      const auto rules,
      QueryRecords<v1::GpuRules>(
          sql, "SELECT record FROM settings WHERE name = 'gpu_rules'"));
  if (!rules.empty()) listing.rules = rules[0];
  ASSIGN_OR_RETURN(const auto ids,
                   QueryTexts(sql, "SELECT id FROM identity", {}));
  if (!ids.empty()) listing.catalog_id = ids[0];
  return listing;
}

absl::Status SaveListing(Sql& sql, const Listing& before,
                         const Listing& after) {
  const std::vector<TableRows> old_tables = ToTables(before);
  const std::vector<TableRows> new_tables = ToTables(after);
  for (size_t i = 0; i < new_tables.size(); ++i) {
    RETURN_IF_ERROR(SaveDifference(sql, old_tables[i], new_tables[i]));
  }
  for (const auto& [id, artifact] : after.artifacts) {
    if (before.artifacts.contains(id)) continue;
    RETURN_IF_ERROR(sql.Run("INSERT INTO summaries VALUES ($1, $2)",
                            {id, Encode(*artifact.summary)}));
  }
  return Advance(sql, Counter::kListing).status();
}

absl::StatusOr<std::vector<v1::Rollout>> LoadRollouts(Sql& sql) {
  return QueryRecords<v1::Rollout>(sql, "SELECT record FROM rollouts");
}

absl::StatusOr<std::optional<v1::Rollout>> FindRollout(
    Sql& sql, const std::string& channel, const std::string& artifact_id) {
  return QueryRecord<v1::Rollout>(
      sql,
      "SELECT record FROM rollouts WHERE artifact_id = $1 AND channel = $2",
      {artifact_id, channel});
}

absl::Status SaveRollout(Sql& sql, const v1::Rollout& rollout) {
  return sql.Run(
      "UPDATE rollouts SET record = $3 WHERE artifact_id = $1 AND channel = $2",
      {rollout.artifact_id(), rollout.channel(), Encode(rollout)});
}

absl::StatusOr<std::vector<v1::Pin>> LoadPins(Sql& sql) {
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT name, host, label, version FROM pins "
                             "ORDER BY name, host, label",
                             {}));
  std::vector<v1::Pin> pins;
  for (const Row& row : rows) {
    v1::Pin& pin = pins.emplace_back();
    pin.set_name(row.Text(0));
    pin.set_host(row.Text(1));
    pin.set_label(row.Text(2));
    pin.set_version(row.Text(3));
  }
  return pins;
}

absl::StatusOr<std::vector<std::string>> ArtifactsSince(Sql& sql,
                                                        int64_t sequence) {
  return QueryTexts(sql, "SELECT id FROM artifacts WHERE sequence > $1",
                    {sequence});
}

}  // namespace gfxdepot::db
