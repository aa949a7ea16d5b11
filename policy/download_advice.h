// The download page's decision: whether a program will use someone's GPUs, and
// with which builds of a channel. Pure.

#ifndef GFXDEPOT_POLICY_DOWNLOAD_ADVICE_H_
#define GFXDEPOT_POLICY_DOWNLOAD_ADVICE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/tables.h"
#include "policy/download_way.h"
#include "policy/shortlist.h"

namespace gfxdepot::policy {

struct DownloadQuestion {
  // Its OS and its devices.
  v1::Profile profile = {};
  // As gpu::ReleasesOf takes it. For any other, all builds that fit are wanted.
  std::string program = {};
  // The program's version, and its HIP's. Empty if not known.
  std::string release = {};
  std::string hip_version = {};
};

struct DownloadAdvice {
  // Of the versions that the question allows, the newest that does best.
  Way best;
  // The other versions, the newest first. Empty if none of them would do.
  std::vector<Way> others = {};
  // There are newer releases of the program than those of `best`.
  bool outdated = false;
  // What was left aside of the question, and why.
  std::vector<std::string> notes = {};
};

// kInvalidArgument for a malformed target in the profile.
absl::StatusOr<DownloadAdvice> AdviseDownload(const DownloadQuestion& question,
                                              const Shortlist& shortlist,
                                              const gpu::Tables& tables);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_DOWNLOAD_ADVICE_H_
