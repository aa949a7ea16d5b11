// resolve, and fetch, which goes on to write what was resolved.

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/host/machine_profile.h"
#include "base/text.h"
#include "cli/host/library_name.h"
#include "cli/host/sync_flags.h"
#include "cli/progress.h"
#include "cli/words.h"
#include "client/fetch.h"
#include "os/this_process.h"
#include "policy/resolve.h"

namespace gfxdepot::cli {
namespace {

// Which machine a decision is for, and where the offer comes from.
struct OrderFlags {
  explicit OrderFlags(Flags& flags) : gpu(flags), depot(flags) {
    flags.Add("--device", &machine.devices,
              "Decide for a machine with this GPU, not for this host: a "
              "name, a PCI id or an arch; may be repeated",
              "GPU");
    flags.AddChoice("--os", &machine.os,
                    "That machine's system; by default this one's",
                    {"linux", "windows"});
    flags.Add("--hip", &machine.hip_version,
              "That machine's HIP version; the default matches any", "VERSION");
  }

  std::string Holds(const std::set<std::string>& names) const {
    return absl::StrCat(
        depot.from_archive() ? "the archive" : "the channel " + depot.channel(),
        " holds ", names.empty() ? "nothing" : absl::StrJoin(names, ", "));
  }

  // Gives the order its profile and its notes.
  absl::Status Complete(const client::VettedOffer& offer,
                        client::Order& order) const {
    ASSIGN_OR_RETURN(order.profile,
                     agent::MachineProfile(machine, gpu.Options(),
                                           offer.rules(), order.notes));
    const std::set<std::string> names = policy::NamesOf(offer.shortlist());
    if (names.empty() || std::ranges::any_of(order.builds, [&](auto& build) {
          return !names.contains(build.name);
        })) {
      order.notes.push_back(ValidUtf8("Note that " + Holds(names) + "."));
    }
    return absl::OkStatus();
  }

  agent::MachineQuery machine;
  GpuFlags gpu;
  DepotFlags depot;
};

absl::StatusOr<ExitCode> Resolve(Flags& flags, Output& output) {
  std::vector<std::string> wanted;
  flags.Add("names", &wanted,
            "NAME or NAME=VERSION; the default is all of the channel");
  OrderFlags order_flags(flags);
  RETURN_IF_ERROR(flags.Parse());
  client::Order order;
  for (const std::string& text : wanted) {
    ASSIGN_OR_RETURN(order.builds.emplace_back(), ParseWantedBuild(text));
  }
  ASSIGN_OR_RETURN(auto depot, order_flags.depot.Open(/*keep_pieces=*/false));
  ASSIGN_OR_RETURN(const auto sent,
                   depot->GetOffer(order_flags.depot.channel()));
  const client::VettedOffer offer(sent, *depot, {});
  RETURN_IF_ERROR(order_flags.Complete(offer, order));
  ASSIGN_OR_RETURN(const auto resolution, client::Choose(offer, order));
  output.Answer(resolution);
  PrintResolution(resolution, output);
  return std::ranges::any_of(resolution.choices(), policy::Served)
             ? ExitCode::kDone
             : ExitCode::kNothingFits;
}

std::vector<std::string> NotesForZip(const v1::Resolution& resolution) {
  std::vector<std::string> notes;
  for (const auto& [name, value] : resolution.environment()) {
    notes.push_back(absl::StrCat("Set the variable ", name, "=", value));
  }
  std::ranges::sort(notes);
  notes.insert(notes.end(), resolution.notes().begin(),
               resolution.notes().end());
  return notes;
}

absl::StatusOr<v1::FetchReport> FetchWithMeter(client::VettedOffer& offer,
                                               const client::Order& order,
                                               const std::string& id,
                                               client::FetchOutput target) {
  ProgressMeter meter("Fetching");
  target.progress = meter.callback();
  return client::Fetch(offer, order, id, target);
}

std::string SizeOf(const v1::FetchReport& report, bool zip) {
  const std::string apparent = FormatBytes(report.apparent_bytes());
  return zip ? absl::StrCat(FormatBytes(report.zip_bytes()), "; ", apparent,
                            " unpacked")
             : absl::StrCat(FormatBytes(report.disk_bytes()), " on disk; ",
                            apparent,
                            " without holes, as in a zip or an image layer");
}

absl::StatusOr<ExitCode> Fetch(Flags& flags, Output& output) {
  std::string wanted;
  std::string path;
  bool whole = false;
  std::string layout_name = "plain";
  std::vector<std::string> old_folders;
  flags.Add("name", &wanted,
            "NAME or NAME=VERSION; not needed where there is only one");
  flags.Require("-o,--output", &path, "The folder or the zip to write",
                "DIR|FILE.zip");
  flags.Add("--whole", &whole,
            "Write the upload byte for byte, with every arch's code");
  flags.AddChoice("--layout", &layout_name,
                  "Lay out a zip so that it unpacks over that "
                  "program's folder",
                  {"plain", "hip-sdk", "ollama"});
  TrustFlags trust_flags(flags, "Write only what one of these keys signed");
  flags.Add("--reuse", &old_folders,
            "Another version's folder; what it holds is not downloaded", "DIR");
  OrderFlags order_flags(flags);
  RETURN_IF_ERROR(flags.Parse());
  ShareNewFiles();
  client::FetchOutput target = {.path = path,
                                .zip_notes = NotesForZip,
                                .old_folders = old_folders,
                                .warn = Output::Note,
                                .source = order_flags.depot.local_archive()};
  if (absl::EndsWithIgnoreCase(path, ".zip") && !IsFolder(path)) {
    ASSIGN_OR_RETURN(target.zip, artifact::ParseZipLayout(layout_name));
  }
  if (layout_name != "plain" && !target.zip) {
    return absl::InvalidArgumentError("--layout needs --output FILE.zip");
  }
  if (!old_folders.empty() && target.zip) {
    return absl::InvalidArgumentError("--reuse needs --output DIR");
  }
  client::Order order = {.whole = whole};
  // A whole upload is of use to a machine that it does not fit.
  if (whole && order_flags.machine.devices.empty()) {
    order.or_newest_for = order_flags.machine.os;
  }
  if (!wanted.empty()) {
    ASSIGN_OR_RETURN(order.builds.emplace_back(), ParseWantedBuild(wanted));
  }
  ASSIGN_OR_RETURN(const v1::Trust trust, trust_flags.Read());
  ASSIGN_OR_RETURN(const auto depot, order_flags.depot.Open());
  ASSIGN_OR_RETURN(const auto sent,
                   depot->GetOffer(order_flags.depot.channel()));
  client::VettedOffer offer(sent, *depot, trust);
  if (wanted.empty()) {
    const std::set<std::string> names = policy::NamesOf(offer.shortlist());
    if (names.size() != 1) {
      return absl::InvalidArgumentError("name what to fetch; " +
                                        order_flags.Holds(names));
    }
    order.builds = {{*names.begin(), ""}};
  }
  RETURN_IF_ERROR(order_flags.Complete(offer, order));
  ASSIGN_OR_RETURN(const auto resolution, client::Choose(offer, order));
  const std::string& id = resolution.choices(0).artifact_id();
  if (id.empty()) {
    output.Answer(client::ReportOf(resolution, resolution.choices(0)));
    PrintResolution(resolution, output);
    return ExitCode::kNothingFits;
  }

  const absl::StatusOr<v1::FetchReport> report =
      FetchWithMeter(offer, order, id, target);
  if (ReasonOf(report.status()) == "DAMAGED_DATA") {
    Output::Note(
        "an admin's `gfxdepot fsck` names the artifacts to upload again");
  }
  RETURN_IF_ERROR(report.status());
  output.Answer(*report);
  ASSIGN_OR_RETURN(const auto vetted, client::Choose(offer, order));
  PrintResolution(vetted, output);
  const auto& artifact =
      *policy::FindContender(offer.shortlist(), id)->artifact;
  output.Line();
  PrintFields({{"Wrote", path},
               {"Downloaded", order_flags.depot.from_archive()
                                  ? ""
                                  : FormatBytes(report->downloaded_bytes())},
               {"Size", SizeOf(*report, target.zip.has_value())},
               {"Cut from", whole ? "" : FormatBytes(artifact.size())}},
              output);
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"resolve", "Tell which build suits each GPU, and why not the others",
     Resolve},
    {"fetch",
     "Write the part of a build that some GPUs need to a folder or a zip",
     Fetch}};

}  // namespace
}  // namespace gfxdepot::cli
