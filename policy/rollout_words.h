// How commands and pages speak of a described rollout.

#ifndef GFXDEPOT_POLICY_ROLLOUT_WORDS_H_
#define GFXDEPOT_POLICY_ROLLOUT_WORDS_H_

#include <string>
#include <vector>

#include "proto/catalog.pb.h"

namespace gfxdepot::policy {

// "halted on gfx906 and gfx1030". Empty if it is not.
std::string HaltedOn(const v1::Rollout& rollout);

struct WayOn {
  std::string purpose;
  std::string command;
};

// What an admin can do about a halt.
std::vector<WayOn> WaysOn(const v1::Rollout& rollout,
                          const std::string& processor);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_ROLLOUT_WORDS_H_
