// From what a user says of a server, and the files named there, to the options
// of a connection.

#ifndef GFXDEPOT_CLIENT_SERVER_SETTINGS_H_
#define GFXDEPOT_CLIENT_SERVER_SETTINGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/path.h"
#include "client/connection.h"

namespace gfxdepot::client {

// `data_folder` is where a server on this machine may run.
struct ServerSettings {
  // Whether a server was named, or has run in `data_folder`.
  bool NameAServer(const Path& data_folder) const;

  // Reads the files. The token in `data_folder` goes only to the address in
  // that folder.
  absl::StatusOr<ConnectionOptions> Load(const Path& data_folder) const;

  // Each may be a list, with commas.
  std::vector<std::string> servers;
  std::string token_file;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  bool plaintext = false;
  absl::Duration stall_timeout = LinkOptions().stall_timeout;
  absl::Duration retry_time = ConnectionOptions().retry_time;
};

// The one word that the file holds. kUnauthenticated if it cannot be read or
// holds anything else; the message never quotes it.
absl::StatusOr<std::string> ReadTokenFile(const Path& file);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_SERVER_SETTINGS_H_
