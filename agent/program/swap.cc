// A library is several entries of the program's folder, and no call replaces
// them at once. So a swap goes in steps, each safe to repeat:
//  1. Have what arrives ready and durable: a copy of the tree, or the
//  originals.
//  2. Record the swap, with the entries that leave.
//  3. Move those out, the binary first, and record that they have left.
//  4. Move the others in, the binary last, and record the end.
// In between the library is absent, but a binary never meets foreign kernels.

#include "agent/program/swap.h"

#include <algorithm>
#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/root/state.h"
#include "agent/root/trees.h"
#include "artifact/formats/names.h"
#include "artifact/output/tree.h"
#include "base/status.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

using Entries = std::vector<std::string>;

// The copy comes from the root's own tree, or not at all.
class NoPieces : public artifact::PieceSource {
  absl::Status Fetch(absl::Span<const Digest>, Take) override {
    return absl::DataLossError(
        "gfxdepot's copy of it is damaged. Run `gfxdepot verify`");
  }
};

const std::string& NameOf(const v1::PlacedLibrary& placed) {
  return placed.tree().libraries(0);
}

bool IsBinary(const std::string& entry) {
  return artifact::IsSharedLibraryName(entry);
}

// A library's binary and links, then its folder of kernels.
absl::StatusOr<Entries> EntriesOf(const Path& folder,
                                  const std::string& library) {
  ASSIGN_OR_RETURN(Entries entries, ListFolder(folder));
  std::erase_if(entries, [&](const std::string& entry) {
    return !(IsBinary(entry) && artifact::LibraryNameOf(entry) == library) &&
           !absl::EqualsIgnoreCase(entry, library);
  });
  std::ranges::partition(entries, IsBinary);
  return entries;
}

absl::StatusOr<std::string> Stamp(const Path& folder,
                                  const std::string& library) {
  ASSIGN_OR_RETURN(const Entries entries, EntriesOf(folder, library));
  return FilesStamp(folder, entries);
}

// Replaces whatever is at `to`. The new name is durable before the old one
// goes.
absl::Status Move(const Path& from, const Path& to) {
  if (!Exists(from)) return absl::OkStatus();
  RETURN_IF_ERROR(MakeFolders(to.parent_path()));
  RETURN_IF_ERROR(RemoveTree(to));
  RETURN_IF_ERROR(RenameDurably(from, to));
  return SyncFolder(from.parent_path());
}

class Swapper {
 public:
  explicit Swapper(LockedRoot& locked)
      : locked_(locked),
        state_(locked.state()),
        root_(locked.root()),
        program_(*root_.program_folder()),
        incoming_(root_.own_folder() / "incoming"),
        outgoing_(root_.own_folder() / "outgoing") {}

  absl::StatusOr<std::vector<std::string>> Review(bool rehash) {
    RETURN_IF_ERROR(Finish());
    std::vector<std::string> notes;
    for (int i = state_.placed_size() - 1; i >= 0; --i) {
      ASSIGN_OR_RETURN(std::string note,
                       Review(*state_.mutable_placed(i), rehash));
      if (!note.empty()) notes.push_back(std::move(note));
    }
    RETURN_IF_ERROR(locked_.Save());
    return notes;
  }

  absl::Status Match() {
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
    for (const auto& [library, tree] : wanted) {
      RETURN_IF_ERROR(Annotate(PutIn(library, tree), library));
    }
    return absl::OkStatus();
  }

 private:
  Path Originals(const std::string& library) const {
    return root_.own_folder() / "originals" / library;
  }

  auto FindPlaced(const std::string& library) const {
    return std::ranges::find(state_.placed(), library, NameOf);
  }

  absl::Status PutIn(const std::string& library, const v1::StoredTree& tree) {
    ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(root_, tree));
    NoPieces none;
    RETURN_IF_ERROR(
        artifact::WriteTree(
            cut, none, incoming_,
            {.reuse = {{cut, root_.TreeFolder(tree)}}, .exclusive = true})
            .status());
    ASSIGN_OR_RETURN(const Entries arriving, EntriesOf(incoming_, library));
    const bool has_binary = absl::c_any_of(arriving, IsBinary);
    // Kernels alone need the program's own binary, and a binary displaces it.
    if (const auto placed = FindPlaced(library);
        placed != state_.placed().end() &&
        absl::c_any_of(placed->entries(), IsBinary) != has_binary) {
      RETURN_IF_ERROR(TakeOut(library));
    }
    ASSIGN_OR_RETURN(Entries leaving, EntriesOf(program_, library));
    if (has_binary) {
      RETURN_IF_ERROR(KeepNames(leaving, arriving[0]));
    } else {
      std::erase_if(leaving, IsBinary);
    }
    v1::PendingSwap swap;
    *swap.mutable_library()->mutable_tree() = tree;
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
    v1::PendingSwap swap;
    *swap.mutable_library() = *placed;
    swap.set_restoring(true);
    *swap.mutable_leaving() = placed->entries();
    std::ranges::partition(*swap.mutable_leaving(), IsBinary);
    return Begin(swap);
  }

  absl::Status Begin(const v1::PendingSwap& swap) {
    *state_.mutable_pending_swap() = swap;
    return Finish();
  }

  // Steps 2 to 4.
  absl::Status Finish() {
    if (!state_.has_pending_swap()) return RemoveTree(outgoing_);
    RETURN_IF_ERROR(locked_.Save());
    v1::PendingSwap swap = state_.pending_swap();
    const std::string library = NameOf(swap.library());
    const bool ours_leaves = FindPlaced(library) != state_.placed().end();
    const Path store = ours_leaves ? outgoing_ : Originals(library);
    for (const std::string& entry : swap.leaving()) {
      RETURN_IF_ERROR(Move(program_ / entry, store / entry));
    }
    state_.mutable_pending_swap()->clear_leaving();
    RETURN_IF_ERROR(locked_.Save());
    RETURN_IF_ERROR(MoveIn(swap.restoring() ? Originals(library) : incoming_));
    if (ours_leaves) state_.mutable_placed()->erase(FindPlaced(library));
    if (!swap.restoring()) {
      ASSIGN_OR_RETURN(*swap.mutable_library()->mutable_files_stamp(),
                       Stamp(program_, library));
      *state_.add_placed() = swap.library();
    }
    state_.clear_pending_swap();
    RETURN_IF_ERROR(locked_.Save());
    return RemoveTree(outgoing_);
  }

  absl::Status MoveIn(const Path& source) const {
    if (!Exists(source)) return absl::OkStatus();
    ASSIGN_OR_RETURN(Entries entries, ListFolder(source));
    std::ranges::partition(entries, std::not_fn(IsBinary));
    for (const std::string& entry : entries) {
      RETURN_IF_ERROR(Move(source / entry, program_ / entry));
    }
    return absl::OkStatus();
  }

  // Whether the program would now load a binary that is not the placed one.
  absl::StatusOr<bool> Overwritten(
      const v1::PlacedLibrary& placed, const artifact::Cut& cut,
      const std::vector<artifact::Damage>& damage) const {
    if (absl::c_none_of(placed.entries(), IsBinary)) return !damage.empty();
    ASSIGN_OR_RETURN(const Entries entries,
                     EntriesOf(program_, NameOf(placed)));
    return absl::c_any_of(entries, [&](const std::string& entry) {
      const absl::StatusOr<Path> real = RealPath(program_ / entry);
      if (!IsBinary(entry) || !real.ok()) return false;
      const std::string file = real->filename().string();
      return std::ranges::count(cut.entries, file, &artifact::CutEntry::path) ==
                 0 ||
             std::ranges::count(damage, file, &artifact::Damage::path) > 0;
    });
  }

  absl::StatusOr<std::string> Review(v1::PlacedLibrary& placed, bool rehash) {
    const std::string library = NameOf(placed);
    ASSIGN_OR_RETURN(const std::string stamp, Stamp(program_, library));
    const bool touched = stamp != placed.files_stamp();
    if (!touched && !rehash) return "";
    ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(root_, placed.tree()));
    ASSIGN_OR_RETURN(auto damage, artifact::VerifyTree(cut, program_));
    std::erase_if(damage, [](const artifact::Damage& found) {
      return absl::StrContains(found.what, "mode");  // Windows disks have none.
    });
    ASSIGN_OR_RETURN(const bool overwritten, Overwritten(placed, cut, damage));
    if (touched && overwritten) return Disown(placed);
    placed.set_files_stamp(damage.empty() ? stamp : "");
    if (damage.empty()) return "";
    return absl::StrCat("The swapped ", library,
                        " was damaged: ", damage[0].path, " ", damage[0].what,
                        ".");
  }

  // What is in the folder now counts as the program's own. Its earlier files
  // must not come back over those, but they are not thrown away either.
  absl::StatusOr<std::string> Disown(const v1::PlacedLibrary& placed) {
    const std::string library = NameOf(placed);
    for (v1::Slot& slot : *state_.mutable_slots()) {
      if (slot.current().tree().folder() == placed.tree().folder()) {
        // Both were chosen for the program as it was.
        slot.clear_previous();
        slot.clear_current();
      }
    }
    const Path aside = root_.own_folder() / "superseded" /
                       absl::StrCat(library, "-", RandomHex(4));
    RETURN_IF_ERROR(Move(Originals(library), aside));
    state_.mutable_placed()->erase(FindPlaced(library));
    return absl::StrCat(
        "The swapped ", library, " in ", program_.string(),
        " was overwritten, probably by the program's update. The files from "
        "before that are in ",
        aside.parent_path().string(), ".");
  }

  LockedRoot& locked_;
  v1::AgentState& state_;
  const Root& root_;
  const Path program_;
  const Path incoming_;
  const Path outgoing_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> ReviewSwaps(LockedRoot& locked,
                                                     bool rehash) {
  return Swapper(locked).Review(rehash);
}

std::vector<std::string> TouchedSwaps(const Root& root,
                                      const v1::AgentState& state) {
  std::vector<std::string> libraries;
  for (const v1::PlacedLibrary& placed : state.placed()) {
    if (Stamp(*root.program_folder(), NameOf(placed)).value_or("") !=
        placed.files_stamp()) {
      libraries.push_back(NameOf(placed));
    }
  }
  return libraries;
}

absl::Status SwapLibraries(LockedRoot& locked) {
  return Swapper(locked).Match();
}

}  // namespace gfxdepot::agent
