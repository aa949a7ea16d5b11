// A library is several entries of the program's folder, and no call replaces
// them at once. So a swap goes in steps, each safe to repeat:
//  1. Have what arrives ready and durable: a copy of the tree, or the
//  originals.
//  2. Record the swap, with the entries that leave.
//  3. Take those out, the binary first, and record that they have left.
//  4. Move the others in, the binary last, and record the end.
// In between the library is absent, but a binary never meets foreign kernels.
// Kernels alone join the program's own, of which only those that they supersede
// leave.
// Taking a library out needs no free space.

#include "agent/program/swap.h"

#include <algorithm>
#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "agent/program/mover.h"
#include "agent/program/placed.h"
#include "agent/program/program_folder.h"
#include "agent/root/state.h"
#include "agent/root/trees.h"
#include "artifact/library_unit.h"
#include "artifact/output/tree.h"
#include "base/status.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

// The copy comes from the root's own tree, or not at all.
class NoPieces : public artifact::PieceSource {
  absl::Status Fetch(absl::Span<const Digest>, Take) override {
    return absl::DataLossError(
        "gfxdepot's copy of it is damaged. Run `gfxdepot verify`");
  }
};

class Swapper {
 public:
  explicit Swapper(LockedRoot& locked)
      : locked_(locked),
        state_(locked.state()),
        root_(locked.root()),
        program_(*root_.program_folder()),
        incoming_(root_.own_folder() / "incoming") {}

  absl::Status Review(bool rehash) {
    RETURN_IF_ERROR(Finish());
    for (int i = state_.placed_size() - 1; i >= 0; --i) {
      RETURN_IF_ERROR(Review(*state_.mutable_placed(i), rehash));
    }
    return locked_.SaveEssentials();
  }

  absl::Status Match(const std::set<std::string>& blocked) {
    RETURN_IF_ERROR(Finish());
    std::map<std::string, v1::StoredTree> wanted;
    for (const v1::Install& install : CurrentInstalls(state_)) {
      for (const std::string& library : install.tree().libraries()) {
        v1::StoredTree tree = install.tree();
        tree.clear_libraries();
        tree.add_libraries(library);
        wanted.emplace(library, tree);
      }
    }
    for (int i = state_.placed_size() - 1; i >= 0; --i) {
      const v1::PlacedLibrary& placed = state_.placed(i);
      const auto next = wanted.find(NameOf(placed));
      if (next == wanted.end()) {
        RETURN_IF_ERROR(TakeOut(NameOf(placed)));
      } else if (Equal(next->second, placed.tree()) &&
                 !placed.files_stamp().empty()) {
        wanted.erase(next);
      }
    }
    // Archives are marked with the binaries that they find, so they come last.
    std::vector<std::pair<std::string, v1::StoredTree>> in_order(wanted.begin(),
                                                                 wanted.end());
    std::ranges::partition(in_order, [](const auto& one) {
      return one.first != artifact::kKpackUnit;
    });
    absl::Status status;
    for (const auto& [library, tree] : in_order) {
      status.Update(Annotate(PutIn(library, tree), library));
      if (state_.has_pending_swap()) return status;
      const auto placed = FindPlaced(library);
      if (placed != state_.placed().end() &&
          blocked.contains(placed->tree().folder())) {
        RETURN_IF_ERROR(TakeOut(library));
      }
    }
    return status;
  }

 private:
  Mover MoverOf(const std::string& library) const {
    return {root_, library, locked_.notes()};
  }

  google::protobuf::RepeatedPtrField<v1::PlacedLibrary>::const_iterator
  FindPlaced(const std::string& library) const {
    return std::ranges::find(state_.placed(), library, NameOf);
  }

  absl::Status PutIn(const std::string& library, const v1::StoredTree& tree) {
    absl::Status status = CopyAndBegin(library, tree);
    if (absl::IsResourceExhausted(status) && !state_.has_pending_swap()) {
      RemoveTree(incoming_).IgnoreError();
    }
    return status;
  }

  absl::Status CopyAndBegin(const std::string& library,
                            const v1::StoredTree& tree) {
    ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(root_, tree));
    ASSIGN_OR_RETURN(const uint64_t free, FreeSpace(program_));
    // On a full disk, the room is that of the library which it replaces.
    if (free < cut.DiskSize()) RETURN_IF_ERROR(TakeOut(library));
    NoPieces none;
    RETURN_IF_ERROR(
        artifact::WriteTree(
            cut, none, incoming_,
            {.reuse = {{cut, root_.TreeFolder(tree)}}, .exclusive = true})
            .status());
    ASSIGN_OR_RETURN(const Entries arriving, EntriesOf(incoming_, library));
    const bool has_binary = absl::c_any_of(arriving, IsBinary);
    // Kernels alone go with the program's own files, so those come back first.
    if (const auto placed = FindPlaced(library);
        placed != state_.placed().end() &&
        !(has_binary && absl::c_any_of(placed->entries(), IsBinary))) {
      RETURN_IF_ERROR(TakeOut(library));
    }
    ASSIGN_OR_RETURN(Entries leaving,
                     EntriesOf(HomeOf(root_, library), library));
    if (const auto placed = FindPlaced(library);
        placed != state_.placed().end()) {
      leaving.assign(placed->entries().begin(), placed->entries().end());
    }
    if (has_binary) {
      RETURN_IF_ERROR(KeepNames(leaving, arriving[0]));
    } else {
      std::erase_if(leaving, IsBinary);
    }
    v1::PendingSwap swap;
    *swap.mutable_library()->mutable_tree() = tree;
    swap.mutable_library()->set_beside(!has_binary &&
                                       KeepsOwnKernels(program_, library));
    ASSIGN_OR_RETURN(const Entries entries, ListFolder(incoming_));
    swap.mutable_library()->mutable_entries()->Add(entries.begin(),
                                                   entries.end());
    swap.mutable_leaving()->Add(leaving.begin(), leaving.end());
    return Begin(swap);
  }

  // The program may load the library by a name that the new one does not have.
  absl::Status KeepNames(const Entries& old, const std::string& binary) const {
    for (const std::string& name : old) {
      if (!RE2::FullMatch(name, R"(.*\.so(\.\d+)?)") ||
          Exists(incoming_ / name)) {
        continue;
      }
      RETURN_IF_ERROR(MakeLink(binary, incoming_ / name));
    }
    return SyncFolder(incoming_);
  }

  absl::Status TakeOut(const std::string& library) {
    const auto placed = FindPlaced(library);
    if (placed == state_.placed().end()) return absl::OkStatus();
    return Begin(RestoringSwap(*placed));
  }

  absl::Status Begin(const v1::PendingSwap& swap) {
    *state_.mutable_pending_swap() = swap;
    const absl::Status recorded = locked_.SaveEssentials();
    if (absl::IsResourceExhausted(recorded)) state_.clear_pending_swap();
    RETURN_IF_ERROR(recorded);
    return Finish();
  }

  // Steps 3 and 4.
  absl::Status Finish() {
    // Release 0.1.0 moved whole entries there, and deleted them at the end.
    RETURN_IF_ERROR(
        MoverOf("").SetAside(root_.own_folder() / "outgoing", "outgoing"));
    if (!state_.has_pending_swap()) return absl::OkStatus();
    v1::PendingSwap swap = state_.pending_swap();
    const std::string library = NameOf(swap.library());
    Mover mover = MoverOf(library);
    const bool ours_leaves = FindPlaced(library) != state_.placed().end();
    if (!swap.leaving().empty()) {
      const Entries leaving(swap.leaving().begin(), swap.leaving().end());
      if (ours_leaves) {
        RETURN_IF_ERROR(mover.Remove(*FindPlaced(library)));
      } else if (swap.library().beside()) {
        RETURN_IF_ERROR(
            mover.StoreSuperseded(leaving, incoming_, swap.library().tree()));
      } else {
        RETURN_IF_ERROR(mover.Store(leaving));
      }
      state_.mutable_pending_swap()->clear_leaving();
      RETURN_IF_ERROR(locked_.SaveEssentials());
    }
    if (swap.restoring()) {
      RETURN_IF_ERROR(
          mover.MoveIn(OriginalsOf(root_, library), Mover::Winner::kPresent));
    } else {
      RETURN_IF_ERROR(mover.MoveIn(incoming_, Mover::Winner::kArriving));
      RETURN_IF_ERROR(Adopt(root_, *swap.mutable_library()));
    }
    if (ours_leaves) state_.mutable_placed()->erase(FindPlaced(library));
    if (!swap.restoring()) *state_.add_placed() = swap.library();
    state_.clear_pending_swap();
    return locked_.SaveEssentials();
  }

  absl::Status Review(v1::PlacedLibrary& placed, bool rehash) {
    const std::string library = NameOf(placed);
    ASSIGN_OR_RETURN(const std::string stamp, StampOf(root_, library));
    const bool touched = stamp != placed.files_stamp();
    if (!touched && !rehash && placed.has_last_write_time()) {
      return absl::OkStatus();
    }
    const absl::StatusOr<PlacedFiles> files =
        PlacedFiles::Examine(root_, placed);
    if (!files.ok() && !touched && !rehash) return absl::OkStatus();
    RETURN_IF_ERROR(files.status());
    if (touched && (files->Overwritten() || files->Uninstalled())) {
      return Disown(library, *files);
    }
    if (!files->damage().empty()) {
      placed.clear_files_stamp();
      locked_.notes().push_back(absl::StrCat(
          "The swapped ", library, " was damaged: ", files->damage(), "."));
      return absl::OkStatus();
    }
    placed.set_files_stamp(stamp);
    const bool first = !placed.has_last_write_time();
    if (!first && files->AnyUntouched()) return absl::OkStatus();
    // Release 0.1.0 placed it, or the whole folder has been copied.
    RETURN_IF_ERROR(Adopt(root_, placed));
    if (first && files->closed()) placed.clear_files_stamp();
    return absl::OkStatus();
  }

  // What is in the folder now counts as the program's own.
  absl::Status Disown(const std::string& library, const PlacedFiles& files) {
    RETURN_IF_ERROR(MoverOf(library).Disown(files));
    const auto placed = FindPlaced(library);
    for (v1::Slot& slot : *state_.mutable_slots()) {
      if (slot.current().tree().folder() == placed->tree().folder()) {
        // Both were chosen for the program as it was.
        slot.clear_previous();
        slot.clear_current();
      }
    }
    state_.mutable_placed()->erase(placed);
    return locked_.SaveEssentials();
  }

  LockedRoot& locked_;
  v1::AgentState& state_;
  const Root& root_;
  const Path program_;
  const Path incoming_;
};

}  // namespace

absl::Status ReviewSwaps(LockedRoot& locked, bool rehash) {
  return Swapper(locked).Review(rehash);
}

std::vector<std::string> TouchedSwaps(const Root& root,
                                      const v1::AgentState& state) {
  std::vector<std::string> libraries;
  for (const v1::PlacedLibrary& placed : state.placed()) {
    if (StampOf(root, NameOf(placed)).value_or("") != placed.files_stamp()) {
      libraries.push_back(NameOf(placed));
    }
  }
  return libraries;
}

absl::Status SwapLibraries(LockedRoot& locked,
                           const std::set<std::string>& blocked) {
  return Swapper(locked).Match(blocked);
}

}  // namespace gfxdepot::agent
