// This host's GPUs as the kernel describes them. It needs no ROCm.

#ifndef GFXDEPOT_GPU_SYSFS_H_
#define GFXDEPOT_GPU_SYSFS_H_

#include "absl/status/statusor.h"
#include "gpu/tables.h"
#include "os/file.h"
#include "proto/device.pb.h"

namespace gfxdepot::gpu {

// Reads the KFD topology and the PCI devices under `root`, which stands for
// /sys. KFD's GPUs come first, in the runtime's order; each partition of a card
// is one, and has its number as the function of its pci_address, as in HIP.
// Then come the AMD GPUs that programs cannot use, such as one with no driver,
// with an unusable_reason. A node that a container is denied is left out of the
// numbering, as the runtime leaves it out. A host with no GPU gives an empty
// list with a note; kNotFound only if `root` itself is missing.
absl::StatusOr<v1::DeviceList> ReadSysfs(const Path& root,
                                         const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_SYSFS_H_
