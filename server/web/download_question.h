// From the fields of the download page's form, or of a link, to a question for
// policy/download_advice.h. Pure.

#ifndef GFXDEPOT_SERVER_WEB_DOWNLOAD_QUESTION_H_
#define GFXDEPOT_SERVER_WEB_DOWNLOAD_QUESTION_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/identify.h"
#include "policy/download_advice.h"
#include "server/web/exchange.h"

namespace gfxdepot::server::web {

// Which of the numbers that variables name GPUs by are known, and not guessed.
enum class Numbering { kNone, kOrder, kOrderAndNodes };

struct Question {
  policy::DownloadQuestion asked;
  Numbering numbering = Numbering::kNone;
};

// What the fields leave open is taken from the reading. kInvalidArgument names
// a field that is malformed, and kOutOfRange too many GPUs.
absl::StatusOr<Question> QuestionOf(const Request& request,
                                    const gpu::Reading& reading);

// A link to a zip names the GPUs, not the files, so it can ask for nothing that
// the channel would not give: "gfx1031,gfx1036". In the runtime's order each
// has its node, or 0 for one that is not known: "gfx1031@1,gfx1036@2".
std::string WriteGpus(const Question& question);
absl::StatusOr<gpu::Reading> ReadGpus(absl::string_view text,
                                      const gpu::Tables& tables);

// What a visitor says that uncertain GPUs are, by their place in a reading.
using Picks = std::map<int, std::string>;

// "0=gfx1031,2=gfx1036". What is no candidate of that GPU is passed over.
Picks ReadPicks(absl::string_view text, const v1::DeviceList& list);
std::string WritePicks(const Picks& picks);
gpu::Reading WithPicks(gpu::Reading reading, const Picks& picks,
                       const gpu::Tables& tables);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_DOWNLOAD_QUESTION_H_
