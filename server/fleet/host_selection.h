// From the filters of a list of hosts to those of the catalog. States and
// counts are decided for cohorts, by the functions that coverage and rollouts
// use.

#ifndef GFXDEPOT_SERVER_FLEET_HOST_SELECTION_H_
#define GFXDEPOT_SERVER_FLEET_HOST_SELECTION_H_

#include <map>
#include <string>

#include "db/hosts.h"
#include "proto/hosts.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

// Each channel's stock, made when it is first asked for.
class Stocks {
 public:
  explicit Stocks(const policy::Listing& listing) : listing_(listing) {}

  const policy::Stock& Of(const std::string& channel);

 private:
  const policy::Listing& listing_;
  std::map<std::string, policy::Stock> stocks_;
};

struct HostSelection {
  db::HostFilter filter;
  // By cohort id, if gaps were asked for.
  std::map<std::string, std::string> gap_reasons;
};

absl::StatusOr<HostSelection> SelectHosts(db::Sql& sql, const Call& call,
                                          const v1::ListHostsRequest& request,
                                          Stocks& stocks);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_HOST_SELECTION_H_
