#include "server/web/download_question.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "artifact/output/zip_export.h"
#include "base/status.h"
#include "gpu/releases.h"
#include "policy/resolve.h"
#include "server/backend/request.h"

namespace gfxdepot::server::web {
namespace {

using Halves = std::pair<absl::string_view, absl::string_view>;

// The number in "rocm-6.2", "HIP SDK 6.2.4" or "ollama version is 0.12.3".
absl::StatusOr<std::string> VersionIn(const std::string& text,
                                      absl::string_view advice) {
  static const RE2 kVersion(
      R"((?i)(?:rocm|hip|sdk|ollama|version|is|v|[ :=_-])*)"
      R"((\d{1,4}(?:\.\d{1,9}){0,3})(?:[^\d\s]\S*)?)");
  std::string version;
  if (text.empty() || RE2::FullMatch(text, kVersion, &version)) return version;
  return absl::InvalidArgumentError(
      absl::StrCat("write ", advice, ", or leave it empty"));
}

Numbering NumberingOf(const gpu::Reading& reading) {
  if (!reading.runtime_order) return Numbering::kNone;
  return std::ranges::count(reading.list.devices(), 0U, &v1::Device::node) > 0
             ? Numbering::kOrder
             : Numbering::kOrderAndNodes;
}

}  // namespace

absl::StatusOr<Question> QuestionOf(const Request& request,
                                    const gpu::Reading& reading) {
  Question question = {{policy::ProfileOf(reading.list)}, NumberingOf(reading)};
  policy::DownloadQuestion& asked = question.asked;
  RETURN_IF_ERROR(
      CheckCount("devices", asked.profile.devices_size(), kMaxDevices));
  const std::string os =
      request.Field("os", reading.os.empty() ? "windows" : reading.os);
  if (os != "linux" && os != "windows") {
    return absl::InvalidArgumentError("the OS must be linux or windows");
  }
  asked.profile.set_os(os);
  const bool from_ollama = reading.program == "Ollama";
  asked.program = request.Field("layout", from_ollama ? "ollama" : "plain");
  RETURN_IF_ERROR(artifact::ParseZipLayout(asked.program).status());
  if (asked.program == "ollama") {
    ASSIGN_OR_RETURN(asked.release, VersionIn(request.Field("release"),
                                              "Ollama's version like 0.12.3"));
    if (asked.release.empty() && from_ollama) {
      asked.release = reading.program_version;
    }
  }
  ASSIGN_OR_RETURN(std::string rocm, VersionIn(request.Field("rocm"),
                                               "the ROCm version like 6.2"));
  // Ollama brings its own, whichever the machine's tools show.
  if (rocm.empty() && asked.program != "ollama") {
    asked.hip_version = reading.hip_version;
    if (asked.hip_version.find('.') == std::string::npos) {
      rocm = reading.rocm_version;
    }
  }
  if (!rocm.empty()) asked.hip_version = gpu::HipOfRocm(rocm).version;
  return question;
}

std::string WriteGpus(const Question& question) {
  return absl::StrJoin(
      question.asked.profile.devices(), ",",
      [&](std::string* out, const v1::Profile::Gpu& gpu) {
        out->append(gpu.target());
        if (question.numbering == Numbering::kNone) return;
        absl::StrAppend(
            out, "@", question.numbering == Numbering::kOrder ? 0 : gpu.node());
      });
}

absl::StatusOr<gpu::Reading> ReadGpus(absl::string_view text,
                                      const gpu::Tables& tables) {
  gpu::Reading reading;
  reading.runtime_order = true;
  for (const absl::string_view gpu : absl::StrSplit(text, ',')) {
    const auto [id, number] = Halves(absl::StrSplit(gpu, '@'));
    v1::Device& device = *reading.list.add_devices();
    uint32_t node = 0;
    if (absl::SimpleAtoi(number, &node)) {
      device.set_node(node);
    } else {
      reading.runtime_order = false;
    }
    if (id.empty()) continue;
    ASSIGN_OR_RETURN(const auto target, gpu::Target::Parse(id));
    tables.Describe(target, device);
  }
  return reading;
}

Picks ReadPicks(absl::string_view text, const v1::DeviceList& list) {
  Picks picks;
  for (const absl::string_view pick : absl::StrSplit(text, ',')) {
    const auto [place, processor] = Halves(absl::StrSplit(pick, '='));
    int index = -1;
    if (absl::SimpleAtoi(place, &index) && index >= 0 &&
        index < list.devices_size() &&
        std::ranges::count(list.devices(index).candidates(), processor) > 0) {
      picks[index] = std::string(processor);
    }
  }
  return picks;
}

std::string WritePicks(const Picks& picks) {
  return absl::StrJoin(picks, ",", absl::PairFormatter("="));
}

gpu::Reading WithPicks(gpu::Reading reading, const Picks& picks,
                       const gpu::Tables& tables) {
  for (const auto& [index, processor] : picks) {
    if (const auto target = gpu::Target::Parse(processor); target.ok()) {
      tables.Describe(*target, *reading.list.mutable_devices(index));
    }
  }
  return reading;
}

}  // namespace gfxdepot::server::web
