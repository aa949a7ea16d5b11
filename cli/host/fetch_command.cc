// resolve, and fetch, which goes on to write what was resolved.

#include <fcntl.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifact/output/zip_export.h"
#include "artifact/signature.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/host/depot_flags.h"
#include "cli/host/folder_output.h"
#include "cli/host/library_name.h"
#include "cli/host/machine_flags.h"
#include "cli/progress.h"
#include "cli/words.h"
#include "policy/resolve.h"
#include "proto/transfer.pb.h"

namespace gfxdepot::cli {
namespace {

// Withholds the other versions, if one is wanted, and returns the name.
std::string Ask(const WantedBuild& wanted, v1::Offer& offer) {
  const auto& [name, version] = wanted;
  for (v1::Candidate& candidate : *offer.mutable_candidates()) {
    if (!version.empty() && candidate.artifact().name() == name &&
        candidate.artifact().version() != version) {
      candidate.set_withheld_reason("version " + version + " was asked for");
    }
  }
  return name;
}

std::set<std::string> NamesOf(const v1::Offer& offer) {
  std::set<std::string> names;
  for (const v1::Candidate& candidate : offer.candidates()) {
    names.insert(candidate.artifact().name());
  }
  return names;
}

std::string WhatIsOnOffer(const v1::Offer& offer, const DepotFlags& depot) {
  return absl::StrCat(
      depot.from_archive() ? "the archive" : "the channel " + depot.channel(),
      " holds ",
      offer.candidates().empty() ? "nothing"
                                 : absl::StrJoin(NamesOf(offer), ", "));
}

absl::StatusOr<v1::Resolution> ResolveFor(const Machine& machine,
                                          const v1::Offer& offer,
                                          const std::vector<std::string>& names,
                                          const DepotFlags& depot) {
  ASSIGN_OR_RETURN(v1::Resolution resolution,
                   policy::Resolve(machine.profile, offer, names));
  resolution.mutable_notes()->Add(machine.notes.begin(), machine.notes.end());
  const std::set<std::string> offered = NamesOf(offer);
  if (offered.empty() || !std::ranges::all_of(names, [&](const auto& name) {
        return offered.contains(name);
      })) {
    resolution.add_notes(ValidUtf8(
        absl::StrCat("Note that ", WhatIsOnOffer(offer, depot), ".")));
  }
  return resolution;
}

bool Fits(const v1::Choice& choice) { return !choice.cut_processors().empty(); }

class Resolve : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.push_back(
        {"names", &wanted_,
         "NAME or NAME=VERSION; the default is all of the channel"});
    machine_.Declare(flags);
    depot_.Declare(flags);
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    std::vector<WantedBuild> builds;
    for (const std::string& text : wanted_) {
      ASSIGN_OR_RETURN(builds.emplace_back(), ParseWantedBuild(text));
    }
    ASSIGN_OR_RETURN(const auto depot, depot_.OpenWithoutPieces());
    ASSIGN_OR_RETURN(v1::Offer offer, depot->GetOffer(depot_.channel()));
    ASSIGN_OR_RETURN(const Machine machine, machine_.Read(offer.rules()));
    std::vector<std::string> names;
    names.reserve(builds.size());
    for (const WantedBuild& wanted : builds) {
      names.push_back(Ask(wanted, offer));
    }
    ASSIGN_OR_RETURN(const v1::Resolution resolution,
                     ResolveFor(machine, offer, names, depot_));
    output.Answer(resolution);
    PrintResolution(resolution, output);
    return std::ranges::any_of(resolution.choices(), Fits)
               ? ExitCode::kDone
               : ExitCode::kNothingFits;
  }

 private:
  std::vector<std::string> wanted_;
  MachineFlags machine_;
  DepotFlags depot_;
};

v1::FetchReport ReportOf(const v1::Resolution& resolution) {
  const v1::Choice& choice = resolution.choices(0);
  v1::FetchReport report;
  report.set_name(choice.name());
  report.set_version(choice.version());
  report.set_artifact_id(choice.artifact_id());
  *report.mutable_devices() = resolution.devices();
  *report.mutable_environment() = resolution.environment();
  *report.mutable_refusals() = choice.refusals();
  *report.mutable_notes() = resolution.notes();
  return report;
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

class Fetch : public Command {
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
    flags.push_back({"--trust-key", &key_files_,
                     "Write only what one of these keys signed", "PEM"});
    flags.push_back(
        {"--reuse", &old_folders_,
         "Another version's folder; what it holds is not downloaded", "DIR"});
    machine_.Declare(flags);
    depot_.Declare(flags);
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    RETURN_IF_ERROR(CheckFlags());
    std::optional<WantedBuild> build;
    if (!wanted_.empty()) {
      ASSIGN_OR_RETURN(build, ParseWantedBuild(wanted_));
    }
    ASSIGN_OR_RETURN(const auto keys, artifact::LoadPublicKeys(key_files_));
    ASSIGN_OR_RETURN(const auto depot, depot_.Open());
    ASSIGN_OR_RETURN(v1::Offer offer, depot->GetOffer(depot_.channel()));
    ASSIGN_OR_RETURN(const std::string name, Name(build, offer));
    ASSIGN_OR_RETURN(const Machine machine, machine_.Read(offer.rules()));
    ASSIGN_OR_RETURN(v1::Resolution resolution, Choose(machine, offer, name));
    if (resolution.choices(0).artifact_id().empty()) {
      output.Answer(ReportOf(resolution));
      PrintResolution(resolution, output);
      return ExitCode::kNothingFits;
    }

    const std::string hex = resolution.choices(0).artifact_id();
    ASSIGN_OR_RETURN(const Digest id, Digest::FromHex(hex));
    ASSIGN_OR_RETURN(const auto artifact, depot->GetManifest(id));
    if (!keys.empty()) {
      RETURN_IF_ERROR(artifact::CheckTrusted(id, artifact.signatures, keys));
    }
    ASSIGN_OR_RETURN(
        resolution, Confirm(machine, offer, name, artifact.manifest.summary()));

    const absl::StatusOr<v1::FetchReport> report =
        Write(artifact.manifest, resolution, depot->pieces());
    if (ReasonOf(report.status()) == "DAMAGED_DATA") {
      Output::Note(
          "an admin's `gfxdepot fsck` names the artifacts to upload again");
    }
    RETURN_IF_ERROR(report.status());
    output.Answer(*report);
    PrintResolution(resolution, output);
    PrintSizes(*report, artifact.manifest.summary(), output);
    return ExitCode::kDone;
  }

 private:
  bool ToZip() const {
    std::error_code ignored;
    return absl::EndsWithIgnoreCase(path_, ".zip") &&
           !std::filesystem::is_directory(path_, ignored);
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

  absl::StatusOr<std::string> Name(const std::optional<WantedBuild>& build,
                                   v1::Offer& offer) const {
    if (build) return Ask(*build, offer);
    const std::set<std::string> names = NamesOf(offer);
    if (names.size() == 1) return *names.begin();
    return absl::InvalidArgumentError(
        absl::StrCat("name what to fetch; ", WhatIsOnOffer(offer, depot_)));
  }

  // A whole upload is of use to a machine that it does not fit, so unless one
  // was described it falls back on the newest build.
  absl::StatusOr<v1::Resolution> Choose(const Machine& machine,
                                        const v1::Offer& offer,
                                        const std::string& name) const {
    ASSIGN_OR_RETURN(v1::Resolution resolution,
                     ResolveFor(machine, offer, {name}, depot_));
    if (Fits(resolution.choices(0)) || !whole_ || machine_.described()) {
      return resolution;
    }
    std::map<std::pair<Version, int64_t>, std::string> builds;
    for (const v1::Candidate& candidate : offer.candidates()) {
      const v1::ArtifactSummary& build = candidate.artifact();
      if (build.name() == name && candidate.withheld_reason().empty() &&
          (machine_.os().empty() || build.os().empty() ||
           build.os() == machine_.os())) {
        builds[{Version(build.version()), candidate.sequence()}] = build.id();
      }
    }
    if (builds.empty()) return resolution;
    v1::Resolution newest;
    v1::Choice& choice = *newest.add_choices();
    choice.set_name(name);
    choice.set_version(builds.rbegin()->first.first.text());
    choice.set_artifact_id(builds.rbegin()->second);
    newest.add_notes("No build fits this host, so this is the newest one.");
    return newest;
  }

  // Nobody signs an offer, so the cut and the environment are worked out again
  // from the manifest.
  absl::StatusOr<v1::Resolution> Confirm(
      const Machine& machine, v1::Offer offer, const std::string& name,
      const v1::ArtifactSummary& stated) const {
    for (v1::Candidate& candidate : *offer.mutable_candidates()) {
      if (candidate.artifact().id() == stated.id()) {
        *candidate.mutable_artifact() = stated;
      }
    }
    ASSIGN_OR_RETURN(v1::Resolution resolution, Choose(machine, offer, name));
    if (resolution.choices(0).artifact_id() == stated.id()) return resolution;
    return WithReason(
        absl::DataLossError(absl::StrCat(
            "the server's account of ", BuildLabel(stated),
            " differs from its manifest; tell the server's admin")),
        "FALSE_CLAIM");
  }

  absl::StatusOr<v1::FetchReport> Write(const artifact::Manifest& manifest,
                                        const v1::Resolution& resolution,
                                        artifact::PieceSource& source) const {
    const auto& processors = resolution.choices(0).cut_processors();
    const artifact::Cut cut =
        whole_ ? artifact::Cut::Whole(manifest)
               : artifact::Cut::For(manifest,
                                    std::vector<std::string>(processors.begin(),
                                                             processors.end()));
    v1::FetchReport report = ReportOf(resolution);
    report.set_disk_bytes(cut.DiskSize());
    report.set_apparent_bytes(cut.ApparentSize());
    ASSIGN_OR_RETURN(const auto layout, artifact::ParseZipLayout(layout_));
    ProgressMeter meter("Fetching");
    ASSIGN_OR_RETURN(
        const artifact::TreeStats stats,
        ToZip()
            ? artifact::WriteZip(
                  manifest, cut, source, path_,
                  {layout, NotesForZip(resolution), meter.callback()})
            : WriteFolder(cut, source, path_, old_folders_, meter.callback()));
    report.set_downloaded_bytes(stats.downloaded_bytes);
    if (ToZip()) {
      ASSIGN_OR_RETURN(const File zip, File::Open(path_, O_RDONLY));
      ASSIGN_OR_RETURN(const uint64_t size, zip.Size());
      report.set_zip_bytes(size);
    }
    return report;
  }

  void PrintSizes(const v1::FetchReport& report,
                  const v1::ArtifactSummary& artifact,
                  const Output& output) const {
    output.Line();
    const std::string apparent = FormatBytes(report.apparent_bytes());
    PrintFields(
        {{"Wrote", path_},
         {"Downloaded",
          depot_.from_archive() ? "" : FormatBytes(report.downloaded_bytes())},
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
  std::vector<std::string> key_files_;
  std::vector<std::string> old_folders_;
  MachineFlags machine_;
  DepotFlags depot_;
};

const Registration<Resolve> kResolve(
    "resolve", "Tell which build suits each GPU, and why not the others");
const Registration<Fetch> kFetch(
    "fetch",
    "Write the part of a build that some GPUs need to a folder or a zip");

}  // namespace
}  // namespace gfxdepot::cli
