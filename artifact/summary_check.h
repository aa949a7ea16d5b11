// Holds a summary against the entries of its manifest, whichever release
// derived it. A false one is kDataLoss with the reason FALSE_CLAIM, and one
// past a limit is kOutOfRange.

#ifndef GFXDEPOT_ARTIFACT_SUMMARY_CHECK_H_
#define GFXDEPOT_ARTIFACT_SUMMARY_CHECK_H_

#include "absl/status/status.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// For every manifest that is read: each name, path, target and size that a
// host acts on is safe, and stands for something in the files. The entries must
// have passed their own checks.
absl::Status CheckSummaryNamesOnlyItsFiles(const v1::ManifestData& data);

// For an upload that has passed that check: the facts about each library's own
// files bear out its name, its system, its glibc and its targets.
absl::Status CheckLibrariesHoldTheirClaims(const v1::ManifestData& data);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_SUMMARY_CHECK_H_
