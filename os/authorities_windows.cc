#include "os/authorities.h"
#include "os/this_process.h"

namespace gfxdepot {

Authorities SystemAuthorities() {
  return {GetVariable("SSL_CERT_FILE")
              .value_or(GetVariable("CURL_CA_BUNDLE").value_or("")),
          GetVariable("SSL_CERT_DIR").value_or(""), /*in_store=*/true};
}

}  // namespace gfxdepot
