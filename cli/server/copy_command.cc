// `backup` and `migrate`, which work on the catalog and the store directly.

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/server/installation_flags.h"
#include "server/upkeep/copy.h"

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

class Backup : public Command {
 public:
  void Declare(Flags& flags) override {
    source_.Declare(flags);
    flags.push_back({"--output", &output_,
                     "A new folder, or an earlier backup to bring up to date",
                     "DIR", true});
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    RETURN_IF_ERROR(Copy(source_.Get(), {output_}, output));
    output.Line(absl::StrCat("To restore: gfxdepot migrate --data ", output_,
                             " --to-data NEW_FOLDER"));
    return ExitCode::kDone;
  }

 private:
  InstallationFlags source_;
  std::string output_;
};

class Migrate : public Command {
 public:
  void Declare(Flags& flags) override {
    source_.Declare(flags);
    flags.insert(
        flags.end(),
        {{"--to-db", &db_, "The postgresql:// URL of an empty database", "URL"},
         {"--to-store", &store_, "A folder or s3://BUCKET/PREFIX", "PLACE"},
         {"--to-data", &data_,
          "A data folder for what --to-db and --to-store leave out", "DIR"}});
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    if (data_.empty() && (db_.empty() || store_.empty())) {
      return absl::InvalidArgumentError(
          "give both --to-db and --to-store, or --to-data for what is left");
    }
    RETURN_IF_ERROR(Copy(source_.Get(), {data_, db_, store_}, output));
    output.Line(
        "The source is unchanged. If its server is running, stop it and run "
        "this again before you serve from the copy.");
    return ExitCode::kDone;
  }

 private:
  InstallationFlags source_;
  std::string data_;
  std::string db_;
  std::string store_;
};

const Registration<Backup> kBackup(
    "backup", "Copy a server's catalog and store to a folder, while it runs");
const Registration<Migrate> kMigrate(
    "migrate", "Copy an installation or a backup to other engines or folders");

}  // namespace
}  // namespace gfxdepot::cli
