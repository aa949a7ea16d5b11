// What the user asks of `sync` and `agent`.

#ifndef GFXDEPOT_AGENT_ROUND_OPTIONS_H_
#define GFXDEPOT_AGENT_ROUND_OPTIONS_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "agent/host/probe.h"
#include "agent/root/trees.h"
#include "artifact/signature.h"
#include "proto/device.pb.h"

namespace gfxdepot::agent {

struct SyncOptions {
  // Empty means all on offer.
  std::vector<std::string> names = {};
  std::string channel = {};
  std::map<std::string, std::string> labels = {};
  ProbeOptions probe = {};
  // If there are any, only what one of them has signed is installed, and the
  // depot's word enables no substitution.
  std::vector<artifact::PublicKey> trusted_keys = {};
  // This host's own, on top of the depot's.
  std::vector<v1::SubstitutionOptIn> opt_ins = {};
  bool validate = true;
  // Forget which builds have failed here.
  bool retry = false;
  StageOptions stage = {};
  // Told of each step that may take long: "validating rocblas 6.4.4".
  std::function<void(absl::string_view)> on_step = [](absl::string_view) {};
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_OPTIONS_H_
