#ifndef GFXDEPOT_ARTIFACT_INGEST_READING_H_
#define GFXDEPOT_ARTIFACT_INGEST_READING_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/ingest/collector.h"
#include "artifact/ingest/summary/problems.h"

namespace gfxdepot::artifact {

// Reads an upload, or the archive in it if that is all that it has to offer.
class Reading {
 public:
  Reading(const Progress& progress, const Screen& screen, PieceSink& sink)
      : progress_(progress), screen_(screen), sink_(sink) {}

  absl::StatusOr<Files> Read(const Path& path, int depth = 0);

  // Warnings about what is no part of the result.
  std::vector<v1::Problem> Omissions() const;

  // These are of the innermost archive that was read.
  const std::string& package_version() const { return package_version_; }
  const std::vector<std::string>& archives() const { return archives_; }
  absl::Status sink_status() {
    return collector_ ? collector_->sink_status() : absl::OkStatus();
  }

 private:
  const Progress& progress_;
  const Screen& screen_;
  PieceSink& sink_;
  std::optional<Collector> collector_;
  Problems unwrapped_;
  std::string package_version_;
  std::vector<std::string> archives_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_READING_H_
