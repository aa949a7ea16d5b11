// audit, gc and fsck.

#include "absl/strings/str_cat.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"
#include "proto/admin.pb.h"

namespace gfxdepot::cli {
namespace {

// For work that grows with the store.
client::CallOptions HoweverLong() {
  return {.patience = absl::InfiniteDuration()};
}

absl::StatusOr<ExitCode> Audit(Flags& flags, Output& output) {
  int64_t limit = 100;
  bool csv = false;
  AddLimit(flags, &limit);
  flags.Add("--csv", &csv, "Print CSV");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto list, server->List<v1::ListAuditEventsResponse>(
                                        v1::ListAuditEventsRequest(), limit));
  output.Answer(list);
  Table table = {{"WHEN", "WHO", "DID", "WHAT", "DETAIL"}};
  for (const v1::AuditEvent& event : list.events()) {
    table.push_back({FormatTimestamp(event.create_time()), event.actor(),
                     event.action(), event.subject(), event.detail()});
  }
  if (csv) {
    table[0] = {"time", "actor", "action", "subject", "detail"};
    output.PrintCsv(table);
  } else {
    output.Print(table);
  }
  if (!list.next_page_token().empty()) {
    Output::Note("There are older events; --limit 0 lists all.");
  }
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> CollectGarbage(Flags& flags, Output& output) {
  bool dry_run = false;
  flags.Add("-n,--dry-run", &dry_run, "Only say what would go");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  v1::CollectGarbageRequest request;
  request.set_validate_only(dry_run);
  ASSIGN_OR_RETURN(const auto result, server->Call<v1::CollectGarbageResponse>(
                                          request, HoweverLong()));
  output.Answer(result);
  Table table = {{"PAST RETENTION", "LEAVES"}};
  for (const auto& retired : result.retired()) {
    table.push_back(
        {BuildLabel(retired.name(), retired.version(), retired.artifact_id()),
         retired.channel() + (retired.deleted() ? " and the catalog" : "")});
  }
  if (!result.retired().empty()) output.Print(table);
  output.Line(absl::StrCat(dry_run ? "Dry run: would free " : "Freed ",
                           FormatBytes(result.freed_bytes()), " in ",
                           Count(result.deleted_pieces(), "piece"), "."));
  if (result.postponed()) {
    output.Line("A backup is running; run gc again when it has ended.");
  }
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> CheckStore(Flags& flags, Output& output) {
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto result,
                   server->Call<v1::CheckStoreResponse>(v1::CheckStoreRequest(),
                                                        HoweverLong()));
  output.Answer(result);
  output.Line(absl::StrCat(
      "Checked ", Count(result.checked_pieces(), "piece"), " of ",
      Count(result.checked_artifacts(), "artifact"),
      result.hurt_artifacts().empty() ? ": all are intact." : "."));
  if (result.hurt_artifacts().empty()) return ExitCode::kDone;
  Table table = {{"HURT", "DAMAGED OR MISSING"}};
  for (const auto& hurt : result.hurt_artifacts()) {
    const bool manifest =
        std::ranges::count(hurt.bad_digests(), hurt.artifact_id()) > 0;
    table.push_back(
        {BuildLabel(hurt.name(), hurt.version(), hurt.artifact_id()),
         manifest ? "its manifest" : Count(hurt.bad_digests_size(), "piece")});
  }
  PrintSection(table, output);
  output.Line();
  output.Line("Upload or import them again, and they are whole.");
  return ExitCode::kBadArtifact;
}

const Registration kCommands = {
    {"audit", "Show who changed what, newest first", Audit},
    {"gc", "Apply the retention rules, and free what nothing needs",
     CollectGarbage},
    {"fsck", "Rehash the store, and name the artifacts that are hurt",
     CheckStore}};

}  // namespace
}  // namespace gfxdepot::cli
