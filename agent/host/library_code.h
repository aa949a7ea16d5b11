// What a staged library has for one device, as the checker takes it
// (kernels/protocol.h): its code files, the code that it keeps in kpack
// archives, and the families of kernels that its index lists.

#ifndef GFXDEPOT_AGENT_HOST_LIBRARY_CODE_H_
#define GFXDEPOT_AGENT_HOST_LIBRARY_CODE_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/host/checker.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::agent {

// `alone` says that the tree has no other library, so that loose code files are
// this one's. kDataLoss for a damaged archive; any other failure is to write a
// temporary file.
absl::StatusOr<CheckerInput> ListCode(const CheckedLibrary& subject,
                                      const v1::DeviceFit& fit, bool alone);

// The types of A and C in each of a lazy index's shards: "HH" for
// "TensileLibrary_Type_HH_HPA_...". Empty unless all of them say. Pure.
std::set<std::string> TypesOfShards(absl::Span<const std::string> shards);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_LIBRARY_CODE_H_
