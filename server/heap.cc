#include "server/heap.h"

#include <malloc.h>

#include "os/machine.h"

namespace gfxdepot::server {

void LimitHeaps() {
  mallopt(M_ARENA_MAX, CoreCount());
  // Buffers for pieces stay below these, and so are used again.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

}  // namespace gfxdepot::server
