// From the facts about an artifact's files to what it offers and needs. Pure.

#ifndef GFXDEPOT_ARTIFACT_INGEST_SUMMARY_SUMMARIZE_H_
#define GFXDEPOT_ARTIFACT_INGEST_SUMMARY_SUMMARIZE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// Records, from this release's tables, which processors the generic code in the
// files serves.
void AddGenericMembers(v1::ManifestData& data);

// All but the id, the name, the version and the ROCm release. The entries must
// have passed CheckEntries. kOutOfRange for too many targets or libraries.
absl::StatusOr<v1::ArtifactSummary> Summarize(const v1::ManifestData& data);

// 6 for libamdhip64.so.6 and amdhip64_6.dll; 0 for any other library.
uint32_t HipMajorOf(absl::string_view soname);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SUMMARY_SUMMARIZE_H_
