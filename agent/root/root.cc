#include "agent/root/root.h"

#include "absl/strings/str_cat.h"
#include "agent/host/platform.h"
#include "agent/root/state.h"
#include "base/pause.h"
#include "base/status.h"

namespace gfxdepot::agent {
namespace {

absl::StatusOr<Path> Absolute(const Path& folder) {
  ASSIGN_OR_RETURN(Path path, AbsolutePath(folder));
  if (!FitsLibraryPath(path.string())) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a library path cannot hold ", path.string(),
        ". Choose a folder without ':', ';', '$' or unprintable characters"));
  }
  return path;
}

// Reads the state first, so that a root of a newer format stays untouched.
absl::StatusOr<File> OpenLock(const Root& root, const char* name) {
  RETURN_IF_ERROR(root.ReadState().status());
  RETURN_IF_ERROR(MakeFolders(root.own_folder()));
  return File::Open(root.own_folder() / name, OpenMode::kLock);
}

}  // namespace

absl::StatusOr<Root> Root::At(const Path& folder) {
  Root root;
  ASSIGN_OR_RETURN(root.folder_, Absolute(folder));
  root.own_folder_ = root.folder_ / ".gfxdepot";
  return root;
}

absl::StatusOr<Root> Root::InProgram(const Path& folder) {
  Root root;
  ASSIGN_OR_RETURN(root.program_folder_, Absolute(folder));
  root.own_folder_ = *root.program_folder_ / kSwapFolder;
  root.folder_ = root.own_folder_ / "trees";
  return root;
}

absl::StatusOr<v1::AgentState> Root::ReadState() const {
  const absl::StatusOr<std::string> json = ReadFile(state_file());
  if (absl::IsNotFound(json.status())) {
    v1::AgentState state;
    state.set_format_version(kStateFormat);
    return state;
  }
  RETURN_IF_ERROR(json.status());
  absl::StatusOr<v1::AgentState> state = ParseState(*json);
  if (!state.ok()) return Annotate(state.status(), state_file().string());
  return state;
}

absl::StatusOr<File> Root::Claim() const {
  ASSIGN_OR_RETURN(File file, OpenLock(*this, "agent.lock"));
  const absl::Status locked = file.TryLock();
  if (absl::IsAborted(locked)) {
    return WithReason(absl::AbortedError(absl::StrCat(
                          "another agent or sync has locked ", name(),
                          ". Let it do the work, or stop it first")),
                      "ROOT_LOCKED");
  }
  RETURN_IF_ERROR(locked);
  return file;
}

absl::Status NothingInstalled(const Root& root) {
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat(
          "gfxdepot has installed nothing in ", root.name(),
          ". Run `gfxdepot sync`, or give the right --root or --into")),
      "NOTHING_INSTALLED");
}

absl::StatusOr<LockedRoot> LockedRoot::Open(const Root& root,
                                            const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(File lock, OpenLock(root, "change.lock"));
  for (absl::Status status; !(status = lock.TryLock()).ok();) {
    if (!absl::IsAborted(status)) return status;
    if (!Pause(absl::Milliseconds(100), cancel)) {
      return absl::CancelledError("stopped");
    }
  }
  ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
  // The last writer may have died before it synced the state that was read.
  RETURN_IF_ERROR(SyncFolder(root.own_folder()));
  return LockedRoot(root, std::move(lock), state);
}

absl::Status LockedRoot::Save() {
  if (Equal(state_, saved_)) return absl::OkStatus();
  RETURN_IF_ERROR(WriteFileDurably(root_.state_file(), StateAsJson(state_)));
  saved_ = state_;
  return absl::OkStatus();
}

}  // namespace gfxdepot::agent
