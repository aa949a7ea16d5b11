// Moving a library's files out of a program's folder and in. It deletes only
// what gfxdepot wrote and nobody has changed. Another's file stays in its
// place, or if that is needed, is set aside with a note. Each call is durable
// and safe to repeat. Only Store needs free space.

#ifndef GFXDEPOT_AGENT_PROGRAM_MOVER_H_
#define GFXDEPOT_AGENT_PROGRAM_MOVER_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "agent/program/placed.h"
#include "agent/root/root.h"

namespace gfxdepot::agent {

class Mover {
 public:
  // For one library. `root` and `notes` must outlive it.
  Mover(const Root& root, const std::string& library,
        std::vector<std::string>& notes)
      : root_(root),
        library_(library),
        program_(HomeOf(root, library)),
        notes_(notes) {}

  // Moves the program's own entries to the originals, in order.
  absl::Status Store(const Entries& entries);

  // The same for only those files within `entries` that the kernels in
  // `arriving` supersede: by their names, or as they are for their processors.
  absl::Status StoreSuperseded(const Entries& entries, const Path& arriving,
                               const v1::StoredTree& tree);

  // Takes a placed library out, the binary first.
  absl::Status Remove(const v1::PlacedLibrary& placed);

  // Of two files with one name, the one that gets the place.
  enum class Winner { kArriving, kPresent };
  // Moves in all that `source` holds, the binary last.
  absl::Status MoveIn(const Path& source, Winner winner);

  // After the program's update or removal: leaves exactly its files. Its
  // earlier ones must not come back, and go to `superseded`.
  absl::Status Disown(const PlacedFiles& files);

  // Keeps `path`, which belonged at `inner` of the program's folder.
  absl::Status SetAside(const Path& path, const Path& inner);

 private:
  absl::Status Merge(const Path& from, const Path& to, const Path& inner,
                     Winner winner);
  absl::Status Tidy(const PlacedFiles& files) const;
  absl::Status MendLink(const std::string& name, const Path& originals,
                        const Entries& binaries) const;
  absl::StatusOr<Path> Shelve(const Path& path, const Path& shelf,
                              const Path& inner) const;

  const Root& root_;
  const std::string library_;
  const Path program_;
  std::vector<std::string>& notes_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_MOVER_H_
