#include "base/version.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"

namespace gfxdepot {
namespace {

// Epoch, upstream version and revision.
std::array<absl::string_view, 3> Split(absl::string_view text) {
  absl::string_view epoch;
  const size_t colon = text.find(':');
  if (colon != absl::string_view::npos &&
      std::ranges::all_of(text.substr(0, colon), absl::ascii_isdigit)) {
    epoch = text.substr(0, colon);
    text.remove_prefix(colon + 1);
  }
  const size_t dash = text.rfind('-');
  if (dash == absl::string_view::npos) return {epoch, text, ""};
  return {epoch, text.substr(0, dash), text.substr(dash + 1)};
}

// Takes the next non-digit and gives its rank; 0 at a digit or the end.
int TakeRank(absl::string_view& text) {
  if (text.empty() || absl::ascii_isdigit(text.front())) return 0;
  const auto letter = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (letter == '~') return -1;
  return absl::ascii_isalpha(letter) ? letter : letter + 256;
}

// Takes a run of digits and gives it without leading zeros.
absl::string_view TakeNumber(absl::string_view& text) {
  absl::string_view digits =
      text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

std::weak_ordering ComparePart(absl::string_view a, absl::string_view b) {
  while (!a.empty() || !b.empty()) {
    const int rank_a = TakeRank(a);
    const int rank_b = TakeRank(b);
    if (rank_a != rank_b) return rank_a <=> rank_b;
    if (rank_a != 0) continue;
    const absl::string_view number_a = TakeNumber(a);
    const absl::string_view number_b = TakeNumber(b);
    if (number_a.size() != number_b.size()) {
      return number_a.size() <=> number_b.size();
    }
    if (number_a != number_b) return number_a.compare(number_b) <=> 0;
  }
  return std::weak_ordering::equivalent;
}

}  // namespace

std::weak_ordering operator<=>(const Version& a, const Version& b) {
  const auto parts_a = Split(a.text_);
  const auto parts_b = Split(b.text_);
  return std::lexicographical_compare_three_way(parts_a.begin(), parts_a.end(),
                                                parts_b.begin(), parts_b.end(),
                                                ComparePart);
}

}  // namespace gfxdepot
