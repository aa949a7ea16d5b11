#include "cli/reading.h"

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "cli/output.h"
#include "cli/progress.h"

namespace gfxdepot::cli {

absl::StatusOr<artifact::Ingested> ReadArchive(const std::string& activity,
                                               const Path& path,
                                               artifact::IngestOptions options,
                                               artifact::PieceSink& sink) {
  absl::StatusOr<artifact::Ingested> ingested;
  {
    ProgressMeter meter(activity);
    options.progress = meter.callback();
    ingested = artifact::Ingest(path, options, sink);
  }
  RETURN_IF_ERROR(ingested.status());
  // The first fatal problem is the command's error, and is printed as that.
  bool past_first_fatal = false;
  for (const v1::Problem& problem : ingested->summary.problems()) {
    const bool fatal = problem.severity() == v1::Problem::FATAL;
    if (fatal && !std::exchange(past_first_fatal, true)) continue;
    Output::Note(absl::StrCat(fatal ? "error: " : "warning: ",
                              problem.message(), " [", problem.reason(), "]"));
  }
  return ingested;
}

}  // namespace gfxdepot::cli
