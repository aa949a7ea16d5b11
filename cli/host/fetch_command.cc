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
#include "policy/resolve.h"

namespace gfxdepot::cli {
namespace {

// Which machine a decision is for, and where the offer comes from.
struct OrderFlags {
  void Declare(Flags& flags) {
    flags.push_back({"--device", &machine.devices,
                     "Decide for a machine with this GPU, not for this host: a "
                     "name, a PCI id or an arch; may be repeated",
                     "GPU"});
    flags.push_back({.name = "--os",
                     .target = &machine.os,
                     .help = "That machine's system; the default is linux",
                     .choices = {"linux", "windows"}});
    flags.push_back({"--hip", &machine.hip_version,
                     "That machine's HIP version; the default matches any",
                     "VERSION"});
    gpu.Declare(flags);
    depot.Declare(flags);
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

class ResolveCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.push_back(
        {"names", &wanted_,
         "NAME or NAME=VERSION; the default is all of the channel"});
    order_.Declare(flags);
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    client::Order order;
    for (const std::string& text : wanted_) {
      ASSIGN_OR_RETURN(order.builds.emplace_back(), ParseWantedBuild(text));
    }
    ASSIGN_OR_RETURN(auto depot, order_.depot.Open(/*keep_pieces=*/false));
    ASSIGN_OR_RETURN(const auto sent, depot->GetOffer(order_.depot.channel()));
    const client::VettedOffer offer(sent, *depot, {});
    RETURN_IF_ERROR(order_.Complete(offer, order));
    ASSIGN_OR_RETURN(const auto resolution, client::Choose(offer, order));
    output.Answer(resolution);
    PrintResolution(resolution, output);
    return std::ranges::any_of(resolution.choices(), policy::Served)
               ? ExitCode::kDone
               : ExitCode::kNothingFits;
  }

 private:
  std::vector<std::string> wanted_;
  OrderFlags order_;
};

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

class FetchCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.push_back(
        {"name", &wanted_,
         "NAME or NAME=VERSION; not needed where there is only one"});
    flags.push_back({.name = "-o,--output",
                     .target = &path_,
                     .help = "The folder or the zip to write",
                     .value_name = "DIR|FILE.zip",
                     .required = true});
    flags.push_back({"--whole", &whole_,
                     "Write the upload byte for byte, with every arch's code"});
    flags.push_back({.name = "--layout",
                     .target = &layout_,
                     .help = "Lay out a zip so that it unpacks over that "
                             "program's folder",
                     .choices = {"plain", "hip-sdk", "ollama"}});
    trust_.Declare(flags, "Write only what one of these keys signed");
    flags.push_back(
        {"--reuse", &old_folders_,
         "Another version's folder; what it holds is not downloaded", "DIR"});
    order_.Declare(flags);
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    RETURN_IF_ERROR(CheckFlags());
    client::Order order = {.whole = whole_};
    // A whole upload is of use to a machine that it does not fit.
    if (whole_ && order_.machine.devices.empty()) {
      order.or_newest_for = order_.machine.os;
    }
    if (!wanted_.empty()) {
      ASSIGN_OR_RETURN(order.builds.emplace_back(), ParseWantedBuild(wanted_));
    }
    ASSIGN_OR_RETURN(const v1::Trust trust, trust_.Read());
    ASSIGN_OR_RETURN(const auto depot, order_.depot.Open());
    ASSIGN_OR_RETURN(const auto sent, depot->GetOffer(order_.depot.channel()));
    client::VettedOffer offer(sent, *depot, trust);
    if (wanted_.empty()) {
      const std::set<std::string> names = policy::NamesOf(offer.shortlist());
      if (names.size() != 1) {
        return absl::InvalidArgumentError("name what to fetch; " +
                                          order_.Holds(names));
      }
      order.builds = {{*names.begin(), ""}};
    }
    RETURN_IF_ERROR(order_.Complete(offer, order));
    ASSIGN_OR_RETURN(const auto resolution, client::Choose(offer, order));
    const std::string& id = resolution.choices(0).artifact_id();
    if (id.empty()) {
      output.Answer(client::ReportOf(resolution, resolution.choices(0)));
      PrintResolution(resolution, output);
      return ExitCode::kNothingFits;
    }

    const absl::StatusOr<v1::FetchReport> report = Fetch(offer, order, id);
    if (ReasonOf(report.status()) == "DAMAGED_DATA") {
      Output::Note(
          "an admin's `gfxdepot fsck` names the artifacts to upload again");
    }
    RETURN_IF_ERROR(report.status());
    output.Answer(*report);
    ASSIGN_OR_RETURN(const auto vetted, client::Choose(offer, order));
    PrintResolution(vetted, output);
    PrintSizes(*report, *policy::FindContender(offer.shortlist(), id)->artifact,
               output);
    return ExitCode::kDone;
  }

 private:
  bool ToZip() const {
    return absl::EndsWithIgnoreCase(path_, ".zip") && !IsFolder(path_);
  }

  absl::Status CheckFlags() const {
    if (layout_ != "plain" && !ToZip()) {
      return absl::InvalidArgumentError("--layout needs --output FILE.zip");
    }
    if (!old_folders_.empty() && ToZip()) {
      return absl::InvalidArgumentError("--reuse needs --output DIR");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::FetchReport> Fetch(client::VettedOffer& offer,
                                        const client::Order& order,
                                        const std::string& id) const {
    ASSIGN_OR_RETURN(const auto layout, artifact::ParseZipLayout(layout_));
    ProgressMeter meter("Fetching");
    return client::Fetch(offer, order, id,
                         {.path = path_,
                          .zip = ToZip() ? std::optional(layout) : std::nullopt,
                          .zip_notes = NotesForZip,
                          .old_folders = old_folders_,
                          .progress = meter.callback(),
                          .warn = Output::Note});
  }

  void PrintSizes(const v1::FetchReport& report,
                  const v1::ArtifactSummary& artifact,
                  const Output& output) const {
    output.Line();
    const std::string apparent = FormatBytes(report.apparent_bytes());
    PrintFields(
        {{"Wrote", path_},
         {"Downloaded", order_.depot.from_archive()
                            ? ""
                            : FormatBytes(report.downloaded_bytes())},
         {"Size", ToZip() ? absl::StrCat(FormatBytes(report.zip_bytes()), "; ",
                                         apparent, " unpacked")
                          : absl::StrCat(FormatBytes(report.disk_bytes()),
                                         " on disk; ", apparent,
                                         " without holes, as in a zip or an "
                                         "image layer")},
         {"Cut from", whole_ ? "" : FormatBytes(artifact.size())}},
        output);
  }

  std::string wanted_;
  std::string path_;
  bool whole_ = false;
  std::string layout_ = "plain";
  std::vector<std::string> old_folders_;
  TrustFlags trust_;
  OrderFlags order_;
};

const Registration<ResolveCommand> kResolve(
    "resolve", "Tell which build suits each GPU, and why not the others");
const Registration<FetchCommand> kFetch(
    "fetch",
    "Write the part of a build that some GPUs need to a folder or a zip");

}  // namespace
}  // namespace gfxdepot::cli
