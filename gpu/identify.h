// From what people type or paste to processors. It never guesses: a device
// whose processor is not certain has none, only candidates and a note on how to
// find out. What is not an AMD GPU gives no device, and a note on the list.

#ifndef GFXDEPOT_GPU_IDENTIFY_H_
#define GFXDEPOT_GPU_IDENTIFY_H_

#include <cstddef>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/tables.h"
#include "proto/device.pb.h"

namespace gfxdepot::gpu {

// Whole rocminfo output for 64 GPUs takes a quarter of a megabyte.
inline constexpr size_t kMaxReportSize = size_t{8} << 20;

// At most one device, from a product name as any tool prints it, a codename, a
// CPU's name, a PCI id or a target id.
v1::DeviceList IdentifyName(absl::string_view text, const Tables& tables);

// The devices, in order, in the output of rocminfo, hipInfo, amd-smi, rocm-smi,
// lspci, rocm_agent_enumerator, amdgpu-arch or KFD's `properties`, or in names
// one a line. UTF-8, or UTF-16 with a byte order mark. kOutOfRange past
// kMaxReportSize.
absl::StatusOr<v1::DeviceList> IdentifyReport(absl::string_view text,
                                              const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_IDENTIFY_H_
