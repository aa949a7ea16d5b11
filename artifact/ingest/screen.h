// What an upload leaves out: private keys, tokens, version-control folders,
// links to those, and absolute links that leave it.

#ifndef GFXDEPOT_ARTIFACT_INGEST_SCREEN_H_
#define GFXDEPOT_ARTIFACT_INGEST_SCREEN_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/formats/bytes.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"

namespace gfxdepot::artifact {

enum class Omission {
  kPrivateKey,
  kToken,
  kVersionControl,
  kLink,
  kAbsoluteLink
};

// A warning that names the entry. It is no part of the manifest.
v1::Problem OmissionProblem(const std::string& path, Omission why);
// Whether it is one that ScreenOptions::allowed would undo.
bool IsOmission(const v1::Problem& problem);

struct ScreenOptions {
  // Files and folders of the upload that are meant, whatever they hold.
  std::vector<std::string> allowed = {};
  // Texts that not even those may hold.
  std::vector<std::string> own_secrets = {};
};

// Immutable, so thread-safe.
class Screen {
 public:
  // kInvalidArgument for an allowed path that cannot be within an upload.
  static absl::StatusOr<Screen> Create(ScreenOptions options);

  // `path` is as a manifest has it.
  bool Allows(absl::string_view path) const;

  // The version-control folder that a member is or lies in, unless that is
  // allowed; or else "". `name` is as an archive has it.
  std::string VersionControlOf(absl::string_view name, bool is_folder) const;

  // The secret that a file holds, allowed or not. kDataLoss with the reason
  // OWN_SECRET if it would be uploaded with one of `own_secrets`.
  absl::StatusOr<std::optional<Omission>> Search(const std::string& path,
                                                 const ReadSome& content) const;

  // For an artifact that exists, from which nothing can be left out: kDataLoss
  // with the reason HOLDS_SECRETS, naming what an upload would leave out.
  absl::Status Check(const Manifest& manifest, PieceSource& source) const;

 private:
  explicit Screen(ScreenOptions options) : options_(std::move(options)) {}

  ScreenOptions options_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SCREEN_H_
