#include "base/status.h"

#include <cerrno>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace gfxdepot {
namespace {

constexpr absl::string_view kReasonPayload = "gfxdepot/reason";

}  // namespace

absl::Status Annotate(const absl::Status& status, absl::string_view context) {
  if (status.ok()) return status;
  absl::Status annotated(status.code(),
                         absl::StrCat(context, ": ", status.message()));
  status.ForEachPayload([&](absl::string_view key, const absl::Cord& value) {
    annotated.SetPayload(key, value);
  });
  return annotated;
}

absl::Status WithReason(absl::Status status, absl::string_view reason) {
  status.SetPayload(kReasonPayload, absl::Cord(reason));
  return status;
}

std::string ReasonOf(const absl::Status& status) {
  const auto reason = status.GetPayload(kReasonPayload);
  return reason ? std::string(*reason)
                : absl::StatusCodeToString(status.code());
}

absl::Status ErrnoError(absl::string_view action) {
  const int number = errno;
  absl::Status status = absl::ErrnoToStatus(number, action);
  switch (status.code()) {
    // These codes speak of usage, limits and peers, never of a system call.
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kOk:
      return absl::InternalError(status.ok() ? action : status.message());
    default:
      return status;
  }
}

}  // namespace gfxdepot
