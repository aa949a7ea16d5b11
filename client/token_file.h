#ifndef GFXDEPOT_CLIENT_TOKEN_FILE_H_
#define GFXDEPOT_CLIENT_TOKEN_FILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "base/path.h"

namespace gfxdepot::client {

// The one word that the file holds. kUnauthenticated if it cannot be read or
// holds anything else; the message never quotes it.
absl::StatusOr<std::string> ReadTokenFile(const Path& file);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_TOKEN_FILE_H_
