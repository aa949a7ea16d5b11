// A real nginx in front of gRPC servers, for tests tagged all_only, on loopback
// alone. `./dev test --all` names its program in GFXDEPOT_NGINX.

#ifndef GFXDEPOT_TESTING_NGINX_H_
#define GFXDEPOT_TESTING_NGINX_H_

#include <string>
#include <vector>

#include "testing/background_process.h"

namespace gfxdepot {

struct Nginx {
  // It takes the `servers` in turn. Its limits are the defaults, unless
  // `directives` sets any.
  static absl::StatusOr<Nginx> Start(const std::vector<std::string>& servers,
                                     const std::string& directives = "");

  std::string address;
  TempFolder folder;
  // It logs each refusal.
  Process process;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_TESTING_NGINX_H_
