#ifndef GFXDEPOT_ARTIFACT_INGEST_READING_H_
#define GFXDEPOT_ARTIFACT_INGEST_READING_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "artifact/ingest/collector.h"
#include "artifact/ingest/ingest.h"
#include "artifact/ingest/summary/problems.h"

namespace gfxdepot::artifact {

// Reads the archives of an upload into one list of entries. An archive whose
// only offer is another archive stands for that one, and a folder of packages
// for those.
class Reading {
 public:
  Reading(const Progress& progress, const Screen& screen, PieceSink& sink)
      : progress_(progress), screen_(screen), sink_(sink), entries_(screen) {}

  absl::StatusOr<Files> Read(absl::Span<const Source> given);

  // Warnings about what is no part of the result.
  std::vector<v1::Problem> Omissions() const;

  // That of the largest package that states one.
  const std::string& package_version() const { return package_version_; }
  // Those that stay packed.
  const std::vector<std::string>& archives() const { return archives_; }
  absl::Status sink_status() { return sink_.status(); }

 private:
  struct Content {
    EntryList entries;
    std::string version;
    std::vector<std::string> archives;
  };

  std::vector<Source> Expand(absl::Span<const Source> given);
  absl::StatusOr<Content> ReadOne(const Path& path, const Progress& progress,
                                  int depth);
  absl::Status Take(Content content, const std::string& name);

  const Progress& progress_;
  const Screen& screen_;
  DistinctSink sink_;
  EntryList entries_;
  bool has_several_ = false;
  Problems warnings_;
  std::string package_version_;
  uint64_t package_size_ = 0;
  std::vector<std::string> archives_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_READING_H_
