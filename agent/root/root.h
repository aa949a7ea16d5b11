// A root on disk: its trees, and the one file that says which are current.

#ifndef GFXDEPOT_AGENT_ROOT_ROOT_H_
#define GFXDEPOT_AGENT_ROOT_ROOT_H_

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/library_unit.h"
#include "os/account.h"
#include "os/file.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

// Where a program's folder keeps its root.
using artifact::kSwapFolder;
// Within that: the program's own files, those from before its update, and
// others' files that stood in a swap's way.
inline constexpr char kOriginals[] = "originals";
inline constexpr char kSuperseded[] = "superseded";
inline constexpr char kKept[] = "kept";

// The paths of a root. All are absolute.
class Root {
 public:
  // Its trees are found through NAME/current and the environment.
  // kInvalidArgument for a path that a library path cannot hold.
  static absl::StatusOr<Root> At(const Path& folder);
  // Its trees are copied into `folder`, which holds a program's libraries.
  static absl::StatusOr<Root> InProgram(const Path& folder);
  // It is itself the one tree (prefix.h).
  static absl::StatusOr<Root> OfPrefix(const Path& folder);

  // Holds a folder for each name.
  const Path& folder() const { return folder_; }
  // Holds everything else.
  const Path& own_folder() const { return own_folder_; }
  const std::optional<Path>& program_folder() const { return program_folder_; }
  // The user whose folder it is in, if this is an administrator.
  const std::optional<Owner>& owner() const { return owner_; }
  // The folder that the user knows it by.
  std::string name() const {
    return program_folder_.value_or(folder_).string();
  }

  Path TreeFolder(const v1::StoredTree& tree) const {
    return tree.folder().empty() ? folder_ : folder_ / tree.folder();
  }
  Path manifests_folder() const { return own_folder_ / "manifests"; }
  Path ManifestFile(const std::string& id) const;
  // See KnownServer.credential_suffix.
  Path credential_file(const std::string& suffix = "") const {
    return own_folder_ / ("credential" + suffix);
  }
  Path settings_file() const { return own_folder_ / "settings.json"; }
  Path state_file() const { return own_folder_ / "state.json"; }

  // Needs no lock, and creates nothing. A new root has an empty state.
  absl::StatusOr<v1::AgentState> ReadState() const;

  // kPermissionDenied, with the next step, if that takes rights which this
  // process lacks. It changes nothing.
  absl::Status CheckMayChange() const;

  // Keeps any other `sync` or `agent` out until the file closes; kAborted if
  // one is there. Creates the root.
  absl::StatusOr<File> Claim() const;

  // Gives owner() what gfxdepot has written here, if there is such a user.
  void HandOver(const v1::AgentState& state) const;

 private:
  Root() = default;

  Path folder_;
  Path own_folder_;
  std::optional<Path> program_folder_;
  std::optional<Owner> owner_;
};

// kFailedPrecondition, for commands that need something to be there.
absl::Status NothingInstalled(const Root& root);

// The sole right to change a root, with its state. A running agent holds one
// only during a round, so that `rollback` and `verify` can work beside it.
class LockedRoot {
 public:
  // Waits for its turn. Creates the root.
  static absl::StatusOr<LockedRoot> Open(const Root& root,
                                         const std::stop_token& cancel = {});

  LockedRoot(LockedRoot&&) = default;
  ~LockedRoot();

  const Root& root() const { return root_; }
  v1::AgentState& state() { return state_; }

  // Makes state() durable, in one step. It writes only after a change.
  absl::Status Save();

  // The same, but on a full disk it makes do with an amendment (amendment.h),
  // if there is one for what programs get. The rest of state() is then not
  // saved, and unsaved() says why.
  absl::Status SaveEssentials();
  const absl::Status& unsaved() const { return unsaved_; }

  // Drops the changes to state() that are not on disk.
  void Revert();

  // What the user should hear of the work done under this lock.
  std::vector<std::string>& notes() { return notes_; }

 private:
  LockedRoot(Root root, File lock)
      : root_(std::move(root)),
        lock_(std::make_unique<File>(std::move(lock))) {}

  absl::Status Amend(const std::string& text);

  Root root_;
  // Null once it has been moved from.
  std::unique_ptr<File> lock_;
  v1::AgentState state_;
  // What the state's file holds, that file's digest, and what amends it.
  v1::AgentState saved_;
  std::string digest_;
  std::string amendment_;
  absl::Status unsaved_;
  std::vector<std::string> notes_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_ROOT_H_
