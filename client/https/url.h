// URLs of archives, and the names of the files behind them. Pure.

#ifndef GFXDEPOT_CLIENT_HTTPS_URL_H_
#define GFXDEPOT_CLIENT_HTTPS_URL_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gfxdepot::client {

// Whether it starts with any scheme and "://", and so is no path.
bool IsUrl(absl::string_view place);

// A path as it is. A URL without its user, password, query and fragment.
std::string WithoutSecrets(absl::string_view place);

class Url {
 public:
  // kInvalidArgument for anything but HTTPS. No message quotes the text.
  static absl::StatusOr<Url> Parse(absl::string_view text);

  // Only for the request: it may hold secrets.
  const std::string& whole() const { return whole_; }
  // Tells one file from another. It has the query, so it is never shown.
  const std::string& resource() const { return resource_; }
  // For people.
  const std::string& shown() const { return shown_; }
  const std::string& host() const { return host_; }
  // The last part of the path, decoded. It may be empty, or unsafe.
  std::string LastSegment() const;

 private:
  Url() = default;

  std::string whole_;
  std::string resource_;
  std::string shown_;
  std::string host_;
};

// What to call a download: as its Content-Disposition header says, or else as
// the URL that was given or the one that it led to. Safe as a file's name on
// any system.
std::string FileNameOf(absl::string_view disposition, const Url& given,
                       const Url& last);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_HTTPS_URL_H_
