// A root on disk: its trees, and the one file that says which are current.

#ifndef GFXDEPOT_AGENT_ROOT_ROOT_H_
#define GFXDEPOT_AGENT_ROOT_ROOT_H_

#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "os/file.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

// Where a program's folder keeps its root.
inline constexpr char kSwapFolder[] = ".gfxdepot-swap";

// The paths of a root. All are absolute.
class Root {
 public:
  // Its trees are found through NAME/current and the environment.
  // kInvalidArgument for a path that a library path cannot hold.
  static absl::StatusOr<Root> At(const Path& folder);
  // Its trees are copied into `folder`, which holds a program's libraries.
  static absl::StatusOr<Root> InProgram(const Path& folder);

  // Holds a folder for each name.
  const Path& folder() const { return folder_; }
  // Holds everything else.
  const Path& own_folder() const { return own_folder_; }
  const std::optional<Path>& program_folder() const { return program_folder_; }
  // The folder that the user knows it by.
  std::string name() const {
    return program_folder_.value_or(folder_).string();
  }

  Path TreeFolder(const v1::StoredTree& tree) const {
    return folder_ / tree.folder();
  }
  Path manifests_folder() const { return own_folder_ / "manifests"; }
  Path credential_file() const { return own_folder_ / "credential"; }
  Path state_file() const { return own_folder_ / "state.json"; }

  // Needs no lock, and creates nothing. A new root has an empty state.
  absl::StatusOr<v1::AgentState> ReadState() const;

  // Keeps any other `sync` or `agent` out until the file closes; kAborted if
  // one is there. Creates the root.
  absl::StatusOr<File> Claim() const;

 private:
  Root() = default;

  Path folder_;
  Path own_folder_;
  std::optional<Path> program_folder_;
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

  const Root& root() const { return root_; }
  v1::AgentState& state() { return state_; }

  // Makes state() durable, in one step. It writes only after a change.
  absl::Status Save();

 private:
  LockedRoot(Root root, File lock, const v1::AgentState& state)
      : root_(std::move(root)),
        lock_(std::move(lock)),
        state_(state),
        saved_(state) {}

  Root root_;
  File lock_;
  v1::AgentState state_;
  v1::AgentState saved_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_ROOT_H_
