#include "client/https/checksum.h"

#include <openssl/evp.h>

#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "os/file.h"

namespace gfxdepot::client {
namespace {

absl::StatusOr<Digest> DigestOf(const Path& path, uint64_t size) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, OpenMode::kRead));
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(
      EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(hash.get(), EVP_sha256());
  std::string block(size_t{1} << 20, '\0');
  for (uint64_t offset = 0; offset < size; offset += block.size()) {
    block.resize(std::min<uint64_t>(block.size(), size - offset));
    RETURN_IF_ERROR(file.ReadAt(offset, block.data(), block.size()));
    EVP_DigestUpdate(hash.get(), block.data(), block.size());
  }
  std::string bytes(Digest::kSize, '\0');
  EVP_DigestFinal(hash.get(), reinterpret_cast<unsigned char*>(bytes.data()),
                  nullptr);
  return Digest::FromBytes(bytes);
}

}  // namespace

absl::StatusOr<Digest> ParseChecksum(absl::string_view text) {
  constexpr absl::string_view kLabel = "sha256:";
  text = absl::StripAsciiWhitespace(text);
  if (absl::StartsWithIgnoreCase(text, kLabel)) {
    text = absl::StripAsciiWhitespace(text.substr(kLabel.size()));
  }
  auto digest = Digest::FromHex(text.substr(0, text.find_first_of(" \t")));
  RETURN_IF_ERROR(Annotate(digest.status(), "--sha256"));
  return digest;
}

absl::Status CheckChecksum(const Path& file, const Digest& expected) {
  ASSIGN_OR_RETURN(const FileInfo info, ExamineTarget(file, "open"));
  if (info.type != FileType::kRegular) {
    return absl::InvalidArgumentError(
        "it is not one file, and so has no SHA-256; give the archive, or leave "
        "out --sha256");
  }
  ASSIGN_OR_RETURN(const Digest found, DigestOf(file, info.size));
  if (found == expected) return absl::OkStatus();
  return WithReason(
      absl::DataLossError(absl::StrCat(
          "its SHA-256 is ", found.hex(), ", not ", expected.hex(),
          ", so it is damaged or another file; check the link and --sha256 "
          "against what the publisher gives")),
      "WRONG_SHA256");
}

}  // namespace gfxdepot::client
