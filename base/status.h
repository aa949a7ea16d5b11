// Helpers around absl::Status.
//
// A code decides the program's exit status, so choose it by what the user must
// do: kInvalidArgument for wrong usage, kDataLoss for a damaged or incomplete
// artifact, kOutOfRange for one over a limit, kUnavailable for a peer that may
// come back, kPermissionDenied or kUnauthenticated for access.

#ifndef GFXDEPOT_BASE_STATUS_H_
#define GFXDEPOT_BASE_STATUS_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gfxdepot {

// Puts "context: " before the message, and keeps the code and the reason.
absl::Status Annotate(const absl::Status& status, absl::string_view context);

// Attaches a stable UPPER_SNAKE_CASE reason that programs can match.
absl::Status WithReason(absl::Status status, absl::string_view reason);

// The attached reason, or else the name of the code, such as "NOT_FOUND".
std::string ReasonOf(const absl::Status& status);

}  // namespace gfxdepot

#define RETURN_IF_ERROR(expression)                           \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

#define GFXDEPOT_JOIN_TOKENS(a, b) a##b
#define GFXDEPOT_JOIN(a, b) GFXDEPOT_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define GFXDEPOT_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, ...)                                 \
  GFXDEPOT_ASSIGN_OR_RETURN(GFXDEPOT_JOIN(result_, __LINE__), target, \
                            __VA_ARGS__)

#endif  // GFXDEPOT_BASE_STATUS_H_
