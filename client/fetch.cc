#include "client/fetch.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "artifact/ingest/ingest.h"
#include "base/status.h"
#include "base/version.h"
#include "policy/phrases.h"
#include "policy/resolve.h"

namespace gfxdepot::client {
namespace {

std::optional<v1::Resolution> Newest(const policy::Shortlist& shortlist,
                                     const std::string& name,
                                     const std::string& os) {
  std::map<std::pair<Version, int64_t>, std::string> ids;
  for (const policy::Contender& build : shortlist) {
    const v1::ArtifactSummary& one = *build.artifact;
    if (one.name() == name && !build.Excluded() &&
        (os.empty() || one.os().empty() || one.os() == os)) {
      ids[{Version(one.version()), build.sequence}] = one.id();
    }
  }
  if (ids.empty()) return std::nullopt;
  v1::Resolution newest;
  v1::Choice& choice = *newest.add_choices();
  choice.set_name(name);
  choice.set_version(ids.rbegin()->first.first.text());
  choice.set_artifact_id(ids.rbegin()->second);
  newest.add_notes("No build fits this host, so this is the newest one.");
  return newest;
}

// Pieces end where the content says, so splitting a folder again finds those
// that it was written from.
absl::StatusOr<artifact::LocalTree> Survey(const Path& folder) {
  artifact::DiscardingSink nowhere;
  ASSIGN_OR_RETURN(const auto ingested, artifact::Ingest(folder, {}, nowhere));
  RETURN_IF_ERROR(artifact::CheckNoFatalProblem(ingested.summary));
  return artifact::LocalTree{artifact::Cut::Whole(*ingested.manifest), folder};
}

absl::StatusOr<artifact::TreeStats> WriteFolder(const artifact::Cut& cut,
                                                artifact::PieceSource& source,
                                                const FetchOutput& to) {
  const Path folder = to.path.has_filename() ? to.path : to.path.parent_path();
  const bool is_new = !Exists(folder);
  artifact::TreeOptions options = {.exclusive = is_new,
                                   .progress = to.progress};
  for (const std::string& old_folder : to.old_folders) {
    if (auto tree = Survey(old_folder); tree.ok()) {
      options.reuse.push_back(*std::move(tree));
    } else {
      to.warn(Annotate(tree.status(), "not reusing " + old_folder).message());
    }
  }

  const std::string place =
      folder.string() + (is_new ? ".gfxdepot-partial" : "");
  RETURN_IF_ERROR(MakeFolders(place));
  ASSIGN_OR_RETURN(const File lock, File::Open(place, OpenMode::kLockFolder));
  if (absl::IsAborted(lock.TryLock())) {
    return absl::AbortedError("another fetch is writing " + place);
  }
  auto stats = artifact::WriteTree(cut, source, place, options);
  if (!stats.ok()) {
    to.warn(place + " is incomplete; the same command goes on from there");
  } else if (is_new) {
    RETURN_IF_ERROR(RenameDurably(place, folder));
  }
  return stats;
}

}  // namespace

absl::StatusOr<v1::Resolution> Choose(const VettedOffer& offer,
                                      const Order& order) {
  policy::Shortlist shortlist = offer.shortlist();
  std::vector<std::string> names;
  for (const auto& [name, version] : order.builds) {
    names.push_back(name);
    for (policy::Contender& build : shortlist) {
      if (!version.empty() && build.artifact->name() == name &&
          build.artifact->version() != version) {
        build.exclusions.push_back({"version " + version + " was asked for"});
      }
    }
  }
  ASSIGN_OR_RETURN(const auto tables, policy::TablesFor(offer.rules()));
  ASSIGN_OR_RETURN(v1::Resolution resolution,
                   policy::Resolve(order.profile, shortlist, names, *tables));
  if (order.or_newest_for && !names.empty() &&
      !policy::Served(resolution.choices(0))) {
    auto newest = Newest(shortlist, names[0], *order.or_newest_for);
    if (newest) return *std::move(newest);
  }
  for (const auto& notes : {order.notes, offer.NotesFor(order.profile)}) {
    resolution.mutable_notes()->Add(notes.begin(), notes.end());
  }
  return resolution;
}

absl::StatusOr<v1::FetchReport> Fetch(VettedOffer& offer, const Order& order,
                                      const std::string& artifact_id,
                                      const FetchOutput& destination) {
  RETURN_IF_ERROR(offer.Vet(artifact_id));
  ASSIGN_OR_RETURN(const auto manifest, offer.ManifestOf(artifact_id));
  ASSIGN_OR_RETURN(const v1::Resolution resolution, Choose(offer, order));
  const auto choice = std::ranges::find(resolution.choices(), artifact_id,
                                        &v1::Choice::artifact_id);
  if (choice == resolution.choices().end()) {
    return WithReason(
        absl::DataLossError(absl::StrCat(
            "the server's account of ", policy::BuildLabel(manifest.summary()),
            " differs from its manifest; tell the server's admin")),
        "FALSE_CLAIM");
  }

  const std::vector processors(choice->cut_processors().begin(),
                               choice->cut_processors().end());
  const artifact::Cut cut = order.whole
                                ? artifact::Cut::Whole(manifest)
                                : artifact::Cut::For(manifest, processors);
  ASSIGN_OR_RETURN(
      const artifact::TreeStats stats,
      destination.zip
          ? artifact::WriteZip(
                manifest, cut, offer.pieces(), destination.path,
                {*destination.zip, destination.zip_notes(resolution),
                 destination.progress})
          : WriteFolder(cut, offer.pieces(), destination));
  v1::FetchReport report = ReportOf(resolution, *choice);
  report.set_disk_bytes(cut.DiskSize());
  report.set_apparent_bytes(cut.ApparentSize());
  report.set_downloaded_bytes(stats.downloaded_bytes);
  if (destination.zip) {
    ASSIGN_OR_RETURN(const FileInfo zip, ExamineTarget(destination.path));
    report.set_zip_bytes(zip.size);
  }
  return report;
}

v1::FetchReport ReportOf(const v1::Resolution& resolution,
                         const v1::Choice& choice) {
  v1::FetchReport report;
  report.set_name(choice.name());
  report.set_version(choice.version());
  report.set_artifact_id(choice.artifact_id());
  *report.mutable_devices() = choice.devices();
  *report.mutable_environment() = resolution.environment();
  *report.mutable_refusals() = choice.refusals();
  *report.mutable_notes() = resolution.notes();
  return report;
}

}  // namespace gfxdepot::client
