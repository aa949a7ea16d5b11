#include "client/frame_sender.h"

#include <utility>
#include <vector>

namespace gfxdepot::client {
namespace {

// Of the frames in one request. It leaves room for a thousand digests.
constexpr size_t kSmallSize = size_t{960} << 10;
// Parts are used up by a request whose answer may be lost.
constexpr int kPartTries = 32;

}  // namespace

absl::Status FrameSender::PutPieces(v1::PutPiecesRequest request,
                                    const CallOptions& options) {
  v1::PutPiecesResponse response;
  if (const auto whole = OptionsForWhole(request.ByteSizeLong(), options)) {
    absl::Status status = connection_.Run({{&request}, &response}, *whole);
    if (!NoteRefusal(status)) return status;
  }
  v1::PutPiecesRequest small;
  size_t size = 0;
  for (v1::Piece& piece : *request.mutable_pieces()) {
    if (piece.frame().size() > kSmallSize) {
      v1::PutPiecesRequest large;
      v1::Piece& joined = *large.add_pieces();
      joined.set_digest(piece.digest());
      RETURN_IF_ERROR(SendInParts(piece.frame(), *joined.mutable_part_ids(),
                                  {{&large}, &response}, options));
      continue;
    }
    if (size + piece.frame().size() > kSmallSize) {
      RETURN_IF_ERROR(connection_.Run({{&small}, &response}, options));
      small.Clear();
      size = 0;
    }
    size += piece.frame().size();
    *small.add_pieces() = std::move(piece);
  }
  if (small.pieces().empty()) return absl::OkStatus();
  return connection_.Run({{&small}, &response}, options);
}

absl::StatusOr<v1::CommitArtifactResponse> FrameSender::Commit(
    const v1::CommitArtifactRequest& request, const std::string& frame,
    const CallOptions& options) {
  v1::CommitArtifactRequest first = request;
  v1::CommitArtifactResponse response;
  Exchange exchange = {{&first}, &response};
  if (const auto whole = OptionsForWhole(frame.size(), options)) {
    std::vector<v1::CommitArtifactRequest> rest;
    for (size_t at = 0; at < frame.size(); at += kSmallSize) {
      rest.emplace_back().set_manifest_part(frame.substr(at, kSmallSize));
    }
    Exchange stream = exchange;
    for (const auto& message : rest) stream.requests.push_back(&message);
    absl::Status status = connection_.Run(stream, *whole);
    if (status.ok()) return response;
    if (!NoteRefusal(status)) return status;
  }
  RETURN_IF_ERROR(SendInParts(frame, *first.mutable_manifest_part_ids(),
                              exchange, options));
  return response;
}

std::optional<CallOptions> FrameSender::OptionsForWhole(
    size_t size, CallOptions options) const {
  options.can_shrink = size > kSmallSize;
  if (options.can_shrink && limited_) return std::nullopt;
  return options;
}

bool FrameSender::NoteRefusal(const absl::Status& status) {
  const bool refused = ReasonOf(status) == "PROXY_REFUSED";
  if (refused) limited_ = true;
  return refused;
}

absl::Status FrameSender::SendInParts(
    absl::string_view frame,
    google::protobuf::RepeatedPtrField<std::string>& ids,
    const Exchange& exchange, const CallOptions& options) {
  for (int tries = 1;; ++tries) {
    ids.Clear();
    for (size_t at = 0; at < frame.size(); at += kSmallSize) {
      v1::PutPartRequest request;
      request.set_data(std::string(frame.substr(at, kSmallSize)));
      const auto part = connection_.Call<v1::PutPartResponse>(request, options);
      if (absl::IsUnimplemented(part.status())) {
        return Annotate(part.status(),
                        "a proxy refuses large requests; let it pass 128 MiB, "
                        "or upgrade the server");
      }
      RETURN_IF_ERROR(part.status());
      ids.Add(std::string(part->id()));
    }
    absl::Status status = connection_.Run(exchange, options);
    if (ReasonOf(status) != "PART_GONE" || tries == kPartTries) return status;
  }
}

}  // namespace gfxdepot::client
