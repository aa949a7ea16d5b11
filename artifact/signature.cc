#include "artifact/signature.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <memory>
#include <new>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kKeySize = 32;
constexpr size_t kSignatureSize = 64;
constexpr size_t kLargestKeyFile = size_t{1} << 20;

struct Free {
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(EVP_MD_CTX* context) const { EVP_MD_CTX_free(context); }
  void operator()(BIO* buffer) const { BIO_free(buffer); }
};
template <typename T>
using Owned = std::unique_ptr<T, Free>;

// On well-formed keys OpenSSL fails only for a lack of memory.
void Require(bool succeeded) {
  if (!succeeded) throw std::bad_alloc();
}

const uint8_t* Raw(const std::string& bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}
uint8_t* Raw(std::string& bytes) {
  return reinterpret_cast<uint8_t*>(bytes.data());
}

Owned<EVP_PKEY> PrivateFrom(const std::string& seed) {
  Owned<EVP_PKEY> key(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr,
                                                   Raw(seed), seed.size()));
  Require(key != nullptr);
  return key;
}

Owned<EVP_PKEY> PublicFrom(const std::string& bytes) {
  return Owned<EVP_PKEY>(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr,
                                                     Raw(bytes), bytes.size()));
}

// Empty unless it is an Ed25519 key.
std::string BytesOf(const Owned<EVP_PKEY>& key,
                    decltype(&EVP_PKEY_get_raw_public_key) get) {
  ERR_clear_error();
  if (key == nullptr || EVP_PKEY_id(key.get()) != EVP_PKEY_ED25519) return "";
  std::string bytes(kKeySize, '\0');
  size_t size = bytes.size();
  Require(get(key.get(), Raw(bytes), &size) == 1);
  return bytes;
}

Owned<BIO> Reading(absl::string_view text) {
  Owned<BIO> buffer(BIO_new(BIO_s_mem()));
  BIO_write(buffer.get(), text.data(), text.size());
  return buffer;
}

std::string TextOf(const Owned<BIO>& buffer) {
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(buffer.get(), &text);
  return {text, size};
}

// Without this OpenSSL would ask on the terminal.
int NoPassphrase(char* /*out*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

// The prefix keeps a signature from meaning anything in another protocol.
std::string SignedText(const Digest& artifact_id) {
  return "gfxdepot artifact " + artifact_id.hex();
}

}  // namespace

absl::StatusOr<PublicKey> PublicKey::FromBytes(absl::string_view bytes) {
  if (bytes.size() == kKeySize) return PublicKey(bytes);
  return absl::InvalidArgumentError("an Ed25519 public key has 32 bytes");
}

absl::StatusOr<std::vector<PublicKey>> PublicKey::FromPem(
    absl::string_view pem) {
  constexpr absl::string_view kStart = "-----BEGIN PUBLIC KEY-----";
  const std::vector<absl::string_view> blocks = absl::StrSplit(pem, kStart);
  if (blocks.size() == 1) {
    return absl::InvalidArgumentError(
        absl::StrContains(pem, "PRIVATE KEY")
            ? "it is a private key; give the .pub file that goes with it"
            : "it holds no PEM public key; `gfxdepot key create` makes one");
  }
  std::vector<PublicKey> keys;
  for (size_t i = 1; i < blocks.size(); ++i) {
    const Owned<EVP_PKEY> key(
        PEM_read_bio_PUBKEY(Reading(absl::StrCat(kStart, blocks[i])).get(),
                            nullptr, NoPassphrase, nullptr));
    const std::string bytes = BytesOf(key, EVP_PKEY_get_raw_public_key);
    if (bytes.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat("its key ", i, " is damaged, or is not Ed25519"));
    }
    keys.push_back(PublicKey(bytes));
  }
  return keys;
}

std::string PublicKey::Pem() const {
  const Owned<BIO> out(BIO_new(BIO_s_mem()));
  Require(PEM_write_bio_PUBKEY(out.get(), PublicFrom(bytes_).get()) == 1);
  return TextOf(out);
}

std::string PublicKey::Fingerprint() const {
  return Digest::Of(bytes_).hex().substr(0, 16);
}

SigningKey SigningKey::Generate() {
  return SigningKey(absl::HexStringToBytes(RandomHex(kKeySize)));
}

absl::StatusOr<SigningKey> SigningKey::FromPem(absl::string_view pem) {
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(Reading(pem).get(), nullptr,
                                                    NoPassphrase, nullptr));
  std::string seed = BytesOf(key, EVP_PKEY_get_raw_private_key);
  if (!seed.empty()) return SigningKey(std::move(seed));
  return absl::InvalidArgumentError(
      "it is not an Ed25519 private key in PEM without a passphrase; `gfxdepot "
      "key create` makes one");
}

std::string SigningKey::Pem() const {
  const Owned<BIO> out(BIO_new(BIO_s_mem()));
  Require(PEM_write_bio_PrivateKey(out.get(), PrivateFrom(seed_).get(), nullptr,
                                   nullptr, 0, nullptr, nullptr) == 1);
  return TextOf(out);
}

PublicKey SigningKey::Public() const {
  return *PublicKey::FromBytes(
      BytesOf(PrivateFrom(seed_), EVP_PKEY_get_raw_public_key));
}

v1::Signature SigningKey::Sign(const Digest& artifact_id) const {
  const std::string text = SignedText(artifact_id);
  const Owned<EVP_PKEY> key = PrivateFrom(seed_);
  const Owned<EVP_MD_CTX> context(EVP_MD_CTX_new());
  std::string bytes(kSignatureSize, '\0');
  size_t size = bytes.size();
  Require(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr,
                             key.get()) == 1 &&
          EVP_DigestSign(context.get(), Raw(bytes), &size, Raw(text),
                         text.size()) == 1);
  v1::Signature signature;
  signature.set_public_key(Public().bytes());
  signature.set_signature(bytes);
  return signature;
}

absl::StatusOr<SigningKey> LoadSigningKey(const Path& file) {
  ASSIGN_OR_RETURN(const std::string pem, ReadSavedText(file, kLargestKeyFile));
  absl::StatusOr<SigningKey> key = SigningKey::FromPem(pem);
  RETURN_IF_ERROR(Annotate(key.status(), file.string()));
  return key;
}

absl::StatusOr<std::vector<PublicKey>> LoadPublicKeys(
    absl::Span<const std::string> files) {
  std::vector<PublicKey> all;
  for (const std::string& file : files) {
    ASSIGN_OR_RETURN(const std::string pem,
                     ReadSavedText(file, kLargestKeyFile));
    const absl::StatusOr<std::vector<PublicKey>> keys = PublicKey::FromPem(pem);
    RETURN_IF_ERROR(Annotate(keys.status(), file));
    all.insert(all.end(), keys->begin(), keys->end());
  }
  return all;
}

absl::Status CheckSignature(const Digest& artifact_id,
                            const v1::Signature& signature) {
  const std::string text = SignedText(artifact_id);
  const Owned<EVP_PKEY> key = PublicFrom(signature.public_key());
  const Owned<EVP_MD_CTX> context(EVP_MD_CTX_new());
  const bool valid = key != nullptr &&
                     EVP_DigestVerifyInit(context.get(), nullptr, nullptr,
                                          nullptr, key.get()) == 1 &&
                     EVP_DigestVerify(context.get(), Raw(signature.signature()),
                                      signature.signature().size(), Raw(text),
                                      text.size()) == 1;
  ERR_clear_error();
  if (valid) return absl::OkStatus();
  return WithReason(absl::DataLossError(
                        absl::StrCat("a signature is not one of the artifact ",
                                     ShortId(artifact_id.hex()))),
                    "BAD_SIGNATURE");
}

absl::Status CheckTrusted(const Digest& artifact_id,
                          absl::Span<const v1::Signature> signatures,
                          absl::Span<const PublicKey> trusted) {
  std::vector<std::string> signers;
  for (const v1::Signature& signature : signatures) {
    if (!CheckSignature(artifact_id, signature).ok()) continue;
    if (std::ranges::count(trusted, signature.public_key(),
                           &PublicKey::bytes)) {
      return absl::OkStatus();
    }
    signers.push_back(
        PublicKey::FromBytes(signature.public_key())->Fingerprint());
  }
  return WithReason(
      absl::PermissionDeniedError(absl::StrCat(
          "no trusted key has signed the artifact ", ShortId(artifact_id.hex()),
          signers.empty() ? " (it has no valid signature"
                          : " (it is signed by ",
          absl::StrJoin(signers, ", "),
          "); upload it again with a trusted key")),
      "UNTRUSTED_ARTIFACT");
}

}  // namespace gfxdepot::artifact
