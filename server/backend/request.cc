#include "server/backend/request.h"

#include <algorithm>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::server {

absl::Status CheckIdentifier(absl::string_view kind, absl::string_view text) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains(".-_@", c);
  };
  if (!text.empty() && text.size() <= 253 && absl::ascii_isalnum(text[0]) &&
      std::ranges::all_of(text, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "\"", Printable(text.substr(0, 80)), "\" cannot name a ", kind,
      ": use up to 253 letters, digits and \".-_@\", and start with a letter "
      "or a digit"));
}

absl::StatusOr<std::string> ChannelName(const std::string& given) {
  if (given.empty()) return "stable";
  RETURN_IF_ERROR(CheckIdentifier("channel", given));
  return given;
}

absl::Status CheckText(absl::string_view kind, absl::string_view text,
                       size_t limit) {
  if (text.size() > limit) {
    return absl::InvalidArgumentError(absl::StrCat(
        kind, " has ", text.size(), " bytes, over the limit of ", limit));
  }
  return absl::StrContains(text, '\0')
             ? absl::InvalidArgumentError(absl::StrCat(kind, " holds a NUL"))
             : absl::OkStatus();
}

absl::Status CheckLabel(absl::string_view label) {
  RETURN_IF_ERROR(CheckText("a label", label, 512));
  const size_t equals = label.find('=');
  if (equals != 0 && equals != absl::string_view::npos) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("write the label \"", label, "\" as KEY=VALUE"));
}

absl::Status CheckCount(absl::string_view kind, int count, int limit) {
  if (count <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(count, " ", kind, " are over the limit of ", limit));
}

absl::StatusOr<std::vector<Digest>> ParseDigests(
    const google::protobuf::RepeatedPtrField<std::string>& digests) {
  RETURN_IF_ERROR(CheckCount("digests", digests.size(), kMaxBatch));
  std::vector<Digest> parsed;
  for (const std::string& bytes : digests) {
    ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(bytes));
    parsed.push_back(digest);
  }
  return parsed;
}

absl::StatusOr<ListPage> ListPage::Parse(int32_t size, const std::string& token,
                                         const std::string& filters) {
  if (size < 0) return absl::InvalidArgumentError("page_size is negative");
  ListPage page;
  page.size_ = size == 0 ? 100 : std::min(size, 1000);
  page.filter_mark_ = Digest::Of(filters).hex().substr(0, 8);
  if (token.empty()) return page;
  std::string decoded;
  if (!absl::WebSafeBase64Unescape(token, &decoded) ||
      !absl::StartsWith(decoded, page.filter_mark_) ||
      decoded != ValidUtf8(decoded) || absl::StrContains(decoded, '\0')) {
    return absl::InvalidArgumentError(
        "page_token is not from this list with these filters; start again "
        "without it");
  }
  page.after_ = decoded.substr(page.filter_mark_.size());
  return page;
}

int64_t ListPage::before() const {
  int64_t number = 0;
  return absl::SimpleAtoi(after_, &number)
             ? number
             : std::numeric_limits<int64_t>::max();
}

std::string ListPage::TokenAfter(const std::string& key) const {
  return absl::WebSafeBase64Escape(filter_mark_ + key);
}

}  // namespace gfxdepot::server
