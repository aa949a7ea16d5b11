// Short ways to write profiles and offers in this package's tests.

#ifndef GFXDEPOT_POLICY_TEST_OFFERS_H_
#define GFXDEPOT_POLICY_TEST_OFFERS_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gpu/tables.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {

// A Linux host; `targets` are separated by spaces.
inline v1::Profile HostWith(absl::string_view targets,
                            const std::string& hip = "6.4") {
  v1::DeviceList devices;
  for (absl::string_view id : absl::StrSplit(targets, ' ', absl::SkipEmpty())) {
    gpu::Tables::Builtin().Describe(gpu::Target::Parse(id).value(),
                                    *devices.add_devices());
  }
  v1::Profile profile = ProfileOf(devices);
  profile.set_os("linux");
  profile.add_hip_versions(hip);
  return profile;
}

inline v1::Library& AddLibrary(v1::Candidate& candidate,
                               const std::string& name,
                               absl::string_view targets) {
  v1::Library& library = *candidate.mutable_artifact()->add_libraries();
  library.set_name(name);
  for (absl::string_view id : absl::StrSplit(targets, ' ')) {
    v1::TargetCode& code = *library.add_targets();
    code.set_id(std::string(id));
    code.set_code_object_version(4);
    *candidate.mutable_artifact()->add_targets() = code;
  }
  return library;
}

// A Linux build of one library for HIP 6, whose id is "NAME-VERSION".
inline v1::Candidate& Publish(v1::Offer& offer, const std::string& name,
                              const std::string& version,
                              absl::string_view targets) {
  v1::Candidate& candidate = *offer.add_candidates();
  candidate.set_sequence(offer.candidates_size());
  v1::ArtifactSummary& artifact = *candidate.mutable_artifact();
  artifact.set_id(absl::StrCat(name, "-", version));
  artifact.set_name(name);
  artifact.set_version(version);
  artifact.set_os("linux");
  artifact.mutable_needs()->set_hip_major(6);
  AddLibrary(candidate, name, targets);
  return candidate;
}

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_TEST_OFFERS_H_
