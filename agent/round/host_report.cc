#include "agent/round/host_report.h"

#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "agent/root/state.h"
#include "agent/round/proof.h"
#include "base/message.h"
#include "base/release.h"
#include "base/text.h"
#include "policy/passage.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

using Change = v1::NameChange;

// The server takes 1 MiB.
constexpr size_t kMaxReportSize = 900'000;

// Drops detail first, and then the oldest failures, which come last.
void Shrink(v1::HostReport& report) {
  for (v1::ValidationResult& result : *report.mutable_results()) {
    if (report.ByteSizeLong() <= kMaxReportSize) return;
    result.clear_checks();
    result.clear_loaded_files();
    result.clear_skipped();
  }
  while (report.ByteSizeLong() > kMaxReportSize && !report.results().empty()) {
    report.mutable_results()->RemoveLast();
  }
}

void AddResult(const v1::ValidationResult& result, v1::HostReport& report) {
  if (absl::c_none_of(report.results(), [&](const v1::ValidationResult& known) {
        return known.artifact_id() == result.artifact_id() &&
               known.library() == result.library() &&
               known.processor() == result.processor() &&
               known.pci_address() == result.pci_address();
      })) {
    *report.add_results() = result;
  }
}

// Kubernetes takes 63 letters, digits and ".-_", with none of those at an end.
std::string LabelText(absl::string_view text) {
  std::string label(text.substr(0, 63));
  RE2::GlobalReplace(&label, R"([^\w.-])", "_");
  RE2::GlobalReplace(&label, "^[._-]+|[._-]+$", "");
  return label;
}

std::string Devices(const Change& change) {
  std::vector<std::string> devices;
  for (const v1::DeviceFit& fit : change.devices()) {
    if (fit.code_target().empty()) continue;
    const std::string device =
        fit.fit() == v1::FIT_SUBSTITUTE
            ? absl::StrCat(fit.processor(), " as ", fit.effective_processor())
            : fit.processor();
    if (!absl::c_linear_search(devices, device)) devices.push_back(device);
  }
  return absl::StrJoin(devices, ", ");
}

std::string Headline(const Change& change, bool dry_run) {
  const std::string& old = change.replaced_version();
  const bool arriving = change.action() == Change::ACTION_SWITCHED;
  const char* const proof = change.proven()       ? "proven on "
                            : dry_run && arriving ? "for "
                                                  : "unproven on ";
  const std::string now =
      absl::StrCat(change.version(), " (", proof, Devices(change), ")");
  const bool none = change.version().empty();
  std::string stays = none ? "nothing is installed" : now + " stays";
  switch (change.action()) {
    case Change::ACTION_SWITCHED:
      if (old.empty()) return (dry_run ? "would install " : "installed ") + now;
      return absl::StrCat(dry_run ? "would switch" : "switched", " from ", old,
                          " to ", now);
    case Change::ACTION_REPAIRED:
      return "repaired " + now;
    case Change::ACTION_HELD:
      return absl::StrCat(none ? "held out of service" : "held at " + now,
                          " until `gfxdepot rollback --release`");
    case Change::ACTION_REMOVED:
      return absl::StrCat(dry_run ? "would take " : "took ", old,
                          " out of service");
    case Change::ACTION_NOTHING_FITS:
      return "nothing on offer fits; " + stays;
    case Change::ACTION_NOT_VALIDATED:
      return "validation did not pass; " + stays;
    case Change::ACTION_FAILED:
      return "failed; " + stays;
    default:
      return stays;
  }
}

}  // namespace

v1::HostReport HostReportOf(const v1::AgentState& state, const RootSite& site,
                            const SyncOptions& options,
                            absl::Span<const v1::ValidationResult> obstacles) {
  v1::HostReport report;
  *report.mutable_profile() = site.profile;
  *report.mutable_devices() = {site.host.devices.begin(),
                               site.host.devices.end()};
  report.mutable_labels()->insert(options.labels.begin(), options.labels.end());
  report.set_channel(options.channel);
  *report.mutable_names() = {options.names.begin(), options.names.end()};
  report.set_agent_version(ReleaseVersion());
  if (options.trust.ByteSizeLong() > 0) *report.mutable_trust() = options.trust;
  report.set_skips_validation(!options.validate);
  report.set_in_program(site.program.has_value());
  const bool same_host = state.failures_host() == site.fingerprint;
  for (const v1::Slot& slot : state.slots()) {
    if (!slot.has_current()) {
      if (slot.held()) report.add_held_out_names(slot.name());
      continue;
    }
    const v1::Install& install = slot.current();
    v1::Installation& installation = *report.add_installations();
    installation.set_name(slot.name());
    installation.set_artifact_id(install.artifact().id());
    installation.set_version(install.artifact().version());
    installation.set_held(slot.held());
    const policy::ProcessorNames served = policy::ServedBy(install.choice());
    installation.mutable_processors()->Assign(served.begin(), served.end());
    const std::string& validated = install.validated_host();
    if (validated.empty() ? !same_host : validated != site.proof_mark()) {
      continue;
    }
    installation.set_proven(Proven(install));
    for (const auto& result : install.results()) AddResult(result, report);
  }
  for (const v1::KeptBlock& block : state.blocks()) {
    if (block.lost()) *report.add_lost_blocks() = block;
  }
  for (const auto& result : obstacles) AddResult(result, report);
  if (same_host) {
    for (const auto& result : state.unjudged()) AddResult(result, report);
    std::for_each(state.failures().rbegin(), state.failures().rend(),
                  [&](const auto& failure) {
                    if (Stands(failure, state, options)) {
                      AddResult(failure, report);
                    }
                  });
  }
  *report.mutable_switches() = state.switches();
  Shrink(report);
  return report;
}

v1::ValidationResult NoSpaceResult(const RootSite& site,
                                   const v1::Install& install,
                                   const absl::Status& failure) {
  v1::ValidationResult result;
  result.set_outcome(v1::OUTCOME_NO_SPACE);
  for (const v1::Device& device : site.host.usable_devices) {
    if (!Covers(install, device.processor())) continue;
    result.set_processor(device.processor());
    break;
  }
  result.set_artifact_id(install.artifact().id());
  result.set_library(install.choice().name());
  result.set_version(install.artifact().version());
  result.set_evidence(
      ValidUtf8(absl::StrCat("the disk is full: ", failure.message())));
  result.set_next_step("Make room on that disk.");
  *result.mutable_create_time() = ToTimestamp(absl::Now());
  return result;
}

std::string FeatureFile(const v1::HostReport& report, absl::Time expiry) {
  std::string text;
  if (expiry != absl::InfiniteFuture()) {
    text = absl::FormatTime("# +expiry-time=%Y-%m-%dT%H:%M:%SZ\n", expiry,
                            absl::UTCTimeZone());
  }
  const auto add = [&](const std::string& name, const std::string& value) {
    absl::StrAppend(&text, "gfxdepot.feature.node.kubernetes.io/",
                    LabelText(name), "=", LabelText(value), "\n");
  };
  std::map<std::string, int> counts;
  for (const v1::Device& device : report.devices()) {
    if (device.unusable_reason().empty() && !device.processor().empty()) {
      ++counts[device.processor()];
    }
  }
  for (const auto& [processor, count] : counts) {
    add("gfx." + processor, absl::StrCat(count));
  }
  for (const v1::Installation& installation : report.installations()) {
    if (!installation.proven()) continue;
    add("proven." + installation.name(), installation.version());
  }
  return text;
}

std::vector<std::string> DescribeRound(const v1::SyncReport& report) {
  std::vector<std::string> lines;
  const auto add_once = [&](const std::string& line) {
    if (!absl::c_linear_search(lines, line)) lines.push_back(line);
  };
  for (const Change& change : report.names()) {
    lines.push_back(change.name() + ": " + Headline(change, report.dry_run()));
    for (const std::string& reason : change.reasons()) {
      lines.push_back("  " + reason);
    }
    for (const v1::ValidationResult& result : report.results()) {
      if (result.artifact_id() == change.artifact_id() &&
          result.outcome() == v1::OUTCOME_PASSED) {
        add_once(absl::StrCat("  ", result.library(), " on ",
                              result.processor(), ": ", result.evidence()));
      }
    }
  }
  for (const v1::ValidationResult& result : report.results()) {
    for (const std::string& note : result.notes()) add_once(note);
  }
  lines.insert(lines.end(), report.notes().begin(), report.notes().end());
  return lines;
}

}  // namespace gfxdepot::agent
