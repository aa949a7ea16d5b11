// Telling gfxdepot's files in a program's folder from those of the user and of
// the program's updates.

#ifndef GFXDEPOT_AGENT_PROGRAM_PLACED_H_
#define GFXDEPOT_AGENT_PROGRAM_PLACED_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/root/root.h"

namespace gfxdepot::agent {

using Entries = std::vector<std::string>;

const std::string& NameOf(const v1::PlacedLibrary& placed);

// Whether the path names a library's binary, or a link to it, at the top.
bool IsBinary(const std::string& path);

// Where a unit's entries lie: in the program's folder, or for kpack archives in
// the one above. Paths here are relative to that.
Path HomeOf(const Root& root, const std::string& library);

// A library's binary and links, then its folder of kernels.
absl::StatusOr<Entries> EntriesOf(const Path& folder,
                                  const std::string& library);

// Where the program's own files are while the library is swapped.
Path OriginalsOf(const Root& root, const std::string& library);

// What has become of the files that a swap placed.
class PlacedFiles {
 public:
  enum class Fate {
    kUntouched,
    // Another has written it again, with the same content.
    kRewritten,
    kChanged,
    kMissing,
  };

  // Rehashes them.
  static absl::StatusOr<PlacedFiles> Examine(const Root& root,
                                             const v1::PlacedLibrary& placed);

  // Of its files and links.
  const std::map<std::string, Fate>& fates() const { return fates_; }
  // Each comes before those that it holds.
  const Entries& folders() const { return folders_; }
  // "librocblas.so.4 is missing". Empty if all hold what they should.
  const std::string& damage() const { return damage_; }

  // Whether there is one that not every user can read.
  bool closed() const { return closed_; }

  // Whether the program's update has put its own library there.
  bool Overwritten() const;
  // Whether the program has been removed, which takes the paths that it knows.
  bool Uninstalled() const;

  // The binaries, not links, that another wrote. Damage to ours is none.
  Entries ForeignBinaries() const;
  bool AnyUntouched() const;
  // Whether nobody has changed the kernels, or added to them.
  bool KernelsUntouched() const;

 private:
  PlacedFiles() = default;

  bool IsOurs(const std::string& path) const;
  bool Has(const std::string& path, Fate fate) const;
  bool HasBinary() const;

  Path program_;
  std::string library_;
  std::map<std::string, Fate> fates_;
  Entries folders_;
  std::string damage_;
  bool closed_ = false;
  bool beside_ = false;
  // The program has other binaries than those that kernels were put beside.
  bool binaries_changed_ = false;
  // The files and links of the program's own that the swap moved out.
  Entries originals_;
};

// Records the placed files as they are now as gfxdepot's own, and gives them to
// the root's owner.
absl::Status Adopt(const Root& root, v1::PlacedLibrary& placed);

// Changes when any of the library's entries does. It reads no content.
absl::StatusOr<std::string> StampOf(const Root& root,
                                    const std::string& library);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_PLACED_H_
