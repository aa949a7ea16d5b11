#include "cli/host/folder_output.h"

#include <fcntl.h>

#include "artifact/ingest/ingest.h"
#include "base/status.h"
#include "cli/output.h"

namespace gfxdepot::cli {
namespace {

// Pieces end where the content says, so splitting a folder again finds those
// that it was written from.
absl::StatusOr<artifact::LocalTree> Survey(const Path& folder) {
  artifact::DiscardingSink nowhere;
  ASSIGN_OR_RETURN(const auto ingested, artifact::Ingest(folder, {}, nowhere));
  RETURN_IF_ERROR(artifact::CheckNoFatalProblem(ingested.summary));
  return artifact::LocalTree{artifact::Cut::Whole(*ingested.manifest), folder};
}

}  // namespace

absl::StatusOr<artifact::TreeStats> WriteFolder(
    const artifact::Cut& cut, artifact::PieceSource& source, Path folder,
    const std::vector<std::string>& old_folders,
    const artifact::Progress& progress) {
  if (!folder.has_filename()) folder = folder.parent_path();
  const bool is_new = !Exists(folder);
  artifact::TreeOptions options = {.exclusive = is_new, .progress = progress};
  for (const std::string& old_folder : old_folders) {
    absl::StatusOr<artifact::LocalTree> tree = Survey(old_folder);
    if (tree.ok()) {
      options.reuse.push_back(*std::move(tree));
    } else {
      Output::Note(
          Annotate(tree.status(), "not reusing " + old_folder).message());
    }
  }

  const Path place = is_new ? Path(folder).concat(".gfxdepot-partial") : folder;
  RETURN_IF_ERROR(MakeFolders(place));
  ASSIGN_OR_RETURN(const File lock, File::Open(place, O_RDONLY | O_DIRECTORY));
  if (absl::IsAborted(lock.TryLock())) {
    return absl::AbortedError("another fetch is writing " + place.string());
  }
  auto stats = artifact::WriteTree(cut, source, place, options);
  if (!stats.ok()) {
    Output::Note(place.string() +
                 " is incomplete; the same command goes on from there");
  } else if (is_new) {
    RETURN_IF_ERROR(RenameDurably(place, folder));
  }
  return stats;
}

}  // namespace gfxdepot::cli
