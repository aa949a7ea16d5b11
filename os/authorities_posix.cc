#include "os/authorities.h"
#include "os/lookup.h"
#include "os/this_process.h"

namespace gfxdepot {
namespace {

Path BundleFile() {
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    Path chosen = GetVariable(name).value_or("");
    if (!chosen.empty()) return chosen;
  }
  // Debian and Arch, Red Hat, SUSE, Alpine.
  for (const char* usual : {"/etc/ssl/certs/ca-certificates.crt",
                            "/etc/pki/tls/certs/ca-bundle.crt",
                            "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (Exists(usual)) return usual;
  }
  return {};
}

}  // namespace

Authorities SystemAuthorities() {
  return {BundleFile(), GetVariable("SSL_CERT_DIR").value_or("")};
}

}  // namespace gfxdepot
