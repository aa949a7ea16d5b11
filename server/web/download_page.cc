// "Which download do I need?"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "policy/resolve.h"
#include "server/web/download_channel.h"
#include "server/web/download_question.h"
#include "server/web/download_steps.h"
#include "server/web/download_zip.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

using policy::Way;

void ShowForm(const Visit& visit, Section body) {
  const Request& request = visit.request;
  const std::string channel = ChannelOf(visit.call, request);
  Options channels;
  for (const std::string& name : ChannelsFor(visit.call)) {
    channels.emplace_back(name, name);
  }
  body.SetLines("GPU", request.Field("gpu"))
      .Set("CHANNEL", channel)
      .Set("RELEASE", request.Field("release"))
      .Set("ROCM", request.Field("rocm"))
      .Show("SEVERAL_CHANNELS", channels.size() > 1)
      .SetOptions("CHANNELS", channels, channel)
      .SetOptions("SYSTEMS",
                  {{"", "As the text shows, or Windows"},
                   {"windows", "Windows"},
                   {"linux", "Linux"}},
                  request.Field("os"))
      .SetOptions("LAYOUTS",
                  {{"", "As the text shows, or other"},
                   {"ollama", "Ollama"},
                   {"hip-sdk", "HIP SDK, ZLUDA or ROCm"},
                   {"plain", "Other (files as uploaded)"}},
                  request.Field("layout"));
}

Badge NotUsed() { return {"plain", "○", "not used"}; }

void ShowFit(const v1::DeviceFit& fit, const Way& way, Section shown) {
  if (fit.processor().empty()) {
    shown.Set("BADGE", Badge{"warn", "?", "not certain"});
  } else if (!policy::IsServed(fit)) {
    shown.Set("BADGE", NotUsed());
  } else {
    shown.Set("BADGE", way.Works() ? BadgeOf(fit.fit()) : BadgeOf(way));
  }
  if (fit.fit() == v1::FIT_SUBSTITUTE) {
    shown.Set("REASON", absl::StrCat("It runs ", fit.effective_processor(),
                                     "'s code: ", fit.reason(), "."));
  }
}

// `read` is without the picks. `way` is empty if there is no verdict.
void ShowDevices(const v1::DeviceList& read, const v1::DeviceList& picked,
                 const Picks& picks, const Way& way, Section body) {
  int usable = 0;
  for (int i = 0; i < picked.devices_size(); ++i) {
    const v1::Device& device = picked.devices(i);
    const Section shown =
        body.Add("DEVICE")
            .Set("NAME", device.name().empty() ? "AMD GPU" : device.name())
            .SetIf("PROCESSOR", device.processor())
            .Set("FAMILY", device.family());
    for (const std::string& candidate : read.devices(i).candidates()) {
      Picks with_this = picks;
      with_this[i] = candidate;
      shown.Add("CANDIDATE")
          .Set("CANDIDATE", candidate)
          .Set("PICKS", WritePicks(with_this))
          .Show("PICKED", candidate == device.processor());
    }
    if (!picks.contains(i)) shown.AddEachProse("HINT", device.notes());
    if (!device.unusable_reason().empty()) {
      shown.Add("FIT")
          .Set("BADGE", NotUsed())
          .Set("REASON", Sentence(device.unusable_reason()));
    } else if (usable < way.resolution.devices_size()) {
      ShowFit(way.resolution.devices(usable++), way, shown.Add("FIT"));
    }
  }
}

Section ShowStep(const Step& step, Section section) {
  return section.SetProse("TEXT", step.text)
      .AddEach("SETTING", step.settings)
      .AddEach("SOURCE", step.sources);
}

void ShowZip(const Way& way, const policy::Shortlist& builds,
             const std::string& link, Section zip) {
  zip.Set("LINK", link)
      .Show("OPTIONAL", way.outcome == Way::Outcome::kAsItIs)
      .AddEachProse("CONDITION", Conditions(way, builds));
  for (const v1::Choice& choice : way.resolution.choices()) {
    const auto* build = policy::FindContender(builds, choice.artifact_id());
    zip.Add("BUILD")
        .Set("NAME", choice.name())
        .Set("VERSION", choice.version())
        .Set("PLATFORM", PlatformOf(*build->artifact));
  }
}

// A button that asks again, with one field changed.
void ShowOther(const std::string& label, const Way& way,
               const std::string& field, const std::string& value,
               Section body) {
  std::vector<std::string> builds;
  for (const v1::Choice& choice : way.resolution.choices()) {
    builds.push_back(absl::StrCat(choice.name(), " ", choice.version()));
  }
  body.Add("OTHER")
      .Set("LABEL", label)
      .Set("FIELD", field)
      .Set("VALUE", value)
      .Set("BADGE", BadgeOf(way))
      .Set("BUILDS", absl::StrJoin(builds, ", "));
}

absl::Status ShowOthers(const policy::DownloadAdvice& advice,
                        const policy::DownloadQuestion& asked,
                        const policy::Shortlist& builds,
                        const gpu::Tables& tables, Section body) {
  for (const Way& way : advice.others) {
    const bool by_release = way.release && !way.release->first.empty();
    ShowOther(VersionsOf(way), way, by_release ? "release" : "rocm",
              by_release ? way.release->first : way.hip_version, body);
  }
  if (advice.best.Works()) return absl::OkStatus();
  policy::DownloadQuestion other = asked;
  const std::string os = asked.profile.os() == "linux" ? "windows" : "linux";
  other.profile.set_os(os);
  ASSIGN_OR_RETURN(auto there, policy::AdviseDownload(other, builds, tables));
  if (there.best.Works()) {
    ShowOther("On " + SystemName(os), there.best, "os", os, body);
  }
  if (advice.best.outcome != Way::Outcome::kNothing) return absl::OkStatus();
  other = asked;
  other.program = asked.program == "plain" ? "hip-sdk" : "plain";
  ASSIGN_OR_RETURN(there, policy::AdviseDownload(other, builds, tables));
  if (there.best.Works()) {
    ShowOther(there.best.release ? "With AMD's " + there.best.release->title
                                 : "For another program",
              there.best, "layout", other.program, body);
  }
  return absl::OkStatus();
}

// Gives the link to the zip, or an empty one.
absl::StatusOr<std::string> ShowAnswer(const Visit& visit, Section body) {
  const Request& request = visit.request;
  ASSIGN_OR_RETURN(const policy::Stock stock, StockOf(visit));
  const auto tables = policy::TablesFor(stock.rules);
  ASSIGN_OR_RETURN(const gpu::Reading read,
                   gpu::Identify(request.Field("gpu"), *tables));
  const Picks picks = ReadPicks(request.Field("picked"), read.list);
  const gpu::Reading reading = WithPicks(read, picks, *tables);
  const auto& devices = reading.list.devices();
  body.Set("PICKS", WritePicks(picks))
      .AddEachProse("NOTE", reading.list.notes())
      .Show("HELP",
            devices.empty() ||
                std::ranges::count(devices, "", &v1::Device::processor));
  ASSIGN_OR_RETURN(const Question question, QuestionOf(request, reading));
  const policy::DownloadQuestion& asked = question.asked;
  if (policy::ProcessorsOf(asked.profile).empty()) {
    ShowDevices(read.list, reading.list, picks, {}, body);
    return "";
  }
  if (!reading.os.empty() && reading.os != asked.profile.os()) {
    body.Add("OTHER_OS")
        .Set("OS", reading.os)
        .Set("SHOWN", SystemName(reading.os))
        .Set("CHOSEN", SystemName(asked.profile.os()));
  }
  ASSIGN_OR_RETURN(const policy::DownloadAdvice advice,
                   policy::AdviseDownload(asked, stock.builds, *tables));
  const Way& way = advice.best;
  ShowDevices(read.list, reading.list, picks, way, body);
  body.AddEachProse("NOTE", advice.notes);
  std::string link;
  if (!way.resolution.choices().empty()) {
    ASSIGN_OR_RETURN(link, LinkTo(way, question, ChannelOf(visit.call, request),
                                  stock.builds, *tables));
  }
  const Section verdict = body.Add("VERDICT")
                              .Set("HEADLINE", Headline(way))
                              .Set("SYSTEM", SystemName(asked.profile.os()))
                              .Set("BADGE", BadgeOf(way));
  for (const Step& step :
       StepsOf(advice, question, reading.override_processor)) {
    const Section shown = ShowStep(step, verdict.Add("STEP"));
    if (step.downloads) ShowZip(way, stock.builds, link, shown.Add("ZIP"));
  }
  for (const Step& remark : Remarks(way)) ShowStep(remark, body.Add("REMARK"));
  RETURN_IF_ERROR(ShowOthers(advice, asked, stock.builds, *tables, body));
  return link;
}

}  // namespace

absl::StatusOr<Response> DownloadPage(const Visit& visit) {
  const Request& request = visit.request;
  const Page page("download", "Which download do I need?", *visit.call.caller);
  ShowForm(visit, page.body());
  const bool blank = request.Field("gpu").empty();
  page.body().Show("HELP", blank);
  const absl::StatusOr<std::string> link =
      blank ? std::string() : ShowAnswer(visit, page.body());
  // A slip in one field must not cost what was pasted into another.
  if (!absl::IsInvalidArgument(link.status()) &&
      !absl::IsOutOfRange(link.status())) {
    RETURN_IF_ERROR(link.status());
  }
  // The button sends the form as it is by then, so it gets what that asks for.
  if (link.ok() && !link->empty() && request.Field("then") == "download") {
    Response redirect = Response::Text(303, "");
    redirect.headers["Location"] = *link;
    return redirect;
  }
  page.body().SetIf("PROBLEM", Sentence(link.status().message()));
  Response response = page.Render();
  if (!link.ok()) response.status = 400;
  // A browser can go back to the answer to a form only if it may keep that.
  if (request.method == "POST") {
    response.headers["Cache-Control"] = "private, max-age=0";
  }
  return response;
}

}  // namespace gfxdepot::server::web
