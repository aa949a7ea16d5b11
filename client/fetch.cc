#include "client/fetch.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifact/ingest/survey.h"
#include "artifact/output/other_cuts.h"
#include "artifact/output/tree.h"
#include "base/status.h"
#include "os/account.h"
#include "os/identity.h"
#include "policy/phrases.h"

namespace gfxdepot::client {
namespace {

constexpr absl::string_view kPartialSuffix = ".gfxdepot-partial";

artifact::Cut CutOf(const artifact::Manifest& manifest,
                    const v1::Choice& choice) {
  const std::vector processors(choice.cut_processors().begin(),
                               choice.cut_processors().end());
  return artifact::Cut::For(manifest, processors);
}

Path WithoutEndingSlash(const Path& path) {
  return path.has_filename() ? path : path.parent_path();
}

// An archive may lie in the folder, as long as the cut has no file there.
absl::Status CheckSparesSource(const artifact::Cut& cut,
                               const FetchOutput& to) {
  if (to.source.empty()) return absl::OkStatus();
  const auto is_source = [&](const artifact::CutEntry& entry) {
    return IsSameFile(to.path / entry.path, to.source);
  };
  const std::string partial =
      absl::StrCat(WithoutEndingSlash(to.path).string(), kPartialSuffix);
  const bool overlap =
      LiesWithin(to.path, to.source) || LiesWithin(to.source, partial) ||
      (IsFolder(to.source) ? LiesWithin(to.source, to.path)
                           : std::ranges::any_of(cut.entries, is_source));
  if (!overlap) return absl::OkStatus();
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat(
          "the output ", to.path.string(), " overlaps the source ",
          to.source.string(), ", which is never changed; write elsewhere")),
      "OUTPUT_IS_SOURCE");
}

absl::Status CheckSparesOtherCuts(const artifact::Manifest& manifest,
                                  const artifact::Cut& cut, const Order& order,
                                  const v1::Choice& choice,
                                  const Path& folder) {
  if (!IsFolder(folder)) return absl::OkStatus();
  artifact::CutPurpose purpose = {
      .devices = {}, .code = {}, .whole = order.whole};
  const auto add = [](const std::string& name, gpu::ProcessorSet& to) {
    const absl::StatusOr<gpu::Target> target = gpu::Target::Parse(name);
    if (target.ok()) to.insert(target->processor());
  };
  for (const v1::DeviceFit& device : choice.devices()) {
    if (device.fit() != v1::FIT_NONE) add(device.processor(), purpose.devices);
  }
  for (const std::string& name : choice.cut_processors()) {
    add(name, purpose.code);
  }
  for (const v1::TargetCode& code : manifest.summary().targets()) {
    if (order.whole) add(code.id(), purpose.code);
  }
  ASSIGN_OR_RETURN(const gpu::ProcessorSet broken,
                   ProcessorsBrokenBy(manifest, cut, purpose, folder));
  if (broken.empty()) return absl::OkStatus();
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat(
          folder.string(), " holds code for ",
          absl::StrJoin(broken, ", ", absl::StreamFormatter()),
          ", which this fetch would break; give a --device for each GPU that "
          "it should serve, or write to a new folder")),
      "HOLDS_OTHER_CUT");
}

// What an administrator writes into a user's folder goes to that user. It must
// be made before anything is written.
class Heir {
 public:
  explicit Heir(const FetchOutput& to) {
    const Path path = AbsoluteOrSame(to.path);
    owner_ = OtherOwnerOf(
        (to.zip || to.tar) && Exists(path) ? path.parent_path() : path);
    for (Path above = path.parent_path(); owner_ && !Exists(above);
         above = above.parent_path()) {
      new_folders_.push_back(above);
    }
  }

  // Gives `place`, the entries of `cut` in it, and the new folders above it.
  void Give(const Path& place, const artifact::Cut& cut = {}) const {
    if (!owner_) return;
    for (const artifact::CutEntry& entry : cut.entries) {
      HandOver(*owner_, place, entry.path, /*deep=*/false);
    }
    GiveOne(AbsoluteOrSame(place));
    for (const Path& folder : new_folders_) GiveOne(folder);
  }

 private:
  void GiveOne(const Path& path) const {
    HandOver(*owner_, path.parent_path(), path.filename(), /*deep=*/false);
  }

  std::optional<Owner> owner_;
  std::vector<Path> new_folders_;
};

using OnTree = std::function<absl::Status(const Path& tree)>;

absl::StatusOr<artifact::PackStats> WriteFolder(const artifact::Cut& cut,
                                                artifact::PieceSource& source,
                                                const FetchOutput& to,
                                                const Heir& heir,
                                                const OnTree& on_tree) {
  const Path folder = WithoutEndingSlash(to.path);
  const bool is_new = !Exists(folder);
  artifact::TreeOptions options = {.exclusive = is_new,
                                   .progress = to.progress};
  for (const std::string& old_folder : to.old_folders) {
    if (auto tree = artifact::Survey(old_folder); tree.ok()) {
      options.reuse.push_back({*std::move(tree), old_folder});
    } else {
      to.warn(Annotate(tree.status(), "not reusing " + old_folder).message());
    }
  }

  const std::string place =
      absl::StrCat(folder.string(), is_new ? kPartialSuffix : "");
  RETURN_IF_ERROR(MakeFolders(place));
  ASSIGN_OR_RETURN(const File lock, File::Open(place, OpenMode::kLockFolder));
  if (absl::IsAborted(lock.TryLock())) {
    return absl::AbortedError("another fetch is writing " + place);
  }
  auto stats = artifact::WriteTree(cut, source, place, options);
  heir.Give(place, cut);
  if (!stats.ok()) {
    to.warn(place + " is incomplete; the same command goes on from there");
    return stats.status();
  }
  RETURN_IF_ERROR(on_tree(place));
  if (is_new) RETURN_IF_ERROR(RenameDurably(place, folder));
  return artifact::PackStats{stats->downloaded_bytes, cut.ApparentSize()};
}

}  // namespace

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

  const artifact::Cut cut =
      order.whole ? artifact::Cut::Whole(manifest) : CutOf(manifest, *choice);
  RETURN_IF_ERROR(CheckSparesSource(cut, destination));
  RETURN_IF_ERROR(
      CheckSparesOtherCuts(manifest, cut, order, *choice, destination.path));
  const Heir heir(destination);
  const OnTree on_tree = [&](const Path& tree) {
    return destination.on_tree
               ? destination.on_tree(manifest, cut, *choice, tree)
               : absl::OkStatus();
  };
  v1::FetchReport report = ReportOf(resolution, *choice);
  artifact::PackStats stats;
  if (destination.zip) {
    ASSIGN_OR_RETURN(
        stats,
        artifact::WriteZip(manifest, cut, offer.pieces(), destination.path,
                           {*destination.zip, destination.zip_notes(resolution),
                            destination.progress, order.profile.os()}));
  } else if (destination.tar) {
    report.set_prefix(destination.prefix.empty()
                          ? artifact::DefaultPrefix(manifest)
                          : destination.prefix);
    ASSIGN_OR_RETURN(stats,
                     artifact::WriteTar(cut, offer.pieces(), destination.path,
                                        {*destination.tar, report.prefix(),
                                         destination.progress, on_tree}));
  } else {
    ASSIGN_OR_RETURN(
        stats, WriteFolder(cut, offer.pieces(), destination, heir, on_tree));
  }
  report.set_disk_bytes(cut.DiskSize());
  report.set_apparent_bytes(stats.unpacked_bytes);
  report.set_downloaded_bytes(stats.downloaded_bytes);
  report.mutable_notes()->Add(stats.notes.begin(), stats.notes.end());
  if (destination.zip || destination.tar) {
    heir.Give(destination.path);
    ASSIGN_OR_RETURN(const FileInfo file, ExamineTarget(destination.path));
    report.set_zip_bytes(destination.zip ? file.size : 0);
    report.set_tar_bytes(destination.tar ? file.size : 0);
  }
  return report;
}

absl::Status FetchZip(VettedOffer& offer, absl::Span<const v1::Choice> choices,
                      const Path& file, const artifact::ZipOptions& options) {
  std::vector<artifact::ZipPart> parts;
  for (const v1::Choice& choice : choices) {
    RETURN_IF_ERROR(offer.Vet(choice.artifact_id()));
    ASSIGN_OR_RETURN(const auto manifest,
                     offer.ManifestOf(choice.artifact_id()));
    parts.push_back({manifest, CutOf(manifest, choice)});
    for (const v1::LibraryFit& library : choice.libraries()) {
      parts.back().libraries.push_back(library.name());
    }
  }
  return artifact::WriteZip(parts, offer.pieces(), file, options).status();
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
