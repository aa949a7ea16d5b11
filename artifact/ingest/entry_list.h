#ifndef GFXDEPOT_ARTIFACT_INGEST_ENTRY_LIST_H_
#define GFXDEPOT_ARTIFACT_INGEST_ENTRY_LIST_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "artifact/ingest/archive.h"
#include "artifact/ingest/screen.h"
#include "artifact/paths.h"

namespace gfxdepot::artifact {

// The files that hold a secret, allowed or not.
using SecretsByPath = absl::flat_hash_map<std::string, Omission>;

// The names, modes and links of an upload, as its members give them.
class EntryList {
 public:
  explicit EntryList(const Screen& screen) : screen_(screen) {}

  // The entry that is to get the member's content, or null if there is none to
  // read. It keeps its address.
  absl::StatusOr<v1::FileEntry*> Add(const Member& member);

  bool Any(absl::FunctionRef<bool(const v1::FileEntry&)> holds) const;

  // Once every file of its archive has its content.
  absl::Status Settle(const SecretsByPath& secrets);

  // Takes over the settled entries of an archive of that name, in any order to
  // the same end. kDataLoss with the reason CONFLICTING_FILES if an earlier
  // archive has something else at one of their paths.
  absl::Status Absorb(EntryList other, const std::string& archive);

  // Of its files.
  uint64_t Size() const;

  // Sorted, with all their folders.
  Files Finish();

  // What Finish has left out, by path.
  std::vector<v1::Problem> Omissions() const;

 private:
  // A member whose name an earlier one has.
  struct Repeat {
    v1::FileEntry entry;
    // If it is a hard link.
    std::string source;
  };

  // Where a link leads.
  struct Way {
    bool ends = false;
    // Of what is left out on the way.
    std::optional<Omission> omission;
  };

  absl::StatusOr<v1::FileEntry*> NewEntry(const std::string& path,
                                          v1::FileEntry::Kind kind);
  absl::StatusOr<v1::FileEntry*> AddFile(const Member& member,
                                         const std::string& path);
  absl::Status LeaveOutVersionControl(const Member& member,
                                      const std::string& folder);
  bool IsLeftOut(absl::string_view path) const;
  Way Follow(const v1::FileEntry& link) const;
  absl::Status FillHardLinks(const SecretsByPath& secrets);
  absl::Status CheckRepeats() const;
  void MendAbsoluteLinks();
  void RemoveOmissions();

  const Screen& screen_;
  absl::btree_map<std::string, std::unique_ptr<v1::FileEntry>> entries_;
  std::deque<Repeat> repeats_;
  // From a hard link's path to that of the entry which has its content.
  absl::flat_hash_map<std::string, std::string> hard_links_;
  std::map<std::string, Omission, std::less<>> left_out_;
  // The archives that were absorbed, and which of them each entry came from.
  std::vector<std::string> archives_;
  absl::flat_hash_map<const v1::FileEntry*, size_t> origins_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_ENTRY_LIST_H_
