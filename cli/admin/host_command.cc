// host list, show and forget.

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"
#include "gpu/target.h"
#include "policy/blocks.h"
#include "proto/hosts.pb.h"

namespace gfxdepot::cli {
namespace {

void AddHostArgument(Flags& flags, std::string* target) {
  flags.Require("host", target, "A name from `host list`");
}

// "gfx1036 8*gfx942".
std::string Archs(const v1::HostReport& report) {
  std::map<std::string, int> counts;
  for (const v1::Profile::Gpu& device : report.profile().devices()) {
    const std::string processor = gpu::ProcessorNameOf(device.target());
    ++counts[processor.empty() ? "unknown" : processor];
  }
  return absl::StrJoin(counts, " ", [](std::string* text, const auto& entry) {
    if (entry.second > 1) absl::StrAppend(text, entry.second, "*");
    text->append(entry.first);
  });
}

std::string Labels(const v1::HostReport& report) {
  return absl::StrJoin(std::map<std::string, std::string>(
                           report.labels().begin(), report.labels().end()),
                       " ", absl::PairFormatter("="));
}

std::string Installed(const v1::HostReport& report) {
  return absl::StrJoin(report.installations(), " ",
                       [](std::string* text, const v1::Installation& one) {
                         absl::StrAppend(text, one.name(), "=", one.version());
                       });
}

std::string LastSeen(const v1::Host& host) {
  return FromNow(host.last_seen_time()) + (host.live() ? "" : " (not live)");
}

void NoteLostBlocks(const v1::ListHostsResponse& list) {
  std::map<std::string, int> hosts;
  for (const v1::Host& host : list.hosts()) {
    for (const v1::KeptBlock& block : host.report().lost_blocks()) {
      ++hosts[policy::ExplainLostBlock(block)];
    }
  }
  for (const auto& [explanation, count] : hosts) {
    Output::Note(absl::StrCat("On ", Count(count, "host"), ", ", explanation));
  }
}

absl::StatusOr<ExitCode> ListHosts(Flags& flags, Output& output) {
  v1::ListHostsRequest request;
  std::vector<std::string> labels;
  std::string state_name;
  absl::Duration seen_within;
  absl::Duration silent_for;
  int64_t limit = 0;
  bool csv = false;
  flags.Add("--label", &labels, "Only hosts with this label; may be repeated",
            "KEY=VALUE");
  flags.Add("--arch", request.mutable_processor(), "Only hosts with this arch",
            "ARCH");
  flags.AddChoice("--state", &state_name, "Only hosts in this state",
                  {"proven", "unproven", "empty", "failing"});
  flags.Add("--channel", request.mutable_channel(),
            "Only hosts that follow this channel", "NAME");
  flags.Add("--seen-within", &seen_within, "Only hosts seen so lately");
  flags.Add("--silent-for", &silent_for, "Only hosts silent so long");
  AddLimit(flags, &limit);
  flags.Add("--csv", &csv, "Print CSV");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  v1::Host::State state{};
  if (v1::Host::State_Parse(absl::AsciiStrToUpper(state_name), &state)) {
    request.set_state(state);
  }
  request.mutable_labels()->Assign(labels.begin(), labels.end());
  request.set_seen_within_seconds(WholeSeconds(seen_within));
  request.set_silent_for_seconds(WholeSeconds(silent_for));
  ASSIGN_OR_RETURN(const auto list,
                   server->List<v1::ListHostsResponse>(request, limit));
  output.Answer(list);
  Table table = {{"HOST", "STATE", "ARCH", "HIP", "CHANNEL", "INSTALLED",
                  "LAST SEEN", "LABELS"}};
  for (const v1::Host& host : list.hosts()) {
    const v1::HostReport& report = host.report();
    table.push_back(
        {host.name(), InWords(host.state()), Archs(report),
         absl::StrJoin(report.profile().hip_versions(), " "), report.channel(),
         Installed(report),
         csv ? FormatTimestamp(host.last_seen_time()) : LastSeen(host),
         Labels(report)});
  }
  if (csv) {
    table[0] = {"host",    "state",     "processors", "hip_versions",
                "channel", "installed", "last_seen",  "labels"};
    output.PrintCsv(table);
  } else {
    PrintList(table, "No host matches. Hosts join with `gfxdepot sync`.",
              output);
  }
  NoteLostBlocks(list);
  return ExitCode::kDone;
}

Table Devices(const v1::HostReport& report) {
  Table table = {{"ADDRESS", "ARCH", "CAPABILITIES", "NAME", "NOTE"}};
  for (const v1::Device& device : report.devices()) {
    table.push_back({OrDash(device.pci_address()), OrDash(device.target()),
                     OrDash(absl::StrJoin(device.capabilities(), ",")),
                     OrDash(device.name()), device.unusable_reason()});
  }
  return table;
}

Table Installations(const v1::HostReport& report) {
  Table table = {{"INSTALLED", "STATE"}};
  for (const v1::Installation& one : report.installations()) {
    table.push_back({BuildLabel(one.name(), one.version(), one.artifact_id()),
                     absl::StrCat(one.proven() ? "proven" : "unproven",
                                  one.held() ? ", held by a rollback" : "")});
  }
  return table;
}

Table History(const v1::GetHostResponse& response) {
  Table table = {{"VALIDATED", "LIBRARY", "ARCH", "OUTCOME", "EVIDENCE"}};
  for (const v1::ValidationResult& result : response.history()) {
    const bool of_root = result.outcome() == v1::OUTCOME_NO_SPACE;
    table.push_back(
        {FormatTimestamp(result.create_time()),
         result.library().empty()
             ? (of_root ? "(the root)" : "(the GPU alone)")
             : absl::StrCat(result.library(), " ", result.version()),
         OrDash(result.processor()), InWords(result.outcome()),
         result.evidence()});
  }
  return table;
}

absl::StatusOr<ExitCode> ShowHost(Flags& flags, Output& output) {
  v1::GetHostRequest request;
  AddHostArgument(flags, request.mutable_name());
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto response,
                   server->Call<v1::GetHostResponse>(request));
  output.Answer(response);
  const v1::Host& host = response.host();
  const v1::HostReport& report = host.report();
  const v1::Profile& profile = report.profile();
  PrintFields({{"Host", host.name()},
               {"State", InWords(host.state())},
               {"Last seen", LastSeen(host)},
               {"Channel", report.channel()},
               {"Follows", absl::StrJoin(report.names(), " ")},
               {"Labels", Labels(report)},
               {"System", absl::StrCat(profile.os(), " ", profile.cpu())},
               {"glibc", profile.glibc()},
               {"HIP", absl::StrJoin(profile.hip_versions(), " ")},
               {"Agent", report.agent_version()}},
              output);
  PrintSection(Devices(report), output);
  PrintSection(Installations(report), output);
  if (!report.lost_blocks().empty()) output.Line();
  for (const v1::KeptBlock& block : report.lost_blocks()) {
    output.Line(policy::ExplainLostBlock(block));
  }
  if (!response.resolution().choices().empty()) {
    output.Line();
    output.Line("What the channel has for it:");
    PrintResolution(response.resolution(), output);
  }
  PrintSection(History(response), output);
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> ForgetHost(Flags& flags, Output& output) {
  v1::ForgetHostRequest request;
  AddHostArgument(flags, request.mutable_name());
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto response,
                   server->Call<v1::ForgetHostResponse>(request, Once()));
  output.Answer(response);
  output.Line(absl::StrCat("Forgot ", request.name(),
                           ". If it still has a join token, it will enrol "
                           "again at its next sync."));
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"host list", "List the fleet's hosts", ListHosts},
    {"host show", "Show a host's GPUs, libraries and validations", ShowHost},
    {"host forget", "Remove a host, with its history and its credential",
     ForgetHost}};

}  // namespace
}  // namespace gfxdepot::cli
