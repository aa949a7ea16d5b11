// One host: what it has, what it waits for, and what it has been through.

#include <map>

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

void ShowDevices(const v1::HostReport& report, Section body) {
  for (const v1::Device& device : report.devices()) {
    body.Add("DEVICE")
        .Set("PRODUCT", device.name())
        .Set("TARGET", device.target().empty() ? "unknown" : device.target())
        .Set("FAMILY", device.family())
        .Set("ADDRESS", device.pci_address())
        .SetIf("UNUSABLE", Sentence(device.unusable_reason()))
        .AddEach("CAPABILITY", device.capabilities())
        .AddEachProse("HINT", device.notes());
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
          .SetProse("REASON", refusal.reason());
    }
  }
  body.AddEach("SETTING", Variables(resolution))
      .AddEachProse("NOTE", resolution.notes());
}

void ShowResult(const v1::ValidationResult& result, Section section) {
  section.Set("TIME", FormatTimestamp(result.create_time()))
      .Set("OUTCOME", BadgeOf(result.outcome()))
      .Set("LIBRARY", result.library().empty() ? "device" : result.library())
      .Set("VERSION", result.version())
      .Set("PROCESSOR", result.processor())
      .Set("ADDRESS", result.pci_address())
      .Show("IF_NEXT_STEP", !result.next_step().empty())
      .SetProse("NEXT_STEP", result.next_step())
      .SetLines("EVIDENCE", result.evidence())
      .Show("IF_EVIDENCE", !result.evidence().empty());
  for (const v1::Check& check : result.checks()) {
    Badge badge = BadgeOf(check.outcome());
    badge.label = check.name();
    section.Add("CHECK").Set("BADGE", badge).Set("DETAIL", check.detail());
  }
}

void ShowSwitch(const Call& call, const v1::Switch& one, Section line) {
  line.Set("TIME", FormatTimestamp(one.create_time()))
      .Set("LIBRARY", one.name())
      .Set("FROM",
           one.replaced_version().empty() ? "nothing" : one.replaced_version())
      .Show("ROLLBACK", one.rollback());
  ShowBuild(call, one.artifact_id(),
            one.version().empty() ? "nothing" : one.version(), line);
}

void ShowInstallations(const Call& call, const v1::HostReport& root,
                       bool names_root, Section section) {
  const std::string place =
      absl::StrCat(root.claim().machine().root(), ", ", root.channel());
  for (const v1::Installation& installed : root.installations()) {
    const Section line =
        section.Add("INSTALLED")
            .Set("LIBRARY", installed.name())
            .Set("VERSION", installed.version())
            .Show("HELD", installed.held())
            .SetIf("ROOT", names_root ? place : "")
            .Set("PROOF", BadgeOf(installed.proven() ? v1::Host::PROVEN
                                                     : v1::Host::UNPROVEN));
    ShowBuild(call, installed.artifact_id(),
              absl::StrCat(installed.name(), " ", installed.version()), line);
  }
}

}  // namespace

void ShowHost(const Call& call, const v1::Host& host, Section section) {
  const absl::Time now = call.backend.Now();
  const v1::HostReport& report = host.report();
  section.Set("NAME", host.name())
      .Set("STATE", BadgeOf(host.state()))
      .Show("IF_WHY", !host.reason().empty())
      .SetProse("WHY", Sentence(host.reason()))
      .Set("FOLLOWS", report.channel())
      .Set("SEEN", policy::Ago(now - ToTime(host.last_seen_time())))
      .Set("SEEN_AT", FormatTimestamp(host.last_seen_time()))
      .Show("SILENT", !host.live())
      .Set("HIP", absl::StrJoin(report.profile().hip_versions(), ", "))
      .AddEach("GPU", CountedGpus(report))
      .AddEach("TAG", policy::LabelsOf(report));
  const auto show = [&](const v1::HostReport& root) {
    ShowInstallations(call, root, !host.further_roots().empty(), section);
  };
  show(report);
  for (const v1::Host& root : host.further_roots()) show(root.report());
}

absl::StatusOr<Response> HostPage(const Visit& visit) {
  v1::GetHostRequest request;
  request.set_name(visit.request.Field("name"));
  ASSIGN_OR_RETURN(const auto answer, GetHost(visit.call, request));
  const v1::HostReport& report = answer.host().report();

  const Page page("host", request.name(), *visit.call.caller);
  const Section body = page.body();
  for (const v1::Switch& one : answer.switches()) {
    ShowSwitch(visit.call, one, body.Add("SWITCH"));
  }
  if (answer.host().forgotten()) {
    body.Set("NAME", request.name()).Show("FORGOTTEN");
    return page.Render();
  }
  ShowHost(visit.call, answer.host(), body.Show("KNOWN"));
  for (const v1::GetHostResponse::Wait& wait : answer.waits()) {
    ShowBuild(visit.call, wait.artifact_id(),
              absl::StrCat(wait.name(), " ", wait.version()),
              body.Add("WAIT").Set("REASON", wait.reason()));
  }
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
