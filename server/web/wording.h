// How the pages put states and messages.

#ifndef GFXDEPOT_SERVER_WEB_WORDING_H_
#define GFXDEPOT_SERVER_WEB_WORDING_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "proto/catalog.pb.h"

namespace gfxdepot::server::web {

// A state in colour, with a symbol and in words, so that any one of the three
// tells it.
struct Badge {
  // A class of style.css: "good", "info", "warn", "bad" or "plain".
  absl::string_view tone;
  absl::string_view symbol;
  std::string label;
};

Badge BadgeOf(v1::Fit fit);
Badge BadgeOf(v1::Outcome outcome);
Badge BadgeOf(v1::Host::State state);
Badge BadgeOf(v1::Problem::Severity severity);
Badge BadgeOf(v1::Rollout::State state);
Badge BadgeOf(v1::ProcessorRollout::Stage stage);

// With a capital and a full stop, unless it is empty.
std::string Sentence(absl::string_view text);

// Each "NAME=value" of its environment, sorted.
std::vector<std::string> Variables(const v1::Resolution& resolution);

// "Linux x86_64, HIP 6, ROCm 6.2".
std::string PlatformOf(const v1::ArtifactSummary& artifact);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_WORDING_H_
