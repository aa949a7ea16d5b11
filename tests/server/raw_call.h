// Calls any gRPC method with bytes, as a foreign client would.

#ifndef GFXDEPOT_TESTS_SERVER_RAW_CALL_H_
#define GFXDEPOT_TESTS_SERVER_RAW_CALL_H_

#include <string>

#include "absl/status/statusor.h"

namespace gfxdepot::tests {

// Sends one message, and returns the last reply. With `awaited`, it returns as
// soon as a reply equals that, and fails if none does within a minute.
absl::StatusOr<std::string> RawCall(const std::string& address,
                                    const std::string& method,
                                    const std::string& request,
                                    const std::string& token = "",
                                    const std::string& awaited = "");

// A HealthCheckResponse.
inline constexpr char kServing[] = "\x08\x01";

// Returns once gRPC health says so of that name.
absl::Status AwaitHealth(const std::string& address, bool serving,
                         const std::string& name = "");

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_SERVER_RAW_CALL_H_
