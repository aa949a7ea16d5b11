// What a power cut would leave of a folder: each file's content as of its last
// sync, and each folder's entries as of its last sync.
//
// The image is a folder of numbered objects, so it outlives a killed process.
// Errors throw; this is test code, and it also runs inside preloaded processes,
// where it must need no library but the standard one.

#ifndef GFXDEPOT_TESTING_FAULTS_DURABLE_IMAGE_H_
#define GFXDEPOT_TESTING_FAULTS_DURABLE_IMAGE_H_

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>

#include "testing/faults/control.h"

namespace gfxdepot::faults {

class DurableImage {
 public:
  using Path = std::filesystem::path;

  DurableImage(const Path& control_folder, Control& control)
      : image_(control_folder / "image"), control_(control) {}

  // Starts anew, with all that is in the folder now as durable.
  void Reset() const;

  // `path` was synced. It may be a link of /proc/self/fd.
  void Record(const Path& path) const;
  // As if every folder beneath `folder`, and with `files` every file, was.
  void RecordTree(const Path& folder, bool files) const;

  // The inode is gone, and its number may come back as another file.
  void Forget(ino_t inode) const;

  // Writes the image out as the new folder `copy`.
  void Restore(const Path& copy) const;

 private:
  // An inode's object keeps its number for as long as the inode lives.
  std::string ObjectOf(ino_t inode) const;
  void WriteEntries(const Path& folder, const Path& target) const;
  void RestoreFolder(const std::string& object, const Path& folder,
                     std::map<std::string, Path>& restored) const;

  Path image_;
  Control& control_;
};

}  // namespace gfxdepot::faults

#endif  // GFXDEPOT_TESTING_FAULTS_DURABLE_IMAGE_H_
