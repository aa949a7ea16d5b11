#ifndef GFXDEPOT_ARTIFACT_MANIFEST_H_
#define GFXDEPOT_ARTIFACT_MANIFEST_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/limits.h"
#include "artifact/pieces.h"
#include "base/digest.h"
#include "proto/summary.pb.h"

namespace gfxdepot::v1 {
class FilePiece;
class ManifestData;
}  // namespace gfxdepot::v1

namespace gfxdepot::artifact {

// The newest. A manifest states the oldest that can hold it, so that as many
// releases as possible read it.
inline constexpr uint32_t kManifestFormat = 2;

// Library.kernels_path of a pack that lies in the artifact's top folder.
inline constexpr absl::string_view kTopFolder = ".";

// The library's pack as FolderOf would give it: "" for the top folder.
std::string KernelsFolder(const v1::Library& library);

// A manifest that keeps every rule of docs/formats.md. Immutable, thread-safe
// and cheap to copy.
class Manifest {
 public:
  // Checks structure and safety: the format version, the limits, paths, links
  // and modes, that sizes add up, and that the summary names only what is
  // there. What it has once taken it must always take, so it uses no heuristic
  // and no table; ingest/claims.h has the checks of an upload.
  // kFailedPrecondition for a newer format, kOutOfRange past a limit such as
  // kMaxManifestSize, kDataLoss for anything else.
  static absl::StatusOr<Manifest> Parse(std::string bytes);

  // The SHA-256 of bytes().
  const Digest& id() const;
  const std::string& bytes() const;
  // With its id filled in.
  const v1::ArtifactSummary& summary() const;
  // Each distinct piece, in the order of first use.
  const std::vector<Piece>& pieces() const;
  const v1::ManifestData& data() const;
  // A later release wrote fields that this one does not know, and ignores.
  bool has_newer_fields() const;

 private:
  struct State;

  explicit Manifest(std::shared_ptr<const State> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

struct SignedManifest {
  Manifest manifest;
  // Not verified, unless whoever gives them says so.
  std::vector<v1::Signature> signatures;
};

// `piece` is no run of zeros, and is one of a Manifest.
Piece PieceOf(const v1::FilePiece& piece);

// The oldest format that has all the fields that `data` uses.
uint32_t FormatFor(const v1::ManifestData& data);

// The first fatal problem as kDataLoss or kOutOfRange, with its reason.
absl::Status CheckNoFatalProblem(const v1::ArtifactSummary& summary);

// The same, and kDataLoss for kpack archives without their libraries.
absl::Status CheckInstallable(const v1::ArtifactSummary& summary);

// As CheckInstallable, and kInvalidArgument for kernels alone that do not say
// which ROCm release they are for.
absl::Status CheckPublishable(const v1::ArtifactSummary& summary);

// kInvalidArgument unless the text may be an artifact's name, or its version.
// Either is safe as a file name.
absl::Status CheckName(absl::string_view name);
absl::Status CheckVersion(absl::string_view version);

// The next two hold a summary against the entries of its manifest, whichever
// release derived it. A false one is kDataLoss with the reason FALSE_CLAIM, and
// one past a limit is kOutOfRange.

// For every manifest that is read: each name, path, target and size that a
// host acts on is safe, and stands for something in the files. The entries must
// have passed their own checks.
absl::Status CheckSummaryNamesOnlyItsFiles(const v1::ManifestData& data);

// For an upload that has passed that check: the facts about each library's own
// files bear out its name, its system, its glibc and its targets.
absl::Status CheckLibrariesHoldTheirClaims(const v1::ManifestData& data);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_MANIFEST_H_
