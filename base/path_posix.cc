#include "base/path.h"

namespace gfxdepot {

std::string Path::Plain(std::string text) { return text; }

size_t Path::RootSize() const { return text_.starts_with('/') ? 1 : 0; }

std::string Path::native() const { return text_; }

}  // namespace gfxdepot
