// The shapes that calls have: one answer, a stream of them, a stream of
// requests, and a check-in that waits.

#ifndef GFXDEPOT_SERVER_RPC_REACTORS_H_
#define GFXDEPOT_SERVER_RPC_REACTORS_H_

#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "base/status.h"
#include "server/fleet/waiting_room.h"
#include "server/publish/streams.h"
#include "server/rpc/rpc.h"

namespace gfxdepot::server {

// The part of a call with one answer that differs from method to method.
using Parser = absl::FunctionRef<absl::Status(google::protobuf::Message&)>;
using UnaryHandler =
    absl::StatusOr<std::unique_ptr<google::protobuf::Message>> (*)(const Call&,
                                                                   Parser);

template <typename Request, typename Response>
absl::StatusOr<std::unique_ptr<google::protobuf::Message>> Handle(
    absl::StatusOr<Response> (*handler)(const Call&, const Request&),
    const Call& call, Parser parse) {
  Request request;
  RETURN_IF_ERROR(parse(request));
  ASSIGN_OR_RETURN(Response response, handler(call, request));
  return std::make_unique<Response>(std::move(response));
}

Rpc* NewUnary(const Rpc::Setting& setting, UnaryHandler handler);

Rpc* NewGetManifest(const Rpc::Setting& setting);

// gRPC sends the shared pieces in place.
Rpc* NewGetPieces(const Rpc::Setting& setting, PiecesInFlight& in_flight,
                  PublicPieces& public_pieces);

Rpc* NewCommit(const Rpc::Setting& setting);

Rpc* NewCheckIn(const Rpc::Setting& setting, WaitingRoom& room);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_REACTORS_H_
