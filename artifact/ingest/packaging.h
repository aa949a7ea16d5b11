#ifndef GFXDEPOT_ARTIFACT_INGEST_PACKAGING_H_
#define GFXDEPOT_ARTIFACT_INGEST_PACKAGING_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/ingest/archive.h"

namespace gfxdepot::artifact {

// By its ending: a deb, an rpm, a wheel or a conda package.
bool IsNamedAsPackage(absl::string_view name);

// What a folder holds, from its top, if it is where packages were downloaded
// to: it has several, and no binary.
struct PackageFolder {
  std::vector<std::string> packages;
  std::vector<std::string> other_files;
};
std::optional<PackageFolder> AsPackageFolder(const Path& folder);

// Tells an archive's content from what came with packing it: a Mac's side
// files, and an archive around the archive, as CI services and conda make.
class Packaging {
 public:
  // Passes the member on, unless it is a side file or the first inner archive.
  absl::Status Sort(const Member& member, VisitMember visit);

  // The names of the inner archives.
  const std::vector<std::string>& archives() const { return archives_; }

  // The first of those. Its content is on disk for as long as this object is.
  const std::optional<Member>& held() const { return held_; }

  // What a conda package calls its version; empty for other archives.
  std::string CondaVersion() const;

 private:
  absl::Status Hold(Member member);

  std::vector<std::string> archives_;
  std::optional<Member> held_;
  std::optional<TempFolder> folder_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_PACKAGING_H_
