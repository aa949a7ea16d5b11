// Handlers that read channels and change what they hold.

#ifndef GFXDEPOT_SERVER_PUBLISH_CHANNEL_HANDLERS_H_
#define GFXDEPOT_SERVER_PUBLISH_CHANNEL_HANDLERS_H_

#include "proto/channels.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::ListChannelsResponse> ListChannels(
    const Call& call, const v1::ListChannelsRequest& request);

absl::StatusOr<v1::Channel> UpdateChannel(
    const Call& call, const v1::UpdateChannelRequest& request);

absl::StatusOr<v1::Offer> GetOffer(const Call& call,
                                   const v1::GetOfferRequest& request);

absl::StatusOr<v1::Resolution> Resolve(const Call& call,
                                       const v1::ResolveRequest& request);

absl::StatusOr<v1::ChangeResponse> Promote(const Call& call,
                                           const v1::PromoteRequest& request);

absl::StatusOr<v1::ChangeResponse> Withdraw(const Call& call,
                                            const v1::WithdrawRequest& request);

absl::StatusOr<v1::ChangeResponse> SetBlock(const Call& call,
                                            const v1::SetBlockRequest& request);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_PUBLISH_CHANNEL_HANDLERS_H_
