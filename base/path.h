#ifndef GFXDEPOT_BASE_PATH_H_
#define GFXDEPOT_BASE_PATH_H_

#include <compare>
#include <filesystem>
#include <ostream>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace gfxdepot {

// The name of a file, as UTF-8 text on every system. No member touches a file:
// os/ does that. The members mean what std::filesystem::path's do, but paths
// compare as text.
class Path {
 public:
  Path() = default;
  // NOLINTBEGIN(google-explicit-constructor): a path is its text.
  Path(std::string text) : text_(std::move(text)) {}
  Path(const char* text) : text_(text) {}
  Path(absl::string_view text) : text_(text) {}
  operator std::string() const { return text_; }
  // For os/ and tests. They keep the text's meaning where native paths are
  // wide.
  Path(const std::filesystem::path& path);
  operator std::filesystem::path() const;
  // NOLINTEND(google-explicit-constructor)

  const std::string& string() const& { return text_; }
  std::string string() && { return std::move(text_); }
  const char* c_str() const { return text_.c_str(); }
  bool empty() const { return text_.empty(); }
  bool is_absolute() const { return text_.starts_with('/'); }

  // Of "a/b.c": "b.c", "a" and ".c". "a/" has no file name, and the parent "a".
  Path filename() const;
  Path parent_path() const;
  Path extension() const;
  bool has_filename() const { return !filename().empty(); }
  bool has_parent_path() const { return !parent_path().empty(); }

  // An absolute `inner` replaces the path.
  Path& operator/=(const Path& inner);
  friend Path operator/(Path outer, const Path& inner) {
    outer /= inner;
    return outer;
  }

  friend auto operator<=>(const Path&, const Path&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Path& path) {
    return out << path.text_;
  }

 private:
  std::string text_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_PATH_H_
