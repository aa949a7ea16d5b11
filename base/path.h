#ifndef GFXDEPOT_BASE_PATH_H_
#define GFXDEPOT_BASE_PATH_H_

#include <compare>
#include <filesystem>
#include <ostream>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace gfxdepot {

// The name of a file, as UTF-8 text with "/" on every system: "C:/Users". No
// member touches a file: os/ does that. The members mean what
// std::filesystem::path's do, but paths compare as text.
class Path {
 public:
  Path() = default;
  // NOLINTBEGIN(google-explicit-constructor): a path is its text.
  Path(std::string text) : text_(Plain(std::move(text))) {}
  Path(const char* text) : Path(std::string(text)) {}
  Path(absl::string_view text) : Path(std::string(text)) {}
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
  bool is_absolute() const { return RootSize() > 0; }
  // "/", "C:/" or "//server/share/". Empty for a relative path.
  Path root_path() const { return text_.substr(0, RootSize()); }
  // As people write it on this system.
  std::string native() const;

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
  // Each system has its own source for these two, and for native().
  static std::string Plain(std::string text);
  size_t RootSize() const;

  std::string text_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_PATH_H_
