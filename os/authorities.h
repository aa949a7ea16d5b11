// Whose certificates this system trusts.

#ifndef GFXDEPOT_OS_AUTHORITIES_H_
#define GFXDEPOT_OS_AUTHORITIES_H_

#include "base/path.h"

namespace gfxdepot {

// Either may be empty.
struct Authorities {
  // Of PEM certificates.
  Path file;
  // Of such files, named by their hashes. It may be a list, as PATH is.
  Path folder;
  // The system has a store of its own, which a TLS library must be told to
  // read.
  bool in_store = false;
};

// SSL_CERT_FILE or CURL_CA_BUNDLE, and SSL_CERT_DIR, if they are set. Otherwise
// the distribution's, which need not be the one that this program was built on.
// Windows' store counts in either case.
Authorities SystemAuthorities();

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_AUTHORITIES_H_
