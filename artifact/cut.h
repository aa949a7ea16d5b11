// The part of an artifact that a set of processors needs. All of it is pure.
//
// A host verifies its trees by cutting their manifests again, so the rules are
// part of the manifest format: with other rules, sound trees would look
// damaged.

#ifndef GFXDEPOT_ARTIFACT_CUT_H_
#define GFXDEPOT_ARTIFACT_CUT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"

namespace gfxdepot::artifact {

// A piece at its place in a file.
struct Extent {
  uint64_t offset;
  Piece piece;

  friend bool operator==(const Extent&, const Extent&) = default;
};

// Bytes that the cut makes up itself, such as a bundle's rewritten table.
struct Patch {
  uint64_t offset;
  std::string bytes;

  friend bool operator==(const Patch&, const Patch&) = default;
};

struct CutEntry {
  enum class Kind { kFile, kFolder, kLink };

  std::string path;
  Kind kind = Kind::kFile;
  uint32_t mode = 0;
  std::string link_target = {};
  uint64_t size = 0;
  // Each by rising offset, and none overlaps another. The rest is zeros.
  std::vector<Extent> extents = {};
  std::vector<Patch> patches = {};

  friend bool operator==(const CutEntry&, const CutEntry&) = default;
};

struct Cut {
  // The upload, byte for byte.
  static Cut Whole(const Manifest& manifest);

  // For Choice.cut_processors: "gfx1030", "gfx11-generic".
  static Cut For(const Manifest& manifest,
                 absl::Span<const std::string> processors);

  // Each distinct piece, in the order of first use.
  std::vector<Piece> Pieces() const;
  // What its files take on a disk with holes and blocks of 4 KiB.
  uint64_t DiskSize() const;
  // What they take without holes, as in a plain copy.
  uint64_t ApparentSize() const;

  friend bool operator==(const Cut&, const Cut&) = default;

  // Sorted by path, so a folder comes before what it holds.
  std::vector<CutEntry> entries;
};

// One library of `cut`, laid out as a program's own folder has it: the binary
// and its links at the top, the kernels in NAME/library. `library` is one of
// the manifest's summary. kFailedPrecondition if its device code is in kpack
// archives, which have no place in such a folder.
absl::StatusOr<Cut> LibraryUnit(const Manifest& manifest, const Cut& cut,
                                const v1::Library& library);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_CUT_H_
