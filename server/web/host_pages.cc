#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/message.h"
#include "base/status.h"
#include "policy/channel/cohort.h"
#include "policy/phrases.h"
#include "server/fleet/fleet_handlers.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

absl::StatusOr<v1::ListHostsRequest> RequestOf(const Request& fields) {
  v1::ListHostsRequest request;
  request.set_page_token(fields.Field("page"));
  request.set_processor(fields.Field("processor"));
  request.set_channel(fields.Field("channel"));
  if (!fields.Field("label").empty()) request.add_labels(fields.Field("label"));
  v1::Host::State state = v1::Host::STATE_UNSPECIFIED;
  if (!fields.Field("state").empty() &&
      !v1::Host::State_Parse(absl::AsciiStrToUpper(fields.Field("state")),
                             &state)) {
    return absl::InvalidArgumentError(
        "the state must be proven, unproven, empty or failing");
  }
  request.set_state(state);
  // A minus asks for the hosts that were not seen in that time.
  absl::Duration seen;
  if (!fields.Field("seen").empty() &&
      !absl::ParseDuration(fields.Field("seen"), &seen)) {
    return absl::InvalidArgumentError("write the time like 1h or -24h");
  }
  const int64_t seconds = absl::ToInt64Seconds(absl::AbsDuration(seen));
  if (seen > absl::ZeroDuration()) request.set_seen_within_seconds(seconds);
  if (seen < absl::ZeroDuration()) request.set_silent_for_seconds(seconds);
  return request;
}

// "8 × gfx942".
std::vector<std::string> CountedGpus(const v1::HostReport& report) {
  std::map<std::string, int> counts;
  for (const v1::Device& device : report.devices()) {
    ++counts[device.processor().empty() ? "unknown" : device.processor()];
  }
  std::vector<std::string> gpus;
  gpus.reserve(counts.size());
  for (const auto& [processor, count] : counts) {
    gpus.push_back(count == 1 ? processor
                              : absl::StrCat(count, " × ", processor));
  }
  return gpus;
}

void ShowHost(const v1::Host& host, absl::Time now, Section section) {
  const v1::HostReport& report = host.report();
  section.Set("NAME", host.name())
      .Set("STATE", BadgeOf(host.state()))
      .Set("FOLLOWS", report.channel())
      .Set("SEEN", policy::Ago(now - ToTime(host.last_seen_time())))
      .Set("SEEN_AT", FormatTimestamp(host.last_seen_time()))
      .Show("SILENT", !host.live())
      .Set("HIP", absl::StrJoin(report.profile().hip_versions(), ", "))
      .AddEach("GPU", CountedGpus(report))
      .AddEach("TAG", policy::LabelsOf(report));
  for (const v1::Installation& installed : report.installations()) {
    section.Add("INSTALLED")
        .Set("LIBRARY", installed.name())
        .Set("VERSION", installed.version())
        .Set("ID", installed.artifact_id())
        .Show("HELD", installed.held())
        .Set("PROOF", BadgeOf(installed.proven() ? v1::Host::PROVEN
                                                 : v1::Host::UNPROVEN));
  }
}

void ShowDevices(const v1::HostReport& report, Section body) {
  for (const v1::Device& device : report.devices()) {
    body.Add("DEVICE")
        .Set("PRODUCT", device.name())
        .Set("TARGET", device.target().empty() ? "unknown" : device.target())
        .Set("FAMILY", device.family())
        .Set("ADDRESS", device.pci_address())
        .SetIf("UNUSABLE", Sentence(device.unusable_reason()))
        .AddEach("CAPABILITY", device.capabilities())
        .AddEach("HINT", device.notes());
  }
}

void ShowResolution(const v1::Resolution& resolution, Section body) {
  for (const v1::Choice& choice : resolution.choices()) {
    const Section line = body.Add("CHOICE")
                             .Set("LIBRARY", choice.name())
                             .Set("VERSION", choice.version())
                             .SetIf("ID", choice.artifact_id());
    ShowFits(choice, line);
    for (const v1::Refusal& refusal : choice.refusals()) {
      line.Add("REFUSAL")
          .Set("VERSION", refusal.version())
          .Set("ID", refusal.artifact_id())
          .Set("REASON", refusal.reason());
    }
  }
  body.AddEach("SETTING", Variables(resolution))
      .AddEach("NOTE", resolution.notes());
}

void ShowResult(const v1::ValidationResult& result, Section section) {
  section.Set("TIME", FormatTimestamp(result.create_time()))
      .Set("OUTCOME", BadgeOf(result.outcome()))
      .Set("LIBRARY", result.library().empty() ? "device" : result.library())
      .Set("VERSION", result.version())
      .Set("PROCESSOR", result.processor())
      .Set("ADDRESS", result.pci_address())
      .SetIf("NEXT_STEP", result.next_step())
      .SetLines("EVIDENCE", result.evidence())
      .Show("IF_EVIDENCE", !result.evidence().empty());
  for (const v1::Check& check : result.checks()) {
    Badge badge = BadgeOf(check.outcome());
    badge.label = check.name();
    section.Add("CHECK").Set("BADGE", badge).Set("DETAIL", check.detail());
  }
}

}  // namespace

absl::StatusOr<Response> HostsPage(const Visit& visit) {
  const Request& fields = visit.request;
  ASSIGN_OR_RETURN(const auto request, RequestOf(fields));
  ASSIGN_OR_RETURN(const auto list, ListHosts(visit.call, request));
  ASSIGN_OR_RETURN(const auto names, ChannelsInUse(visit.call));
  Options channels = {{"", "All"}};
  for (const std::string& name : names) channels.emplace_back(name, name);

  const Page page("hosts", "Hosts", *visit.call.caller);
  const Section body = page.body();
  for (const char* name : {"channel", "processor", "label", "state", "seen"}) {
    body.Set("ASKED_" + absl::AsciiStrToUpper(name), fields.Field(name));
  }
  body.SetIf("NEXT", list.next_page_token())
      .Show("NONE", list.hosts().empty())
      .SetOptions("CHANNELS", channels, request.channel())
      .SetOptions("STATES",
                  {{"", "All"},
                   {"proven", "Proven"},
                   {"unproven", "Unproven"},
                   {"empty", "Empty"},
                   {"failing", "Failing"}},
                  fields.Field("state"))
      .SetOptions("TIMES",
                  {{"", "At any time"},
                   {"1h", "Within an hour"},
                   {"24h", "Within a day"},
                   {"-1h", "Not for an hour"},
                   {"-24h", "Not for a day"}},
                  fields.Field("seen"));
  for (const v1::Host& host : list.hosts()) {
    ShowHost(host, visit.call.backend.Now(), body.Add("HOST"));
  }
  return page.Render();
}

absl::StatusOr<Response> HostPage(const Visit& visit) {
  v1::GetHostRequest request;
  request.set_name(visit.request.Field("name"));
  ASSIGN_OR_RETURN(const auto answer, GetHost(visit.call, request));
  const v1::HostReport& report = answer.host().report();

  const Page page("host", request.name(), *visit.call.caller);
  const Section body = page.body();
  ShowHost(answer.host(), visit.call.backend.Now(), body);
  body.Set("OS", report.profile().os())
      .Set("CPU", report.profile().cpu())
      .SetIf("GLIBC", report.profile().glibc())
      .SetIf("AGENT", report.agent_version());
  ShowDevices(report, body);
  ShowResolution(answer.resolution(), body);
  for (const auto& result : answer.history()) {
    ShowResult(result, body.Add("RESULT"));
  }
  return page.Render();
}

}  // namespace gfxdepot::server::web
