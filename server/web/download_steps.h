// The download page's advice in words: one verdict, and what to do next. Pure.
// Commands stand between backticks.

#ifndef GFXDEPOT_SERVER_WEB_DOWNLOAD_STEPS_H_
#define GFXDEPOT_SERVER_WEB_DOWNLOAD_STEPS_H_

#include <optional>
#include <string>
#include <vector>

#include "policy/download_advice.h"
#include "server/web/download_question.h"
#include "server/web/wording.h"

namespace gfxdepot::server::web {

// "Linux" or "Windows".
std::string SystemName(const std::string& os);

// "Ollama 0.5.8 to 0.24.0", "HIP 6.2", or empty for any version.
std::string VersionsOf(const policy::Way& way);

std::string Headline(const policy::Way& way);
Badge BadgeOf(const policy::Way& way);

struct Step {
  std::string text;
  // Each "NAME=value".
  std::vector<std::string> settings = {};
  // Where to get something, best first.
  std::vector<std::string> sources = {};
  // The zip's button belongs here.
  bool downloads = false;
};

// What must be set, or done for want of the GPUs' numbers.
std::vector<Step> SettingSteps(const v1::Resolution& resolution,
                               const Question& question);

// What the machine or the program must have for these builds to work.
std::vector<std::string> Conditions(const policy::Way& way,
                                    const policy::Shortlist& builds);

// At least one. `override_in_use` is what the pasted text was taken under.
std::vector<Step> StepsOf(const policy::DownloadAdvice& advice,
                          const Question& question,
                          const std::optional<gpu::Processor>& override_in_use);

// What is missing, though the way works or only needs an engine.
std::vector<Step> Remarks(const policy::Way& way);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_DOWNLOAD_STEPS_H_
