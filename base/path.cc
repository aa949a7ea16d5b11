#include "base/path.h"

#include <algorithm>

namespace gfxdepot {

Path::Path(const std::filesystem::path& path) {
  const std::u8string text = path.generic_u8string();
  text_.assign(text.begin(), text.end());
}

Path::operator std::filesystem::path() const {
  return std::u8string(text_.begin(), text_.end());
}

Path Path::filename() const {
  return text_.substr(std::max(text_.rfind('/') + 1, RootSize()));
}

Path Path::parent_path() const {
  const size_t slash = text_.rfind('/');
  if (slash == std::string::npos) return {};
  const size_t last = text_.find_last_not_of('/', slash);
  return text_.substr(0, std::max(last + 1, RootSize()));
}

Path Path::extension() const {
  const std::string name = filename().string();
  const size_t dot = name.rfind('.');
  return dot == std::string::npos || dot == 0 || name == ".."
             ? ""
             : name.substr(dot);
}

Path& Path::operator/=(const Path& inner) {
  if (inner.is_absolute()) return *this = inner;
  text_ += empty() || text_.ends_with('/') ? inner.text_ : "/" + inner.text_;
  return *this;
}

}  // namespace gfxdepot
