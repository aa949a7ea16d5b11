// The channel that a visitor of the download page asks about.

#ifndef GFXDEPOT_SERVER_WEB_DOWNLOAD_CHANNEL_H_
#define GFXDEPOT_SERVER_WEB_DOWNLOAD_CHANNEL_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "policy/channel/listing.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {

// Those that the caller may know of.
std::vector<std::string> ChannelsFor(const Call& call);

// The one that the request names, or else the default among those.
std::string ChannelOf(const Call& call, const Request& request);

// Its builds, as far as the caller may have them and know why not.
absl::StatusOr<policy::Stock> StockOf(const Visit& visit);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_DOWNLOAD_CHANNEL_H_
