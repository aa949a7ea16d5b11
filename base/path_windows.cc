#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/path.h"

namespace gfxdepot {
namespace {

bool StartsWithDrive(const std::string& text) {
  return text.size() > 2 && absl::ascii_isalpha(text[0]) &&
         text.compare(1, 2, ":/") == 0;
}

}  // namespace

std::string Path::Plain(std::string text) {
  // No name has one. They come from `set NAME="C:\a"`, and from "C:\a\" in a
  // command.
  std::erase(text, '"');
  std::ranges::replace(text, '\\', '/');
  if (absl::StartsWithIgnoreCase(text, "//?/UNC/")) text.erase(2, 6);
  if (text.starts_with("//?/") && StartsWithDrive(text.substr(4))) {
    text.erase(0, 4);
  }
  if (StartsWithDrive(text)) text[0] = absl::ascii_toupper(text[0]);
  return text;
}

size_t Path::RootSize() const {
  if (StartsWithDrive(text_)) return 3;
  if (!text_.starts_with("//")) return text_.starts_with('/') ? 1 : 0;
  const size_t share = text_.find('/', 2);
  const size_t end =
      share == std::string::npos ? share : text_.find('/', share + 1);
  return end == std::string::npos ? text_.size() : end + 1;
}

std::string Path::native() const {
  std::string text = text_;
  std::ranges::replace(text, '/', '\\');
  return text;
}

}  // namespace gfxdepot
