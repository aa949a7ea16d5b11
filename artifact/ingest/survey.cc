#include "artifact/ingest/survey.h"

#include "artifact/formats/scanners.h"
#include "artifact/ingest/ingest.h"
#include "base/status.h"

namespace gfxdepot::artifact {
namespace {

absl::Status AddFrames(const Path& path, const v1::FileFacts& facts,
                       CutEntry& entry) {
  if (facts.units().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const File file, File::Open(path, OpenMode::kRead));
  FileBytes bytes(file, entry.size);
  for (const v1::CodeUnit& unit : facts.units()) {
    ASSIGN_OR_RETURN(const auto frames, FramesOfThinned(bytes, unit));
    for (const auto& [offset, size] : frames) {
      ASSIGN_OR_RETURN(const std::string frame, bytes.Read(offset, size));
      entry.extents.push_back(
          {offset, {Digest::Of(frame), static_cast<uint32_t>(size)}});
    }
  }
  return absl::OkStatus();
}

}  // namespace

// Pieces end where the content says, so splitting a folder again finds them.
absl::StatusOr<Cut> Survey(const Path& folder) {
  DiscardingSink nowhere;
  ASSIGN_OR_RETURN(const Ingested ingested,
                   Ingest(folder, {.screen = {.allowed = {"."}}}, nowhere));
  if (!ingested.manifest) return CheckNoFatalProblem(ingested.summary);
  Cut cut = Cut::Whole(*ingested.manifest);
  auto file = ingested.manifest->data().files().begin();
  for (CutEntry& entry : cut.entries) {
    RETURN_IF_ERROR(AddFrames(folder / entry.path, file++->facts(), entry));
  }
  return cut;
}

}  // namespace gfxdepot::artifact
