// Ed25519 signatures of artifact ids. Keys are PEM files, the same that
// `openssl genpkey -algorithm ed25519` and `openssl pkey -pubout` write.

#ifndef GFXDEPOT_ARTIFACT_SIGNATURE_H_
#define GFXDEPOT_ARTIFACT_SIGNATURE_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "base/digest.h"
#include "os/file.h"
#include "proto/summary.pb.h"

namespace gfxdepot::artifact {

class PublicKey {
 public:
  // From Signature.public_key. kInvalidArgument unless it has 32 bytes.
  static absl::StatusOr<PublicKey> FromBytes(absl::string_view bytes);
  // Every key of a PEM text. kInvalidArgument if it holds none, or a bad one.
  static absl::StatusOr<std::vector<PublicKey>> FromPem(absl::string_view pem);

  const std::string& bytes() const { return bytes_; }
  std::string Pem() const;
  // 16 hex digits by which people tell keys apart.
  std::string Fingerprint() const;

 private:
  explicit PublicKey(absl::string_view bytes) : bytes_(bytes) {}

  std::string bytes_;
};

class SigningKey {
 public:
  static SigningKey Generate();
  // kInvalidArgument unless it is an Ed25519 private key with no passphrase.
  static absl::StatusOr<SigningKey> FromPem(absl::string_view pem);

  std::string Pem() const;
  PublicKey Public() const;
  v1::Signature Sign(const Digest& artifact_id) const;

 private:
  explicit SigningKey(std::string seed) : seed_(std::move(seed)) {}

  std::string seed_;
};

// Errors name the file.
absl::StatusOr<SigningKey> LoadSigningKey(const Path& file);
absl::StatusOr<std::vector<PublicKey>> LoadPublicKeys(
    absl::Span<const std::string> files);

// Whether `signature` is of this artifact, by the key that it names. kDataLoss
// with the reason BAD_SIGNATURE if not.
absl::Status CheckSignature(const Digest& artifact_id,
                            const v1::Signature& signature);

// OK if one of `trusted` signed the artifact. Otherwise, also if `trusted` is
// empty, kPermissionDenied with the reason UNTRUSTED_ARTIFACT.
absl::Status CheckTrusted(const Digest& artifact_id,
                          absl::Span<const v1::Signature> signatures,
                          absl::Span<const PublicKey> trusted);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_SIGNATURE_H_
