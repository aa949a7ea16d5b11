// The text is words with dots between them. Each has a position in the saved
// state, and then letters:
//   2pch  slot 2 has its (p)revious install as current, its (c)urrent one as
//         previous, and is (h)eld. The other letters are (n)one and (f)ree.
//   0l    placed library 0 is (l)eaving, has left and the program's own is
//         (r)eturning, or is (g)one.

#include "agent/root/amendment.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/root/state.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

using Words = std::vector<std::string>;

// Empty for an install that the saved slot lacks.
std::string SourceOf(const v1::Install& install, const v1::Slot& saved) {
  if (!install.has_tree()) return "n";
  if (SameSetting(install, saved.current())) return "c";
  return SameSetting(install, saved.previous()) ? "p" : "";
}

bool AddSlots(const v1::AgentState& saved, const v1::AgentState& wanted,
              Words& words) {
  if (wanted.slots_size() != saved.slots_size()) return false;
  for (int i = 0; i < saved.slots_size(); ++i) {
    const v1::Slot& old = saved.slots(i);
    const v1::Slot& slot = wanted.slots(i);
    const std::string current = SourceOf(slot.current(), old);
    const std::string previous = SourceOf(slot.previous(), old);
    if (current.empty()) return false;
    if (SameSetting(slot.current(), old.current()) &&
        SameSetting(slot.previous(), old.previous()) &&
        slot.held() == old.held()) {
      continue;
    }
    words.push_back(absl::StrCat(i, current, previous.empty() ? "n" : previous,
                                 slot.held() ? "h" : "f"));
  }
  return true;
}

bool AddPlaced(const v1::AgentState& saved, const v1::AgentState& wanted,
               Words& words) {
  const v1::PendingSwap& swap = wanted.pending_swap();
  if (wanted.has_pending_swap() && !swap.restoring()) return false;
  // An interrupted swap can be amended only by going on with a restoring one.
  if (saved.has_pending_swap() && !saved.pending_swap().restoring()) {
    return false;
  }
  int kept = 0;
  for (int i = 0; i < saved.placed_size(); ++i) {
    const auto is_it = [&](const v1::PlacedLibrary& other) {
      return Equal(other.tree(), saved.placed(i).tree());
    };
    if (std::ranges::none_of(wanted.placed(), is_it)) {
      words.push_back(absl::StrCat(i, "g"));
      continue;
    }
    ++kept;
    if (is_it(swap.library())) {
      words.push_back(absl::StrCat(i, swap.leaving().empty() ? "r" : "l"));
    }
  }
  return kept == wanted.placed_size();
}

void AmendSlot(const v1::Slot& saved, const std::string& letters,
               v1::Slot& slot) {
  const auto source = [&](char letter) -> const v1::Install& {
    if (letter == 'n') return v1::Install::default_instance();
    return letter == 'c' ? saved.current() : saved.previous();
  };
  *slot.mutable_current() = source(letters[0]);
  *slot.mutable_previous() = source(letters[1]);
  if (!slot.current().has_tree()) slot.clear_current();
  if (!slot.previous().has_tree()) slot.clear_previous();
  slot.set_held(letters[2] == 'h');
}

}  // namespace

std::optional<std::string> AmendmentFor(const v1::AgentState& saved,
                                        const v1::AgentState& wanted) {
  Words words;
  if (!AddSlots(saved, wanted, words) || !AddPlaced(saved, wanted, words)) {
    return std::nullopt;
  }
  return absl::StrJoin(words, ".");
}

v1::AgentState Amended(const v1::AgentState& saved, absl::string_view text) {
  v1::AgentState state = saved;
  std::set<int, std::greater<>> gone;
  for (const std::string& word : Words(absl::StrSplit(text, '.'))) {
    int i = 0;
    std::string letters;
    if (RE2::FullMatch(word, R"((\d+)([cpn][cpn][hf]))", &i, &letters) &&
        i < saved.slots_size()) {
      AmendSlot(saved.slots(i), letters, *state.mutable_slots(i));
    }
    if (!RE2::FullMatch(word, R"((\d+)([lrg]))", &i, &letters) ||
        i >= saved.placed_size()) {
      continue;
    }
    const v1::PlacedLibrary& placed = saved.placed(i);
    if (letters == "g") {
      gone.insert(i);
      if (Equal(state.pending_swap().library().tree(), placed.tree())) {
        state.clear_pending_swap();
      }
      continue;
    }
    *state.mutable_pending_swap() = RestoringSwap(placed);
    if (letters == "r") state.mutable_pending_swap()->clear_leaving();
  }
  for (const int i : gone) state.mutable_placed()->DeleteSubrange(i, 1);
  return state;
}

}  // namespace gfxdepot::agent
