#include "policy/rollout_words.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/digest.h"

namespace gfxdepot::policy {

std::string HaltedOn(const v1::Rollout& rollout) {
  std::vector<std::string> processors;
  for (const v1::ProcessorRollout& progress : rollout.processors()) {
    if (progress.stage() == v1::ProcessorRollout::HALTED) {
      processors.push_back(progress.processor());
    }
  }
  return processors.empty() ? ""
                            : "halted on " + absl::StrJoin(processors, " and ");
}

// An id, a channel and a processor need no quoting.
std::vector<WayOn> WaysOn(const v1::Rollout& rollout,
                          const std::string& processor) {
  const std::string id = ShortId(rollout.artifact_id());
  const std::string subject = rollout.channel() == "stable"
                                  ? id
                                  : id + " --channel " + rollout.channel();
  return {{"Try a new canary", "gfxdepot rollout resume " + subject},
          {"Keep it off " + processor,
           absl::StrCat("gfxdepot block ", id, " --arch ", processor,
                        " --reason 'failed its canary'")},
          {"Take it back everywhere", "gfxdepot rollout abort " + subject}};
}

}  // namespace gfxdepot::policy
