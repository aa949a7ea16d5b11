// `backup` and `migrate`, which work on the catalog and the store directly.

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/server/installation_flags.h"
#include "server/upkeep/installation.h"

namespace gfxdepot::cli {
namespace {

absl::Status Copy(const server::Installation& from,
                  const server::Installation& to, Output& output) {
  ASSIGN_OR_RETURN(const v1::CopyReport report,
                   server::CopyInstallation(from, to));
  output.Answer(report);
  output.Line(absl::StrCat("Copied the catalog with ",
                           Count(report.artifacts(), "artifact"), ". Verified ",
                           report.verified_blobs(), " pieces and manifests, ",
                           report.copied_blobs(), " of them new (",
                           FormatBytes(report.copied_bytes()), ")."));
  if (report.hurt_artifact_ids().empty()) return absl::OkStatus();
  std::string hurt;
  for (const auto& id : report.hurt_artifact_ids()) hurt += " " + ShortId(id);
  return WithReason(
      absl::DataLossError(absl::StrCat(
          "the source cannot give these artifacts whole:", hurt,
          ". All else is copied; run `gfxdepot fsck` on the source")),
      "MISSING_DATA");
}

absl::StatusOr<ExitCode> Backup(Flags& flags, Output& output) {
  std::string folder;
  InstallationFlags source(flags);
  flags.Require("--output", &folder,
                "A new folder, or an earlier backup to bring up to date",
                "DIR");
  RETURN_IF_ERROR(flags.Parse());
  RETURN_IF_ERROR(Copy(source.Get(), {folder}, output));
  output.Line(absl::StrCat("To restore: gfxdepot migrate --data ", folder,
                           " --to-data NEW_FOLDER"));
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> Migrate(Flags& flags, Output& output) {
  std::string data;
  std::string db;
  std::string store;
  InstallationFlags source(flags);
  flags.Add("--to-db", &db, "The postgresql:// URL of an empty database",
            "URL");
  flags.Add("--to-store", &store, "A folder or s3://BUCKET/PREFIX", "PLACE");
  flags.Add("--to-data", &data,
            "A data folder for what --to-db and --to-store leave out", "DIR");
  RETURN_IF_ERROR(flags.Parse());
  if (data.empty() && (db.empty() || store.empty())) {
    return absl::InvalidArgumentError(
        "give both --to-db and --to-store, or --to-data for what is left");
  }
  RETURN_IF_ERROR(Copy(source.Get(), {data, db, store}, output));
  output.Line(
      "The source is unchanged. If its server is running, stop it and run "
      "this again before you serve from the copy.");
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"backup", "Copy a server's catalog and store to a folder, while it runs",
     Backup},
    {"migrate", "Copy an installation or a backup to other engines or folders",
     Migrate}};

}  // namespace
}  // namespace gfxdepot::cli
