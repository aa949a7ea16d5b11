#include "server/access/certificate.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/digest.h"
#include "base/status.h"
#include "os/lookup.h"
#include "re2/re2.h"

namespace gfxdepot::server {
namespace {

constexpr absl::Duration kAuthorityLifetime = absl::Hours(24 * 365 * 20);
constexpr size_t kLargestPemFile = size_t{4} << 20;

template <typename T, auto Free>
using Owned = std::unique_ptr<T, decltype([](T* object) { Free(object); })>;
using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Extensions = std::vector<std::pair<int, std::string>>;

struct CertifiedKey {
  Certificate certificate;
  Key key;
};

absl::Status OpenSslError() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  return absl::InternalError(absl::StrCat(
      "OpenSSL could not make the certificate: ", reason ? reason : "unknown"));
}

template <typename Object, typename Read>
absl::StatusOr<Object> LoadPem(const Path& file, absl::string_view kind,
                               Read read) {
  ASSIGN_OR_RETURN(const std::string pem, ReadSavedText(file, kLargestPemFile));
  const Bio bio(BIO_new_mem_buf(pem.data(), pem.size()));
  std::string no_passphrase;
  Object object(read(bio.get(), nullptr, nullptr, no_passphrase.data()));
  if (object != nullptr) return object;
  return absl::InvalidArgumentError(
      absl::StrCat(file.string(), " holds no ", kind,
                   "; `gfxdepot certificate create` makes one"));
}

absl::StatusOr<Certificate> LoadCertificate(const Path& file) {
  return LoadPem<Certificate>(file, "PEM certificate", PEM_read_bio_X509);
}

absl::StatusOr<CertifiedKey> Load(const Path& certificate, const Path& key) {
  CertifiedKey identity;
  ASSIGN_OR_RETURN(identity.certificate, LoadCertificate(certificate));
  ASSIGN_OR_RETURN(identity.key,
                   LoadPem<Key>(key, "PEM private key without a passphrase",
                                PEM_read_bio_PrivateKey));
  if (!X509_check_private_key(identity.certificate.get(), identity.key.get())) {
    return absl::InvalidArgumentError(absl::StrCat(
        key.string(), " is not the key of ", certificate.string()));
  }
  if (X509_cmp_current_time(X509_get0_notAfter(identity.certificate.get())) <
      0) {
    return absl::InvalidArgumentError(
        absl::StrCat(certificate.string(), " has expired; make a new one"));
  }
  return identity;
}

std::string TextOf(const Bio& bio) {
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(bio.get(), &data);
  return {data, size};
}

// Writes STEM.key, and STEM.crt with the chain up to `authority`, if any.
absl::Status Save(const CertifiedKey& identity, const CertifiedKey* authority,
                  const Path& stem, std::vector<Path>& written) {
  const Bio key(BIO_new(BIO_s_mem()));
  const Bio certificate(BIO_new(BIO_s_mem()));
  if (!PEM_write_bio_PrivateKey(key.get(), identity.key.get(), nullptr, nullptr,
                                0, nullptr, nullptr) ||
      !PEM_write_bio_X509(certificate.get(), identity.certificate.get()) ||
      (authority != nullptr &&
       !PEM_write_bio_X509(certificate.get(), authority->certificate.get()))) {
    return OpenSslError();
  }
  RETURN_IF_ERROR(WriteFileDurably(written.emplace_back(stem.string() + ".key"),
                                   TextOf(key), FileAccess::kPrivate));
  return WriteFileDurably(written.emplace_back(stem.string() + ".crt"),
                          TextOf(certificate));
}

// With no `authority` it signs itself.
absl::StatusOr<CertifiedKey> Issue(const std::string& name,
                                   absl::Duration lifetime,
                                   const Extensions& extensions,
                                   const CertifiedKey* authority) {
  CertifiedKey made{Certificate(X509_new()), Key(EVP_EC_gen("P-256"))};
  const CertifiedKey& signer = authority == nullptr ? made : *authority;
  X509* const certificate = made.certificate.get();
  const Owned<ASN1_INTEGER, ASN1_INTEGER_free> serial(
      s2i_ASN1_INTEGER(nullptr, ("0x" + RandomHex(16)).c_str()));
  const std::string common_name = name.substr(0, ub_common_name);
  bool ok =
      made.key != nullptr && X509_set_version(certificate, X509_VERSION_3) &&
      X509_set_serialNumber(certificate, serial.get()) &&
      // A host's clock may be behind.
      X509_gmtime_adj(X509_getm_notBefore(certificate), -86'400) &&
      X509_gmtime_adj(X509_getm_notAfter(certificate),
                      absl::ToInt64Seconds(lifetime)) &&
      X509_set_pubkey(certificate, made.key.get()) &&
      X509_NAME_add_entry_by_NID(
          X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
          reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1,
          0) &&
      X509_set_issuer_name(certificate,
                           X509_get_subject_name(signer.certificate.get()));
  X509V3_CTX context;
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr,
                 nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    ok = ok && extension && X509_add_ext(certificate, extension.get(), -1);
  }
  if (!ok || !X509_sign(certificate, signer.key.get(), EVP_sha256())) {
    return OpenSslError();
  }
  return made;
}

// Only what this folder's authority has issued is renewed. Any other key may be
// the only copy.
absl::Status CheckMayWrite(const Path& folder, const std::string& stem) {
  const Path key = folder / (stem + ".key");
  const Path certificate = folder / (stem + ".crt");
  if (!Exists(key) && !Exists(certificate)) return absl::OkStatus();
  const auto authority = LoadCertificate(folder / "ca.crt");
  const auto old = LoadCertificate(certificate);
  const auto old_key = LoadPem<Key>(key, "key", PEM_read_bio_PrivateKey);
  if (authority.ok() && old.ok() &&
      X509_verify(old->get(), X509_get0_pubkey(authority->get())) == 1 &&
      (!Exists(key) ||
       (old_key.ok() && X509_check_private_key(old->get(), old_key->get())))) {
    return absl::OkStatus();
  }
  return absl::AlreadyExistsError(absl::StrCat(
      (Exists(key) ? key : certificate).string(),
      " exists and is not from this folder's authority, so it is not replaced; "
      "move it, or give another --output"));
}

absl::StatusOr<CertifiedKey> AuthorityOf(const Path& folder,
                                         std::vector<Path>& written) {
  if (Exists(folder / "ca.crt")) {
    return Load(folder / "ca.crt", folder / "ca.key");
  }
  RETURN_IF_ERROR(CheckMayWrite(folder, "ca"));
  ASSIGN_OR_RETURN(
      CertifiedKey authority,
      Issue("gfxdepot authority " + RandomHex(4), kAuthorityLifetime,
            {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
             {NID_key_usage, "critical,keyCertSign,cRLSign"},
             {NID_subject_key_identifier, "hash"}},
            nullptr));
  RETURN_IF_ERROR(Save(authority, nullptr, folder / "ca", written));
  return authority;
}

absl::StatusOr<std::string> AlternativeName(const std::string& name) {
  static const RE2 host_name(R"((\*\.)?\w[\w.-]{0,250})");
  in6_addr address{};
  if (inet_pton(AF_INET, name.c_str(), &address) == 1 ||
      inet_pton(AF_INET6, name.c_str(), &address) == 1) {
    return "IP:" + name;
  }
  if (RE2::FullMatch(name, host_name)) return "DNS:" + name;
  return absl::InvalidArgumentError(absl::StrCat(
      "\"", name, "\" is no host name or IP address; leave out any port"));
}

}  // namespace

absl::StatusOr<std::vector<Path>> CreateCertificate(
    const CertificateOrder& order) {
  std::vector<std::string> names;
  for (const std::string& name : order.names) {
    ASSIGN_OR_RETURN(names.emplace_back(), AlternativeName(name));
  }
  const std::string stem =
      order.for_client ? "client-" + order.names.front() : "server";
  RETURN_IF_ERROR(CheckMayWrite(order.folder, stem));
  RETURN_IF_ERROR(MakeFolders(order.folder));
  std::vector<Path> written;
  ASSIGN_OR_RETURN(const auto authority, AuthorityOf(order.folder, written));
  ASSIGN_OR_RETURN(const CertifiedKey made,
                   Issue(order.names.front(), order.lifetime,
                         {{NID_basic_constraints, "critical,CA:FALSE"},
                          {NID_key_usage, "critical,digitalSignature"},
                          {NID_ext_key_usage,
                           order.for_client ? "clientAuth" : "serverAuth"},
                          {NID_subject_alt_name, absl::StrJoin(names, ",")},
                          {NID_authority_key_identifier, "keyid"}},
                         &authority));
  RETURN_IF_ERROR(Save(made, &authority, order.folder / stem, written));
  return written;
}

absl::StatusOr<TlsPems> ReadTlsFiles(const TlsFiles& files) {
  TlsPems pems;
  if (files.certificate.empty() != files.key.empty() ||
      (files.certificate.empty() && !files.client_ca.empty())) {
    return absl::InvalidArgumentError(
        "TLS needs both --tls-cert and --tls-key");
  }
  if (files.certificate.empty()) return pems;
  RETURN_IF_ERROR(Load(files.certificate, files.key).status());
  ASSIGN_OR_RETURN(pems.chain,
                   ReadSavedText(files.certificate, kLargestPemFile));
  ASSIGN_OR_RETURN(pems.key, ReadSavedText(files.key, kLargestPemFile));
  if (files.client_ca.empty()) return pems;
  RETURN_IF_ERROR(LoadCertificate(files.client_ca).status());
  ASSIGN_OR_RETURN(pems.client_authorities,
                   ReadSavedText(files.client_ca, kLargestPemFile));
  return pems;
}

}  // namespace gfxdepot::server
