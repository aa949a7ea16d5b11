// grpc.reflection.v1alpha.ServerReflection. gRPC's own service takes a thread
// for each call, and would read a request of any size.

#ifndef GFXDEPOT_SERVER_RPC_REFLECTION_SERVICE_H_
#define GFXDEPOT_SERVER_RPC_REFLECTION_SERVICE_H_

#include <string>
#include <vector>

#include "server/rpc/rpc.h"

namespace gfxdepot::server {

// It describes what is linked into the program, and lists `services`, which
// must outlive it.
Rpc* NewReflection(const Rpc::Setting& setting,
                   const std::vector<std::string>& services);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_REFLECTION_SERVICE_H_
