// What a shared library's file says of it, without loading it. A file that
// cannot be read, or is no library, says nothing.

#ifndef GFXDEPOT_AGENT_HOST_LIBRARY_FILE_H_
#define GFXDEPOT_AGENT_HOST_LIBRARY_FILE_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "base/path.h"

namespace gfxdepot::agent {

// The sonames or DLL names that it links.
std::vector<std::string> NeededBy(const Path& library);

// The folders that its own run path names.
std::vector<Path> RunPathOf(const Path& library);

// The folder that one entry of a run path means, for a file in `origin`.
Path RunPathFolder(absl::string_view entry, const Path& origin);

// Whether the text is anywhere outside its device code.
bool HoldsText(const Path& library, absl::string_view text);

// Of a library whose device code was moved into kpack archives.
struct KpackMarker {
  // The name under which the archives hold it.
  std::string name;
  // From the library's folder. "@GFXARCH@" stands for a target.
  std::vector<std::string> search_paths;
};
KpackMarker KpackMarkerOf(const Path& library);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_LIBRARY_FILE_H_
