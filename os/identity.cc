#include "os/identity.h"

#include "os/lookup.h"

namespace gfxdepot {

bool LiesWithin(const Path& inner, const Path& folder) {
  for (Path path = AbsoluteOrSame(inner);; path = path.parent_path()) {
    if (IsSameFile(path, folder)) return true;
    if (path == path.parent_path()) return false;
  }
}

}  // namespace gfxdepot
