// Which files are for some processors alone. A cut takes the manifest's word
// for it, so these rules may learn new names.

#ifndef GFXDEPOT_ARTIFACT_INGEST_SUMMARY_AUDIENCE_H_
#define GFXDEPOT_ARTIFACT_INGEST_SUMMARY_AUDIENCE_H_

#include "absl/strings/string_view.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// Composable Kernel's libraries, of which MIOpen opens the one that is named
// for its GPU. Each is a part of MIOpen, and no library of its own.
bool IsPlugInOfOneProcessor(absl::string_view path);

// Gives an audience to each entry that a cut would misjudge by its name. `data`
// has its summary.
void AddAudiences(v1::ManifestData& data);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SUMMARY_AUDIENCE_H_
