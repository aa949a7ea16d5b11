#include "agent/root/root.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "agent/host/advice.h"
#include "agent/host/platform.h"
#include "agent/root/amendment.h"
#include "agent/root/state.h"
#include "base/digest.h"
#include "base/pause.h"
#include "base/status.h"

namespace gfxdepot::agent {
namespace {

absl::StatusOr<Path> Absolute(const Path& folder) {
  ASSIGN_OR_RETURN(Path path, AbsolutePath(folder));
  if (!FitsLibraryPath(path.string())) {
    return absl::InvalidArgumentError(
        absl::StrCat("a library path cannot hold ", path.string(), ". ",
                     kAdvice.on_unfit_path));
  }
  return path;
}

// An amendment is kept in the name of any one manifest, since a rename needs no
// space: "ID+DIGEST+TEXT". It holds for the state's file with that digest.
struct ManifestName {
  std::string file;
  std::string id;
  std::string digest;
  std::string amendment;
};

// One that is, or was, amending comes first.
std::vector<ManifestName> ManifestNames(const Root& root) {
  std::vector<ManifestName> names;
  for (const std::string& file : NamesIn(root.manifests_folder())) {
    std::vector<std::string> parts = absl::StrSplit(file, '+');
    parts.resize(3);
    if (!Digest::FromHex(parts[0]).ok()) continue;
    names.insert(parts[1].empty() ? names.end() : names.begin(),
                 {file, parts[0], parts[1], parts[2]});
  }
  return names;
}

std::string DigestOf(const std::string& json) {
  return ShortId(Digest::Of(json).hex());
}

struct StoredState {
  v1::AgentState state;
  std::string digest;
  std::string amendment;
};

absl::StatusOr<StoredState> ReadStored(const Root& root) {
  // A writer drops the amendment after it has replaced the state.
  const std::vector<ManifestName> names = ManifestNames(root);
  const absl::StatusOr<std::string> json = ReadFile(root.state_file());
  StoredState stored;
  stored.state.set_format_version(kStateFormat);
  if (absl::IsNotFound(json.status())) return stored;
  RETURN_IF_ERROR(json.status());
  const absl::StatusOr<v1::AgentState> state = ParseState(*json);
  RETURN_IF_ERROR(Annotate(state.status(), root.state_file().string()));
  stored.state = *state;
  stored.digest = DigestOf(*json);
  for (const ManifestName& name : names) {
    if (name.digest == stored.digest) stored.amendment = name.amendment;
  }
  return stored;
}

absl::Status DropAmendments(const Root& root) {
  for (const ManifestName& name : ManifestNames(root)) {
    if (name.file == name.id) break;
    RETURN_IF_ERROR(RenameDurably(root.manifests_folder() / name.file,
                                  root.manifests_folder() / name.id));
  }
  return absl::OkStatus();
}

absl::Status MakeFoldersFor(const std::optional<Owner>& owner,
                            const Path& folder) {
  if (!owner || Exists(folder)) return MakeFolders(folder);
  RETURN_IF_ERROR(MakeFoldersFor(owner, folder.parent_path()));
  RETURN_IF_ERROR(MakeFolders(folder));
  HandOver(*owner, folder.parent_path(), folder.filename(), /*deep=*/false);
  return absl::OkStatus();
}

// Reads the state first, so that a root of a newer format stays untouched.
absl::StatusOr<File> OpenLock(const Root& root, const char* name) {
  RETURN_IF_ERROR(root.ReadState().status());
  RETURN_IF_ERROR(root.CheckMayChange());
  RETURN_IF_ERROR(MakeFoldersFor(root.owner(), root.own_folder()));
  ASSIGN_OR_RETURN(File lock,
                   File::Open(root.own_folder() / name, OpenMode::kLock));
  root.HandOver({});
  return lock;
}

}  // namespace

absl::StatusOr<Root> Root::At(const Path& folder) {
  Root root;
  ASSIGN_OR_RETURN(root.folder_, Absolute(folder));
  root.own_folder_ = root.folder_ / ".gfxdepot";
  root.owner_ = OtherOwnerOf(root.folder_);
  return root;
}

absl::StatusOr<Root> Root::InProgram(const Path& folder) {
  Root root;
  ASSIGN_OR_RETURN(root.program_folder_, Absolute(folder));
  root.own_folder_ = *root.program_folder_ / kSwapFolder;
  root.folder_ = root.own_folder_ / "trees";
  root.owner_ = OtherOwnerOf(*root.program_folder_);
  return root;
}

absl::StatusOr<Root> Root::OfPrefix(const Path& folder) {
  ASSIGN_OR_RETURN(Root root, At(folder));
  root.own_folder_ = root.folder_ / artifact::kPrefixFolder;
  return root;
}

Path Root::ManifestFile(const std::string& id) const {
  for (const ManifestName& name : ManifestNames(*this)) {
    if (name.id == id) return manifests_folder() / name.file;
  }
  return manifests_folder() / id;
}

absl::StatusOr<v1::AgentState> Root::ReadState() const {
  ASSIGN_OR_RETURN(const StoredState stored, ReadStored(*this));
  return Amended(stored.state, stored.amendment);
}

absl::Status Root::CheckMayChange() const {
  if (!IsClosedToChanges(own_folder_) &&
      !(program_folder_ && IsClosedToChanges(*program_folder_))) {
    return absl::OkStatus();
  }
  return WithReason(
      absl::PermissionDeniedError(
          absl::StrCat("this user may not change ", name(),
                       ", so nothing has changed. ", kAdvice.on_closed_folder)),
      "NEEDS_ADMINISTRATOR");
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

void Root::HandOver(const v1::AgentState& state) const {
  if (!owner_) return;
  const Path top = own_folder_.parent_path();
  const Path own = own_folder_.filename();
  const auto give = [&](const Path& inner, bool deep) {
    gfxdepot::HandOver(*owner_, top, inner, deep);
  };
  const auto entries = [&](const Path& inner) { return NamesIn(top / inner); };
  give(own, /*deep=*/false);
  for (const std::string& entry : entries(own)) {
    // What these hold is the program's, and stays whose it was.
    const bool foreign =
        entry == kOriginals || entry == kSuperseded || entry.starts_with(kKept);
    give(own / entry, !foreign);
    if (!foreign || !IsFolder(own_folder_ / entry)) continue;
    for (const std::string& inner : entries(own / entry)) {
      give(own / entry / inner, /*deep=*/false);
    }
  }
  if (program_folder_) return;
  for (const v1::StoredTree& tree : state.trees()) {
    const Path name = Path(tree.folder()).parent_path();
    give(name, /*deep=*/false);
    give(name / "current", /*deep=*/false);
    give(tree.folder(), /*deep=*/true);
  }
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
  ASSIGN_OR_RETURN(StoredState stored, ReadStored(root));
  // The last writer may have died before it synced the state that was read.
  RETURN_IF_ERROR(SyncFolder(root.own_folder()));
  if (!stored.amendment.empty()) {
    RETURN_IF_ERROR(SyncFolder(root.manifests_folder()));
  }
  LockedRoot locked(root, std::move(lock));
  locked.saved_ = std::move(stored.state);
  locked.digest_ = std::move(stored.digest);
  locked.amendment_ = std::move(stored.amendment);
  locked.Revert();
  return locked;
}

LockedRoot::~LockedRoot() {
  if (lock_ != nullptr) root_.HandOver(state_);
}

absl::Status LockedRoot::Save() {
  if (amendment_.empty() && Equal(state_, saved_)) return absl::OkStatus();
  v1::AgentState next = state_;
  NoteSwitches(saved_, absl::Now(), next);
  NoteLeaves(saved_, absl::Now(), next);
  const std::string json = AsJson(next);
  RETURN_IF_ERROR(WriteFileDurably(root_.state_file(), json));
  *state_.mutable_switches() = next.switches();
  *state_.mutable_leave_times() = next.leave_times();
  saved_ = std::move(next);
  digest_ = DigestOf(json);
  amendment_.clear();
  unsaved_ = absl::OkStatus();
  return DropAmendments(root_);
}

absl::Status LockedRoot::SaveEssentials() {
  absl::Status saved = Save();
  if (!absl::IsResourceExhausted(saved)) return saved;
  const std::optional<std::string> text = AmendmentFor(saved_, state_);
  if (!text || !Amend(*text).ok()) return saved;
  unsaved_ = saved;
  return absl::OkStatus();
}

absl::Status LockedRoot::Amend(const std::string& text) {
  if (text == amendment_) return absl::OkStatus();
  const std::vector<ManifestName> names = ManifestNames(root_);
  if (names.empty()) return absl::NotFoundError("the root has no manifest");
  const Path folder = root_.manifests_folder();
  RETURN_IF_ERROR(RenameDurably(
      folder / names[0].file,
      folder / absl::StrCat(names[0].id, "+", digest_, "+", text)));
  amendment_ = text;
  return absl::OkStatus();
}

void LockedRoot::Revert() { state_ = Amended(saved_, amendment_); }

}  // namespace gfxdepot::agent
