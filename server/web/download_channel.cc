#include "server/web/download_channel.h"

#include <algorithm>

#include "base/status.h"
#include "policy/passage.h"
#include "server/backend/request.h"
#include "server/publish/public_shelf.h"

namespace gfxdepot::server::web {

std::vector<std::string> ChannelsFor(const Call& call) {
  std::vector<std::string> names;
  for (const auto& [name, channel] : call.listing().channels) {
    if (call.caller->role() != v1::ROLE_UNSPECIFIED ||
        channel.settings.public_downloads()) {
      names.push_back(name);
    }
  }
  return names;
}

std::string ChannelOf(const Call& call, const Request& request) {
  const std::vector<std::string> names = ChannelsFor(call);
  const bool stable = names.empty() || std::ranges::count(names, "stable") > 0;
  return request.Field("channel", stable ? "stable" : names[0]);
}

bool AsksForPublicChannel(const Call& call, const Request& request) {
  const auto channel = call.listing().channels.find(ChannelOf(call, request));
  return channel != call.listing().channels.end() &&
         channel->second.settings.public_downloads();
}

absl::StatusOr<policy::Stock> StockOf(const Visit& visit) {
  const Call& call = visit.call;
  ASSIGN_OR_RETURN(const std::string channel,
                   ChannelName(ChannelOf(call, visit.request)));
  if (!MayRead(*call.caller)) return PublicStock(call, channel);
  policy::Stock stock = policy::StockForAnyone(call.listing(), channel);
  policy::ExcludePaused(stock.builds);
  return stock;
}

}  // namespace gfxdepot::server::web
