// What the tests of this package share.

#ifndef GFXDEPOT_ARTIFACT_TEST_BASE_H_
#define GFXDEPOT_ARTIFACT_TEST_BASE_H_

#include <memory>
#include <string>
#include <vector>

#include "artifact/cut.h"
#include "artifact/ingest/ingest.h"
#include "artifact/manifest.h"
#include "artifact/output/tree.h"
#include "artifact/scratch.h"
#include "os/file.h"
#include "testing/matchers.h"
#include "testing/packs/archive_writer.h"
#include "testing/packs/library_writer.h"
#include "testing/packs/tensile_writer.h"

namespace gfxdepot::artifact {

using Names = std::vector<std::string>;

// The ids of a summary's or a library's targets.
template <typename T>
Names TargetsOf(const T& holder) {
  Names ids;
  for (const v1::TargetCode& code : holder.targets()) ids.push_back(code.id());
  return ids;
}

// Each as "REASON", or "REASON target" if it removed one.
inline Names ProblemsOf(const v1::ArtifactSummary& summary) {
  Names problems;
  for (const v1::Problem& problem : summary.problems()) {
    problems.push_back(problem.reason() + (problem.target().empty()
                                               ? ""
                                               : " " + problem.target()));
  }
  return problems;
}

class ArtifactTest : public ::testing::Test {
 protected:
  Path At(const std::string& name) const { return folder_.path() / name; }

  // Makes the upload hold this file.
  void Put(const std::string& path, const std::string& content) const {
    ASSERT_OK(fixtures::Put(upload_ / path, content));
  }

  Ingested Read(const Path& path, const IngestOptions& options = {}) {
    Ingested found = Ingest(path, options, *spool_).value();
    // A later release, whose summary may differ, must still import it.
    if (found.manifest) {
      EXPECT_OK(CheckLibrariesHoldTheirClaims(found.manifest->data()));
    }
    return found;
  }
  v1::ArtifactSummary Inspect(const IngestOptions& options = {}) {
    return Read(upload_, options).summary;
  }
  Manifest Publish() {
    const Ingested found = Read(upload_);
    EXPECT_OK(CheckNoFatalProblem(found.summary));
    return found.manifest.value();
  }

  // Writes the cut of the upload to a new folder.
  Path Install(const Names& processors) {
    Path folder = At(RandomHex(4));
    EXPECT_OK(WriteTree(Cut::For(Publish(), processors), *spool_, folder));
    return folder;
  }

  const TempFolder folder_ = TempFolder::Create().value();
  const Path upload_ = At("upload");
  const std::unique_ptr<PieceSpool> spool_ = PieceSpool::Create().value();
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_TEST_BASE_H_
