#include "artifact/ingest/claims.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "artifact/cut.h"
#include "artifact/formats/decompressor.h"
#include "artifact/formats/scan.h"
#include "artifact/ingest/frame_check.h"
#include "artifact/ingest/summary/summarize.h"
#include "artifact/layout.h"
#include "artifact/scratch.h"
#include "base/message.h"
#include "base/status.h"
#include "base/text.h"
#include "base/worker_pool.h"

namespace gfxdepot::artifact {
namespace {

// The start of one piece, expanded as far as it has been asked for.
class OpenPiece {
 public:
  explicit OpenPiece(std::string frame)
      : frame_(std::move(frame)),
        bytes_(frame_),
        expander_(Decompressor::Method::kZstd, bytes_.Stream()) {}

  absl::Status Copy(size_t offset, char* out, size_t size) {
    if (const size_t had = content_.size(); had < offset + size) {
      content_.resize(offset + size);
      ASSIGN_OR_RETURN(const size_t got,
                       ReadFully(expander_.Output(), content_.data() + had,
                                 content_.size() - had));
      if (had + got < content_.size()) {
        return absl::DataLossError("a piece is shorter than the manifest says");
      }
    }
    content_.copy(out, size, offset);
    return absl::OkStatus();
  }

 private:
  const std::string frame_;
  MemoryBytes bytes_;
  Decompressor expander_;
  std::string content_;
};

// A file that exists only as pieces.
class StoredFile final : public Bytes {
 public:
  StoredFile(const CutEntry& entry, PieceSource& source)
      : Bytes(entry.size), extents_(entry.extents), source_(source) {}

  // A scan takes any kDataLoss for damage within the file, so it is kept here.
  const absl::Status& status() const { return status_; }

  uint64_t SkipHole(uint64_t offset) override {
    const Extent* extent = From(offset);
    return std::max(offset, extent != nullptr ? extent->offset : size());
  }

 private:
  // The first extent that ends after `offset`.
  const Extent* From(uint64_t offset) const {
    const auto found = std::ranges::upper_bound(
        extents_, offset, {},
        [](const Extent& one) { return one.offset + one.piece.size; });
    return found != extents_.end() ? &*found : nullptr;
  }

  absl::Status Fill(uint64_t offset, char* out, size_t size) override {
    std::fill_n(out, size, 0);
    const uint64_t end = offset + size;
    for (uint64_t at = SkipHole(offset); at < end && status_.ok();
         at = SkipHole(at)) {
      const Extent& extent = *From(at);
      const uint64_t stop = std::min(end, extent.offset + extent.piece.size);
      status_ = Open(extent);
      if (!status_.ok()) break;
      status_ =
          piece_->Copy(at - extent.offset, out + (at - offset), stop - at);
      at = stop;
    }
    return status_;
  }

  absl::Status Open(const Extent& extent) {
    if (open_ == &extent) return absl::OkStatus();
    open_ = &extent;
    piece_.reset();
    RETURN_IF_ERROR(source_.Fetch({extent.piece.digest},
                                  [&](const Digest&, std::string frame) {
                                    piece_.emplace(std::move(frame));
                                    return absl::OkStatus();
                                  }));
    return piece_ ? absl::OkStatus()
                  : absl::DataLossError("a piece was not delivered");
  }

  const std::vector<Extent>& extents_;
  PieceSource& source_;
  const Extent* open_ = nullptr;
  std::optional<OpenPiece> piece_;
  absl::Status status_;
};

// Takes from `claimed` what an earlier release, with other tables, could not
// load. Such code is never offered, so its description is no claim.
void AdoptFaults(const v1::FileFacts& claimed, v1::FileFacts& found) {
  for (int i = 0; i < std::min(claimed.units_size(), found.units_size()); ++i) {
    const auto& said = claimed.units(i).entries();
    auto& seen = *found.mutable_units(i)->mutable_entries();
    for (int j = 0; j < std::min(said.size(), seen.size()); ++j) {
      if (!said[j].fault().empty() && said[j].id() == seen[j].id() &&
          said[j].offset() == seen[j].offset() &&
          said[j].size() == seen[j].size()) {
        seen[j] = said[j];
      }
    }
  }
}

// Releases may differ on which names are those of Tensile's data. This is a
// name under which the file is read as what it is claimed to be.
std::string NameToScanBy(const v1::FileFacts& claimed,
                         const std::string& path) {
  if (!claimed.has_tensile()) return "code";
  return IsScannedAlike(path, "code") ? "TensileLibrary.dat" : path;
}

absl::Status CheckFile(const v1::FileFacts& claimed, const CutEntry& entry,
                       PieceSource& source) {
  StoredFile file(entry, source);
  FrameCheck frames(claimed, source);
  absl::StatusOr<v1::FileFacts> found =
      ScanFile(NameToScanBy(claimed, entry.path), file, Depth::kHeaders,
               IsDivided(claimed) ? &frames : nullptr);
  RETURN_IF_ERROR(file.status());
  RETURN_IF_ERROR(frames.status());
  RETURN_IF_ERROR(found.status());
  AdoptFaults(claimed, *found);
  if (frames.agrees() && FactsAgree(*found, claimed)) return absl::OkStatus();
  return WithReason(
      absl::DataLossError(Printable(absl::StrCat(
          entry.path, " does not hold the code that the manifest claims"))),
      "FALSE_CLAIM");
}

}  // namespace

absl::Status CheckUploadedSummary(const Manifest& manifest) {
  if (manifest.has_newer_fields()) {
    return WithReason(
        absl::FailedPreconditionError(
            "a later release wrote the manifest, with claims that the server "
            "cannot check; upgrade the server"),
        "NEWER_FORMAT");
  }
  const v1::ArtifactSummary& stated = manifest.data().summary();
  ASSIGN_OR_RETURN(v1::ArtifactSummary derived, Summarize(manifest.data()));
  // These are the publisher's word.
  derived.set_name(stated.name());
  derived.set_version(stated.version());
  derived.mutable_needs()->set_rocm_version(stated.needs().rocm_version());
  *derived.mutable_problems() = stated.problems();
  return StableBytes(derived) == StableBytes(stated)
             ? absl::OkStatus()
             : CheckLibrariesHoldTheirClaims(manifest.data());
}

absl::Status CheckClaims(const Manifest& manifest, PieceSource& source) {
  const Cut whole = Cut::Whole(manifest);
  WorkerPool workers(WorkerCount(), 64);
  for (size_t i = 0; i < whole.entries.size(); ++i) {
    const v1::FileFacts& facts = manifest.data().files(i).facts();
    // A file that is unknown, or said to be damaged, offers nothing.
    if (facts.units().empty() &&
        (!facts.fault().empty() || facts.ByteSizeLong() == 0)) {
      continue;
    }
    RETURN_IF_ERROR(workers.Submit(
        [&, i] { return CheckFile(facts, whole.entries[i], source); }));
  }
  return workers.Wait();
}

}  // namespace gfxdepot::artifact
