// What the user asks of `sync` and `agent`.

#ifndef GFXDEPOT_AGENT_ROUND_OPTIONS_H_
#define GFXDEPOT_AGENT_ROUND_OPTIONS_H_

#include <functional>
#include <map>
#include <set>
#include <string>

#include "agent/host/probe.h"
#include "agent/root/trees.h"
#include "proto/host_report.pb.h"

namespace gfxdepot::agent {

struct SyncOptions {
  // Empty means all on offer.
  std::set<std::string> names = {};
  std::string channel = {};
  std::map<std::string, std::string> labels = {};
  ProbeOptions probe = {};
  v1::Trust trust = {};
  bool validate = true;
  // Forget which builds have failed here.
  bool retry = false;
  StageOptions stage = {};
  // Told of each step that may take long: "validating rocblas 6.4.4".
  std::function<void(absl::string_view)> on_step = [](absl::string_view) {};
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_OPTIONS_H_
