// Has HIP load all of a library's code for the current device. Each file that
// loads is recorded, and the first that does not ends the process (report.h).

#ifndef GFXDEPOT_KERNELS_CODE_LOADING_H_
#define GFXDEPOT_KERNELS_CODE_LOADING_H_

#include <string>
#include <vector>

#include "kernels/hip.h"
#include "kernels/system.h"

namespace gfxdepot::kernels {

// The code is in `binary`, which may be null, in `files` (protocol::kCodeKey),
// and in the kpack entries on standard input. Leaves out code for another mode
// than that of `target`, and fails if that leaves nothing.
void LoadCode(const Hip& hip, const std::string& target,
              const SharedLibrary* binary,
              const std::vector<std::string>& files);

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_CODE_LOADING_H_
