// Keeps the server's resident size near what it is using.

#ifndef GFXDEPOT_SERVER_HEAP_H_
#define GFXDEPOT_SERVER_HEAP_H_

namespace gfxdepot::server {

// Call it before any thread starts. By default each of many heaps keeps the
// most that it ever held.
void LimitHeaps();

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_HEAP_H_
