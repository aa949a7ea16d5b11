// The rules that keep an artifact's entries inside its own tree. A broken rule
// is kDataLoss with the reason UNSAFE_PATH, or kOutOfRange.

#ifndef GFXDEPOT_ARTIFACT_PATHS_H_
#define GFXDEPOT_ARTIFACT_PATHS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

using Files = google::protobuf::RepeatedPtrField<v1::FileEntry>;

// "PATH WHY", as such an error.
absl::Status UnsafePath(absl::string_view path, absl::string_view why);

// An archive's name for a member as a manifest has it: "/" for "\", and no "."
// or empty parts. Empty for the top folder itself.
absl::StatusOr<std::string> CleanPath(absl::string_view name);

// Checks every path, mode and link, that the entries are sorted and distinct,
// and that each lies in a listed folder.
absl::Status CheckEntries(const Files& files);

// Checks that Windows would not take two of the names for one.
absl::Status CheckDistinctOnWindows(absl::Span<const std::string> paths);

std::vector<std::string> PathsOf(const Files& files);

// Checks that Windows can have a file of each name: none is such as CON or
// a:stream, which it takes for a device and for a part of another file.
absl::Status CheckNamesOnWindows(absl::Span<const std::string> paths);

// Finds entries by path. `files` must outlive it.
class FileIndex {
 public:
  explicit FileIndex(const Files& files);

  // Null if there is none. Follows no link.
  const v1::FileEntry* Find(absl::string_view path) const;

  // `entry`, or what it leads to if it is a link; null if that is nothing, or
  // the top folder.
  const v1::FileEntry* Follow(const v1::FileEntry& entry) const;

 private:
  absl::flat_hash_map<absl::string_view, const v1::FileEntry*> by_path_;
};

// The entry at a path, or null.
using FindEntry = absl::FunctionRef<const v1::FileEntry*(const std::string&)>;

// The path, with no link in it, that `link` leads to. Nothing if an entry on
// the way is not found, or the links go on for too long.
std::optional<std::string> FollowLink(const v1::FileEntry& link,
                                      FindEntry find);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_PATHS_H_
