#include <gnutls/gnutls.h>
#include <gnutls/x509.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "server/web/wire.h"

namespace gfxdepot::server::web {
namespace {

// The libraries' types lack `const`, but nothing is written.
unsigned char* BytesOf(const char* text) {
  return reinterpret_cast<unsigned char*>(const_cast<char*>(text));
}

gnutls_datum_t DatumOf(const std::string& text) {
  return {BytesOf(text.c_str()), static_cast<unsigned>(text.size())};
}

}  // namespace

absl::Status CheckTls(const TlsPems& pems) {
  if (!pems.enabled()) return absl::OkStatus();
  const gnutls_datum_t chain = DatumOf(pems.chain);
  const gnutls_datum_t key = DatumOf(pems.key);
  gnutls_certificate_credentials_t credentials = nullptr;
  gnutls_certificate_allocate_credentials(&credentials);
  const int result = gnutls_certificate_set_x509_key_mem(
      credentials, &chain, &key, GNUTLS_X509_FMT_PEM);
  gnutls_certificate_free_credentials(credentials);
  if (result >= 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "GnuTLS refuses --tls-cert or --tls-key (", gnutls_strerror(result),
      "); `gfxdepot certificate create` makes files that it takes"));
}

std::vector<MHD_OptionItem> TlsOptions(const TlsPems& pems) {
  std::vector<MHD_OptionItem> options;
  const auto add = [&](MHD_OPTION option, const char* text) {
    if (pems.enabled() && *text != '\0') {
      options.push_back({option, 0, BytesOf(text)});
    }
  };
  add(MHD_OPTION_HTTPS_MEM_CERT, pems.chain.c_str());
  add(MHD_OPTION_HTTPS_MEM_KEY, pems.key.c_str());
  add(MHD_OPTION_HTTPS_MEM_TRUST, pems.client_authorities.c_str());
  add(MHD_OPTION_HTTPS_PRIORITIES, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1");
  options.push_back({MHD_OPTION_END, 0, nullptr});
  return options;
}

void RequireCertificate(MHD_Connection* connection) {
  static gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                          BytesOf(GNUTLS_KP_TLS_WWW_CLIENT), 0};
  auto* session = static_cast<gnutls_session_t>(
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)
          ->tls_session);
  gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
  gnutls_session_set_verify_cert2(session, &purpose, 1, 0);
}

}  // namespace gfxdepot::server::web
