// Checks of the fields that many requests have.

#ifndef GFXDEPOT_SERVER_BACKEND_REQUEST_H_
#define GFXDEPOT_SERVER_BACKEND_REQUEST_H_

#include <google/protobuf/repeated_ptr_field.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/digest.h"
#include "base/message.h"

namespace gfxdepot::server {

// Digests, pieces or cohort ids in one request.
inline constexpr int kMaxBatch = 10'000;
// Of one host.
inline constexpr int kMaxDevices = 512;
inline constexpr int kMaxNames = 1000;

// kInvalidArgument unless it has 1 to 253 letters, digits and ".-_@", and
// starts with a letter or a digit. `kind` is "host", "channel" or "token".
absl::Status CheckIdentifier(absl::string_view kind, absl::string_view text);

// "stable" for an empty one.
absl::StatusOr<std::string> ChannelName(const std::string& given);

// kInvalidArgument for more than `limit` bytes, or a NUL.
absl::Status CheckText(absl::string_view kind, absl::string_view text,
                       size_t limit);

// "key=value".
absl::Status CheckLabel(absl::string_view label);

absl::Status CheckCount(absl::string_view kind, int count, int limit);

absl::StatusOr<std::vector<Digest>> ParseDigests(
    const google::protobuf::RepeatedPtrField<std::string>& digests);

// One page of a list. A token holds the key of the last item given, and is
// good only with the same filters.
class ListPage {
 public:
  template <typename Request>
  static absl::StatusOr<ListPage> Of(const Request& request) {
    Request filters = request;
    filters.clear_page_size();
    filters.clear_page_token();
    return Parse(request.page_size(), request.page_token(),
                 StableBytes(filters));
  }

  // Empty on the first page.
  const std::string& after() const { return after_; }
  // For lists by falling number; the highest one on the first page.
  int64_t before() const;
  // Ask for this many: one more than fit, which shows that there are more.
  int64_t limit() const { return size_ + 1; }

  // Drops what does not fit, and returns the next page's token, if any.
  template <typename Item, typename KeyOf>
  std::string Trim(std::vector<Item>& items, KeyOf key_of) const {
    if (std::ssize(items) <= size_) return "";
    items.erase(items.begin() + size_, items.end());
    return TokenAfter(key_of(items.back()));
  }

 private:
  static absl::StatusOr<ListPage> Parse(int32_t size, const std::string& token,
                                        const std::string& filters);
  std::string TokenAfter(const std::string& key) const;

  int64_t size_ = 0;
  std::string after_;
  std::string filter_mark_;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_BACKEND_REQUEST_H_
