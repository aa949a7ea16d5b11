#include "artifact/manifest.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/names.h"
#include "artifact/layout.h"
#include "artifact/paths.h"
#include "base/compression.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

struct Manifest::State {
  Digest id;
  std::string bytes;
  v1::ManifestData data = {};
  v1::ArtifactSummary summary = {};
  std::vector<Piece> pieces = {};
  bool has_newer_fields = false;
};

namespace {

using google::protobuf::io::CodedInputStream;
using Wire = google::protobuf::internal::WireFormatLite;

absl::Status Invalid(absl::string_view why) {
  return WithReason(absl::DataLossError(Printable(
                        absl::StrCat("the manifest is damaged: ", why))),
                    "BAD_MANIFEST");
}

struct FieldCounts {
  // Those that each cost an allocation: two bytes can parse into a hundred.
  size_t records = 0;
  size_t unknown = 0;
};

// False for what no release writes.
bool CountFields(CodedInputStream& input,
                 const google::protobuf::Descriptor& type,
                 FieldCounts& counts) {
  using Field = google::protobuf::FieldDescriptor;
  while (input.BytesUntilLimit() > 0 && counts.records <= kMaxManifestRecords) {
    const uint32_t tag = input.ReadTag();
    const Wire::WireType wire = Wire::GetTagWireType(tag);
    const Field* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    if (field == nullptr ? wire == Wire::WIRETYPE_START_GROUP
                         : wire != Wire::WireTypeForFieldType(
                                       Wire::FieldType(field->type()))) {
      return false;
    }
    counts.unknown += field == nullptr;
    counts.records +=
        field == nullptr || wire == Wire::WIRETYPE_LENGTH_DELIMITED;
    if (field == nullptr || field->message_type() == nullptr) {
      if (!Wire::SkipField(&input, tag)) return false;
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size) || size > input.BytesUntilLimit()) {
      return false;
    }
    const CodedInputStream::Limit outer = input.PushLimit(size);
    if (!CountFields(input, *field->message_type(), counts)) return false;
    input.PopLimit(outer);
  }
  return true;
}

absl::StatusOr<FieldCounts> Decode(const std::string& bytes,
                                   v1::ManifestData& data) {
  if (bytes.size() > kMaxManifestSize) {
    return OverLimit("the manifest", kMaxManifestSize, "bytes");
  }
  CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                         bytes.size());
  input.PushLimit(bytes.size());
  // Every format starts with its version.
  uint32_t format = 0;
  if (input.ReadTag() != Wire::MakeTag(1, Wire::WIRETYPE_VARINT) ||
      !input.ReadVarint32(&format) || format == 0) {
    return Invalid("it does not start with its format's version");
  }
  if (format > kManifestFormat) {
    return WithReason(absl::FailedPreconditionError(
                          absl::StrCat("the manifest has format ", format,
                                       ", and this release reads up to ",
                                       kManifestFormat, "; upgrade gfxdepot")),
                      "NEWER_FORMAT");
  }
  FieldCounts counts;
  const bool sound =
      CountFields(input, *v1::ManifestData::descriptor(), counts);
  if (counts.records > kMaxManifestRecords) {
    return OverLimit("the manifest", kMaxManifestRecords, "records");
  }
  const google::protobuf::LogSilencer about_bad_text;
  if (!sound || !data.ParseFromString(bytes) ||
      data.format_version() != format) {
    return Invalid("it cannot be decoded");
  }
  if (format < FormatFor(data)) {
    return Invalid("it has fields of a later format than it states");
  }
  return counts;
}

absl::Status CheckUnits(const v1::FileEntry& file) {
  if (!IsLaidOut(file)) {
    return Invalid(absl::StrCat("the bundles of ", file.path(), " overlap"));
  }
  for (const v1::CodeUnit& unit : file.facts().units()) {
    for (const v1::CodeEntry& entry : unit.entries()) {
      if (entry.target().empty()) continue;
      const std::optional<gpu::Target> target = ParseTarget(entry.target());
      if (!target || target->id() != entry.target()) {
        return Invalid(absl::StrCat(file.path(), " has a malformed target"));
      }
    }
  }
  return absl::OkStatus();
}

// Each piece once, in the order of first use.
struct DistinctPieces {
  // False for a malformed one, or if it has another size elsewhere.
  bool Add(const v1::FilePiece& piece) {
    const absl::StatusOr<Digest> digest = Digest::FromBytes(piece.digest());
    const uint64_t size = piece.size();
    if (!digest.ok() || size == 0 || size > kMaxPieceSize) return false;
    const auto [known, is_new] = sizes.emplace(*digest, size);
    if (is_new) list.push_back({*digest, known->second});
    return known->second == size;
  }

  absl::flat_hash_map<Digest, uint32_t> sizes;
  std::vector<Piece> list;
  // Of all frames, however often they occur.
  uint64_t frames_size = 0;
};

// False unless the file's pieces fit it.
bool AddPieces(const v1::FileEntry& file, DistinctPieces& distinct) {
  const std::vector<uint64_t> ends = SpanEnds(file);
  auto end = ends.begin();
  uint64_t offset = 0;
  for (const v1::FilePiece& piece : file.pieces()) {
    if (end == ends.end() || piece.size() == 0 ||
        piece.size() > *end - offset) {
      return false;
    }
    offset += piece.size();
    if (offset == *end) ++end;
    if (!piece.digest().empty() && !distinct.Add(piece)) return false;
  }
  for (const v1::CodeUnit& unit : file.facts().units()) {
    for (const v1::CodeEntry& entry : unit.entries()) {
      for (const v1::FilePiece& frame : entry.frames()) {
        if (!distinct.Add(frame)) return false;
        distinct.frames_size += frame.size();
      }
    }
  }
  return end == ends.end();
}

absl::StatusOr<std::vector<Piece>> CheckFiles(const Files& files) {
  RETURN_IF_ERROR(CheckEntries(files));
  DistinctPieces distinct;
  uint64_t total = 0;
  for (const v1::FileEntry& file : files) {
    if (file.size() > kMaxUnpackedSize - total) {
      return OverLimit("the unpacked size", kMaxUnpackedSize >> 30, "GiB");
    }
    total += file.size();
    RETURN_IF_ERROR(CheckUnits(file));
    if (!AddPieces(file, distinct)) {
      return Invalid("the pieces of " + file.path() + " do not fit it");
    }
  }
  if (distinct.frames_size > kMaxUnpackedSize) {
    return OverLimit("the size of its frames", kMaxUnpackedSize >> 30, "GiB");
  }
  return std::move(distinct.list);
}

absl::Status CheckSummary(const v1::ManifestData& data) {
  const v1::ArtifactSummary& stated = data.summary();
  const std::string& rocm = stated.needs().rocm_version();
  for (const absl::Status& status :
       {CheckName(stated.name()), CheckVersion(stated.version()),
        rocm.empty() ? absl::OkStatus() : CheckVersion(rocm),
        CheckNoFatalProblem(stated)}) {
    if (!status.ok()) return Invalid(status.message());
  }
  if (stated.ByteSizeLong() > kMaxSummarySize) {
    return OverLimit("the summary", kMaxSummarySize, "bytes");
  }
  RETURN_IF_ERROR(CheckSummaryNamesOnlyItsFiles(data));
  return stated.os() == "linux" ? absl::OkStatus()
                                : CheckDistinctOnWindows(PathsOf(data.files()));
}

absl::Status CheckWord(absl::string_view text, const RE2& rule,
                       absl::string_view what, absl::string_view signs) {
  if (RE2::FullMatch({text.data(), text.size()}, rule)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("\"", Printable(text.substr(0, 120)), "\" cannot be a ",
                   what, ": use up to 100 letters, digits and signs of ", signs,
                   ", and start with a letter or a digit"));
}

}  // namespace

absl::StatusOr<Manifest> Manifest::Parse(std::string bytes) {
  const Digest id = Digest::Of(bytes);
  const auto state = std::make_shared<State>(id, std::move(bytes));
  ASSIGN_OR_RETURN(const FieldCounts counts, Decode(state->bytes, state->data));
  state->has_newer_fields = counts.unknown > 0;
  ASSIGN_OR_RETURN(state->pieces, CheckFiles(state->data.files()));
  RETURN_IF_ERROR(CheckSummary(state->data));
  state->summary = state->data.summary();
  state->summary.set_id(id.hex());
  return Manifest(state);
}

const Digest& Manifest::id() const { return state_->id; }
const std::string& Manifest::bytes() const { return state_->bytes; }
const v1::ArtifactSummary& Manifest::summary() const { return state_->summary; }
const std::vector<Piece>& Manifest::pieces() const { return state_->pieces; }
const v1::ManifestData& Manifest::data() const { return state_->data; }
bool Manifest::has_newer_fields() const { return state_->has_newer_fields; }

std::string KernelsFolder(const v1::Library& library) {
  return library.kernels_path() == kTopFolder ? "" : library.kernels_path();
}

Piece PieceOf(const v1::FilePiece& piece) {
  return {*Digest::FromBytes(piece.digest()),
          static_cast<uint32_t>(piece.size())};
}

uint32_t FormatFor(const v1::ManifestData& data) {
  const auto is_of_2 = [](const v1::FileEntry& file) {
    return file.has_audience() || IsDivided(file.facts());
  };
  const v1::ArtifactSummary& summary = data.summary();
  return std::ranges::any_of(data.files(), is_of_2) ||
                 std::ranges::any_of(summary.libraries(),
                                     &v1::Library::in_kpack)
             ? 2
             : 1;
}

absl::Status CheckNoFatalProblem(const v1::ArtifactSummary& summary) {
  for (const v1::Problem& problem : summary.problems()) {
    if (problem.severity() != v1::Problem::FATAL) continue;
    return WithReason(problem.reason() == "OVER_LIMIT"
                          ? absl::OutOfRangeError(problem.message())
                          : absl::DataLossError(problem.message()),
                      problem.reason());
  }
  return absl::OkStatus();
}

absl::Status CheckInstallable(const v1::ArtifactSummary& summary) {
  RETURN_IF_ERROR(CheckNoFatalProblem(summary));
  for (const v1::Library& library : summary.libraries()) {
    if (!library.in_kpack() || !library.binary_path().empty()) continue;
    return WithReason(
        absl::DataLossError(absl::StrCat(
            "this holds kpack archives with the device code of ",
            library.name(),
            ", but not that library, which alone can find them; unpack it and "
            "the package with the libraries into one folder, and give that")),
        "KPACK_WITHOUT_LIBRARY");
  }
  return absl::OkStatus();
}

absl::Status CheckPublishable(const v1::ArtifactSummary& summary) {
  RETURN_IF_ERROR(CheckInstallable(summary));
  if (!summary.os().empty() || !summary.needs().rocm_version().empty()) {
    return absl::OkStatus();
  }
  return WithReason(
      absl::InvalidArgumentError(
          "this holds kernels alone, whose bytes do not say which ROCm release "
          "they were built for; add --rocm VERSION, such as --rocm 6.2.4"),
      "ROCM_VERSION_NEEDED");
}

absl::Status CheckName(absl::string_view name) {
  static const RE2& rule = *new RE2("[A-Za-z0-9][A-Za-z0-9._+-]{0,99}");
  return CheckWord(name, rule, "name", "._+-");
}

absl::Status CheckVersion(absl::string_view version) {
  static const RE2& rule = *new RE2("[A-Za-z0-9][A-Za-z0-9._+~:-]{0,99}");
  return CheckWord(version, rule, "version", "._+~:-");
}

}  // namespace gfxdepot::artifact
