// host list, show and forget.

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/admin/admin_call.h"
#include "cli/times.h"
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

std::vector<std::string> Installed(const v1::HostReport& report) {
  std::vector<std::string> builds;
  for (const v1::Installation& one : report.installations()) {
    builds.push_back(absl::StrCat(one.name(), "=", one.version()));
  }
  return builds;
}

std::vector<std::string> Channel(const v1::HostReport& report) {
  return {report.channel()};
}

// What its roots say, with each word once.
std::string OfAllRoots(const v1::Host& host,
                       std::vector<std::string> (*say)(const v1::HostReport&)) {
  std::vector<std::string> words = say(host.report());
  for (const v1::Host& root : host.further_roots()) {
    for (const std::string& word : say(root.report())) {
      if (std::ranges::count(words, word) == 0) words.push_back(word);
    }
  }
  return absl::StrJoin(words, " ");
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

// The filters of `host list`.
class HostFilterFlags {
 public:
  explicit HostFilterFlags(Flags& flags) {
    flags.Add("--name", request_.mutable_name_part(),
              "Only hosts with this in their name", "TEXT");
    flags.Add("--label", &labels_,
              "Only hosts with this label; may be repeated", "KEY=VALUE");
    flags.Add("--arch", request_.mutable_processor(),
              "Only hosts with this arch", "ARCH");
    flags.AddChoice("--state", &state_, "Only hosts in this state",
                    {"proven", "unproven", "empty", "failing"});
    flags.Add("--channel", request_.mutable_channel(),
              "Only hosts that follow this channel", "NAME");
    flags.Add("--seen-within", &seen_within_, "Only hosts seen so lately");
    flags.Add("--silent-for", &silent_for_, "Only hosts silent so long");
    flags.Add("--live", &live_, "Only hosts that count in coverage");
    flags.Add("--gap", &gap_, "Only live hosts with a gap");
    flags.Add("--library", request_.mutable_library(),
              "Only live hosts that follow this library", "NAME");
    flags.Add("--rollout", request_.mutable_rollout(),
              "Go by the counts of this artifact's rollout", "ARTIFACT");
    flags.AddChoice(
        "--counted-as", &count_,
        "Only the hosts behind this count of `coverage`, or of that rollout",
        {"proven", "failed", "uncovered", "broken", "blocked", "waiting",
         "updated", "trying", "soaking", "passed", "unproven", "silent"});
    flags.Add("--installed", request_.mutable_installed(),
              "Only hosts that run this build", "NAME=VERSION");
    flags.Add(
        "--at", &at_,
        "That ran it then: 2026-03-01 for all of a day, '2026-03-01 14:05', "
        "or 3d for so long ago. Times are UTC unless they have an offset",
        "TIME");
  }

  absl::StatusOr<v1::ListHostsRequest> Request() const {
    v1::ListHostsRequest request = request_;
    if (v1::Host::State state{};
        v1::Host::State_Parse(absl::AsciiStrToUpper(state_), &state)) {
      request.set_state(state);
    }
    if (v1::ListHostsRequest::Count count{}; v1::ListHostsRequest::Count_Parse(
            absl::AsciiStrToUpper(count_), &count)) {
      request.set_count(count);
    }
    request.mutable_labels()->Assign(labels_.begin(), labels_.end());
    request.set_seen_within_seconds(WholeSeconds(seen_within_));
    request.set_silent_for_seconds(WholeSeconds(silent_for_));
    request.set_live(live_);
    request.set_gap(gap_);
    if (at_.empty()) return request;
    ASSIGN_OR_RETURN(const TimeSpan span, ParseTimeSpan(at_, absl::Now()));
    *request.mutable_at_time() = ToTimestamp(span.start);
    request.set_at_span_seconds(absl::ToInt64Seconds(span.rest));
    return request;
  }

 private:
  v1::ListHostsRequest request_;
  std::vector<std::string> labels_;
  std::string state_;
  std::string count_;
  std::string at_;
  absl::Duration seen_within_;
  absl::Duration silent_for_;
  bool live_ = false;
  bool gap_ = false;
};

absl::StatusOr<ExitCode> ListHosts(Flags& flags, Output& output) {
  int64_t limit = 0;
  bool csv = false;
  HostFilterFlags filter(flags);
  AddLimit(flags, &limit);
  flags.Add("--csv", &csv, "Print CSV");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto request, filter.Request());
  ASSIGN_OR_RETURN(const auto list,
                   server->List<v1::ListHostsResponse>(request, limit));
  output.Answer(list);
  Table table = {{"HOST", "STATE", "ARCH", "HIP", "CHANNEL", "INSTALLED",
                  "LAST SEEN", "LABELS", "WHY"}};
  for (const v1::Host& host : list.hosts()) {
    if (host.forgotten()) {
      table.push_back({host.name(), "forgotten"});
      table.back().resize(table[0].size());
      continue;
    }
    const v1::HostReport& report = host.report();
    table.push_back(
        {host.name(), InWords(host.state()), Archs(report),
         absl::StrJoin(report.profile().hip_versions(), " "),
         OfAllRoots(host, Channel), OfAllRoots(host, Installed),
         csv ? FormatTimestamp(host.last_seen_time()) : LastSeen(host),
         Labels(report), host.reason()});
  }
  if (csv) {
    table[0] = {"host",         "state",   "processors",
                "hip_versions", "channel", "installed",
                "last_seen",    "labels",  "reason"};
    output.PrintCsv(table);
  } else {
    if (request.has_at_time()) table[0][5] = "INSTALLED NOW";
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
                                  one.held() ? ", held in place" : "")});
  }
  return table;
}

Table FurtherRoots(const v1::Host& host) {
  Table table = {
      {"FURTHER ROOT", "STATE", "CHANNEL", "INSTALLED", "LAST SEEN", "WHY"}};
  for (const v1::Host& root : host.further_roots()) {
    const v1::HostReport& report = root.report();
    table.push_back({report.claim().machine().root(), InWords(root.state()),
                     report.channel(),
                     OrDash(absl::StrJoin(Installed(report), " ")),
                     LastSeen(root), root.reason()});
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

Table Switches(const v1::GetHostResponse& response) {
  Table table = {{"SWITCHED", "LIBRARY", "FROM", "TO", "NOTE"}};
  for (const v1::Switch& one : response.switches()) {
    table.push_back({FormatTimestamp(one.create_time()), one.name(),
                     OrDash(one.replaced_version()), OrDash(one.version()),
                     one.rollback() ? "rollback" : ""});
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
  if (host.forgotten()) {
    PrintFields({{"Host", host.name()}, {"State", "forgotten"}}, output);
    PrintSection(Switches(response), output);
    return ExitCode::kDone;
  }
  const v1::HostReport& report = host.report();
  const v1::Profile& profile = report.profile();
  PrintFields({{"Host", host.name()},
               {"State", InWords(host.state())},
               {"Why", host.reason()},
               {"Last seen", LastSeen(host)},
               {"Root", report.claim().machine().root()},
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
  PrintSection(FurtherRoots(host), output);
  if (!report.lost_blocks().empty()) output.Line();
  for (const v1::KeptBlock& block : report.lost_blocks()) {
    output.Line(policy::ExplainLostBlock(block));
  }
  if (!response.resolution().choices().empty()) {
    output.Line();
    output.Line("What the channel has for it:");
    PrintResolution(response.resolution(), output);
  }
  for (const v1::GetHostResponse::Wait& wait : response.waits()) {
    output.Line(absl::StrCat("Waiting for ", wait.name(), " ", wait.version(),
                             ": ", wait.reason(), "."));
  }
  PrintSection(Switches(response), output);
  PrintSection(History(response), output);
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> ForgetHost(Flags& flags, Output& output) {
  v1::ForgetHostRequest request;
  AddHostArgument(flags, request.mutable_name());
  flags.Add("--further-root", request.mutable_root(),
            "Remove only this root of it, as `host show` names it", "ROOT");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto response,
                   server->Call<v1::ForgetHostResponse>(request, Once()));
  output.Answer(response);
  output.Line(absl::StrCat("Forgot ", request.root(),
                           request.root().empty() ? "" : " of ", request.name(),
                           ". If it still has a join token, it will enrol "
                           "again at its next sync."));
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"host list", "List the fleet's hosts", ListHosts},
    {"host show", "Show a host's GPUs, libraries, switches and validations",
     ShowHost},
    {"host forget", "Remove a host and its credential; its switches are kept",
     ForgetHost}};

}  // namespace
}  // namespace gfxdepot::cli
