// What only the system knows of Unicode, whatever the user's locale.

#ifndef GFXDEPOT_OS_UNICODE_H_
#define GFXDEPOT_OS_UNICODE_H_

#include "absl/strings/string_view.h"

namespace gfxdepot {

// Of valid UTF-8: each letter in upper case, as Windows compares file names.
std::u32string UpperCase(absl::string_view text);

// While it lives, this thread's C library takes narrow text for UTF-8.
class Utf8Scope {
 public:
  Utf8Scope();
  Utf8Scope(const Utf8Scope&) = delete;
  Utf8Scope& operator=(const Utf8Scope&) = delete;
  ~Utf8Scope();

 private:
  void* before_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_UNICODE_H_
