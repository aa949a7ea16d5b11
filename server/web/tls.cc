#include "server/web/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

namespace gfxdepot::server::web {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

Bio Over(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), pem.size()), BIO_free};
}

std::vector<Certificate> CertificatesOf(const std::string& pem) {
  const Bio bio = Over(pem);
  std::vector<Certificate> all;
  while (X509* next = PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr)) {
    all.emplace_back(next, X509_free);
  }
  // The end of the text counts as an error.
  ERR_clear_error();
  return all;
}

bool UseIdentity(SSL_CTX* tls, const TlsPems& pems) {
  const std::vector<Certificate> chain = CertificatesOf(pems.chain);
  const Key key(
      PEM_read_bio_PrivateKey(Over(pems.key).get(), nullptr, nullptr, nullptr),
      EVP_PKEY_free);
  bool used = !chain.empty() &&
              SSL_CTX_use_certificate(tls, chain.front().get()) == 1 &&
              SSL_CTX_use_PrivateKey(tls, key.get()) == 1;
  for (size_t i = 1; used && i < chain.size(); ++i) {
    used = SSL_CTX_add1_chain_cert(tls, chain[i].get()) == 1;
  }
  return used;
}

bool RequireClientsOf(SSL_CTX* tls, const std::string& authorities) {
  for (const Certificate& one : CertificatesOf(authorities)) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(tls), one.get()) != 1 ||
        SSL_CTX_add_client_CA(tls, one.get()) != 1) {
      return false;
    }
  }
  SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                     nullptr);
  // Without a context, a browser that resumes its TLS session is refused.
  const unsigned char context = 1;
  return SSL_CTX_set_session_id_context(tls, &context, sizeof(context)) == 1;
}

absl::Status Unusable(absl::string_view flags) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return absl::InvalidArgumentError(absl::StrCat(
      "OpenSSL refuses ", flags, ": ", reason == nullptr ? "unknown" : reason,
      "; `gfxdepot certificate create` makes files that it takes"));
}

}  // namespace

absl::StatusOr<Tls> MakeTls(const TlsPems& pems) {
  if (!pems.enabled()) return Tls(nullptr, SSL_CTX_free);
  Tls tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  if (!UseIdentity(tls.get(), pems)) return Unusable("--tls-cert or --tls-key");
  if (!pems.client_authorities.empty() &&
      !RequireClientsOf(tls.get(), pems.client_authorities)) {
    return Unusable("--tls-client-ca");
  }
  return tls;
}

}  // namespace gfxdepot::server::web
