#ifndef GFXDEPOT_TESTING_PORTS_H_
#define GFXDEPOT_TESTING_PORTS_H_

#include <vector>

#include "absl/status/statusor.h"

namespace gfxdepot {

// Distinct loopback ports, for servers that cannot choose their own.
absl::StatusOr<std::vector<int>> FreePorts(size_t count);

}  // namespace gfxdepot

#endif  // GFXDEPOT_TESTING_PORTS_H_
