// artifact list, show, diff and delete.

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifact/signature.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<ExitCode> ListArtifacts(Flags& flags, Output& output) {
  v1::ListArtifactsRequest request;
  int64_t limit = 0;
  flags.Add("name", request.mutable_name(), "Only those of this name");
  flags.Add("--channel", request.mutable_channel(),
            "Only those in this channel", "NAME");
  AddLimit(flags, &limit);
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  absl::AsciiStrToLower(request.mutable_name());
  ASSIGN_OR_RETURN(const auto list,
                   server->List<v1::ListArtifactsResponse>(request, limit));
  output.Answer(list);
  Table table = {{"ID", "NAME", "VERSION", "FOR", "TARGETS", "SIZE", "CHANNELS",
                  "UPLOADED", "NOTE"}};
  for (const v1::Artifact& artifact : list.artifacts()) {
    const v1::ArtifactSummary& summary = artifact.summary();
    std::vector<std::string> notes;
    if (!artifact.signatures().empty()) notes.emplace_back("signed");
    if (!summary.problems().empty()) {
      notes.push_back(Count(summary.problems_size(), "problem"));
    }
    for (const v1::Block& block : artifact.blocks()) {
      notes.push_back("blocked on " + block.processor());
    }
    table.push_back({ShortId(summary.id()), summary.name(), summary.version(),
                     PlatformOf(summary), absl::StrCat(summary.targets_size()),
                     FormatBytes(summary.size()),
                     OrDash(absl::StrJoin(artifact.channels(), ",")),
                     FromNow(artifact.create_time()),
                     absl::StrJoin(notes, ", ")});
  }
  PrintList(table, "No artifact matches. `gfxdepot upload` publishes one.",
            output);
  return ExitCode::kDone;
}

std::string Signers(const v1::Artifact& artifact) {
  return absl::StrJoin(
      artifact.signatures(), " ", [](std::string* text, const auto& signature) {
        const auto key = artifact::PublicKey::FromBytes(signature.public_key());
        text->append(key.ok() ? key->Fingerprint() : "?");
      });
}

void PrintDetails(const v1::Artifact& artifact, const Output& output) {
  const v1::ArtifactSummary& summary = artifact.summary();
  Table targets = {{"TARGET", "CODE OBJECT", "SIZE OF ITS ARCH"}};
  for (const v1::TargetCode& target : summary.targets()) {
    targets.push_back({target.id(),
                       absl::StrCat("v", target.code_object_version()),
                       FormatBytes(target.size())});
  }
  PrintSection(targets, output);
  Table libraries = {{"LIBRARY", "TARGETS"}};
  for (const v1::Library& library : summary.libraries()) {
    libraries.push_back({library.name(), OrDash(TargetIds(library.targets()))});
  }
  if (summary.libraries_size() > 1) PrintSection(libraries, output);
  Table blocks = {{"BLOCKED ON", "WHY"}};
  for (const v1::Block& block : artifact.blocks()) {
    blocks.push_back({block.processor(), block.reason()});
  }
  PrintSection(blocks, output);
  Table problems = {{"PROBLEM", "WHAT"}};
  for (const v1::Problem& problem : summary.problems()) {
    problems.push_back({problem.reason(), problem.message()});
  }
  PrintSection(problems, output);
}

absl::StatusOr<ExitCode> ShowArtifact(Flags& flags, Output& output) {
  v1::GetArtifactRequest request;
  AddArtifactArgument(flags, request.mutable_artifact());
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto artifact, server->Call<v1::Artifact>(request));
  output.Answer(artifact);
  const v1::ArtifactSummary& summary = artifact.summary();
  PrintFields(
      {{"Artifact", absl::StrCat(summary.name(), " ", summary.version())},
       {"Id", summary.id()},
       {"For", PlatformOf(summary)},
       {"Needs glibc", summary.needs().glibc()},
       {"Needs GLIBCXX", summary.needs().libstdcxx()},
       {"Links", absl::StrJoin(summary.needs().libraries(), " ")},
       {"Size", absl::StrCat(FormatBytes(summary.size()), " in ",
                             Count(summary.file_count(), "file"))},
       {"Uploaded", absl::StrCat(FormatTimestamp(artifact.create_time()),
                                 " by ", artifact.uploader())},
       {"Signed by", Signers(artifact)},
       {"Channels", OrDash(absl::StrJoin(artifact.channels(), " "))}},
      output);
  PrintDetails(artifact, output);
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> DiffArtifacts(Flags& flags, Output& output) {
  v1::DiffArtifactsRequest request;
  AddArtifactArgument(flags, request.mutable_old_artifact(), "old");
  AddArtifactArgument(flags, request.mutable_new_artifact(), "new");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto diff, server->Call<v1::ArtifactDiff>(request));
  output.Answer(diff);
  Table fields = {{"Targets gained", absl::StrJoin(diff.gained_targets(), " ")},
                  {"Targets lost", absl::StrJoin(diff.lost_targets(), " ")},
                  {"Now needs", absl::StrJoin(diff.gained_needs(), ", ")},
                  {"No longer needs", absl::StrJoin(diff.lost_needs(), ", ")}};
  for (const v1::ArtifactDiff::LibraryDiff& library : diff.libraries()) {
    const std::string gained = absl::StrJoin(library.gained_targets(), " ");
    const std::string lost = absl::StrJoin(library.lost_targets(), " ");
    if (gained == fields[0][1] && lost == fields[1][1]) continue;
    fields.push_back({library.name() + " gains", gained});
    fields.push_back({library.name() + " loses", lost});
  }
  if (std::ranges::all_of(fields, [](auto& row) { return row[1].empty(); })) {
    fields.push_back({"Targets and needs", "the same"});
  }
  fields.push_back(
      {"Size", diff.size_change() == 0
                   ? "the same"
                   : FormatBytes(std::abs(diff.size_change())) +
                         (diff.size_change() > 0 ? " more" : " less")});
  PrintFields(fields, output);
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> DeleteArtifact(Flags& flags, Output& output) {
  v1::DeleteArtifactRequest request;
  AddArtifactArgument(flags, request.mutable_artifact());
  ChangeFlags change(flags);
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  return change.Send(*server, request,
                     absl::StrCat("Deleted ", request.artifact(),
                                  ". `gfxdepot gc` frees its space."),
                     output);
}

const Registration kCommands = {
    {"artifact list", "List the artifacts, newest first", ListArtifacts},
    {"artifact show", "Show an artifact's targets, needs and problems",
     ShowArtifact},
    {"artifact diff", "Show the targets and needs that one has over another",
     DiffArtifacts},
    {"artifact delete", "Remove an artifact from the catalog and all channels",
     DeleteArtifact}};

}  // namespace
}  // namespace gfxdepot::cli
