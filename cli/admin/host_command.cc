// host list, show and forget.

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/message.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"
#include "gpu/target.h"
#include "proto/hosts.pb.h"

namespace gfxdepot::cli {
namespace {

Flag HostArgument(std::string* target) {
  return Argument("host", target, "A name from `host list`");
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

class ListHosts : public AdminCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back({"--label", &labels_,
                     "Only hosts with this label; may be repeated",
                     "KEY=VALUE"});
    flags.push_back({"--arch", request_.mutable_processor(),
                     "Only hosts with this arch", "ARCH"});
    flags.push_back({.name = "--state",
                     .target = &state_,
                     .help = "Only hosts in this state",
                     .choices = {"proven", "unproven", "empty", "failing"}});
    flags.push_back({"--channel", request_.mutable_channel(),
                     "Only hosts that follow this channel", "NAME"});
    flags.push_back(
        {"--seen-within", &seen_within_, "Only hosts seen so lately"});
    flags.push_back(
        {"--silent-for", &silent_for_, "Only hosts silent so long"});
    flags.push_back(LimitFlag(&limit_));
    flags.push_back({"--csv", &csv_, "Print CSV"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    v1::Host::State state{};
    if (v1::Host::State_Parse(absl::AsciiStrToUpper(state_), &state)) {
      request_.set_state(state);
    }
    request_.mutable_labels()->Assign(labels_.begin(), labels_.end());
    request_.set_seen_within_seconds(WholeSeconds(seen_within_));
    request_.set_silent_for_seconds(WholeSeconds(silent_for_));
    ASSIGN_OR_RETURN(const auto list,
                     server.List<v1::ListHostsResponse>(request_, limit_));
    output.Answer(list);
    Table table = {{"HOST", "STATE", "ARCH", "HIP", "CHANNEL", "INSTALLED",
                    "LAST SEEN", "LABELS"}};
    for (const v1::Host& host : list.hosts()) {
      const v1::HostReport& report = host.report();
      table.push_back(
          {host.name(), InWords(host.state()), Archs(report),
           absl::StrJoin(report.profile().hip_versions(), " "),
           report.channel(), Installed(report),
           csv_ ? FormatTimestamp(host.last_seen_time()) : LastSeen(host),
           Labels(report)});
    }
    if (csv_) {
      table[0] = {"host",    "state",     "processors", "hip_versions",
                  "channel", "installed", "last_seen",  "labels"};
      output.PrintCsv(table);
    } else {
      PrintList(table, "No host matches. Hosts join with `gfxdepot sync`.",
                output);
    }
    return ExitCode::kDone;
  }

  v1::ListHostsRequest request_;
  std::vector<std::string> labels_;
  std::string state_;
  absl::Duration seen_within_;
  absl::Duration silent_for_;
  int64_t limit_ = 0;
  bool csv_ = false;
};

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
    table.push_back(
        {FormatTimestamp(result.create_time()),
         result.library().empty()
             ? "(the GPU alone)"
             : absl::StrCat(result.library(), " ", result.version()),
         result.processor(), InWords(result.outcome()), result.evidence()});
  }
  return table;
}

class ShowHost : public AdminCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back(HostArgument(request_.mutable_name()));
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    ASSIGN_OR_RETURN(const auto response,
                     server.Call<v1::GetHostResponse>(request_));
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
    if (!response.resolution().choices().empty()) {
      output.Line();
      output.Line("What the channel has for it:");
      PrintResolution(response.resolution(), output);
    }
    PrintSection(History(response), output);
    return ExitCode::kDone;
  }

  v1::GetHostRequest request_;
};

class ForgetHost : public AdminCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back(HostArgument(request_.mutable_name()));
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    ASSIGN_OR_RETURN(const auto response,
                     server.Call<v1::ForgetHostResponse>(request_, Once()));
    output.Answer(response);
    output.Line(absl::StrCat("Forgot ", request_.name(),
                             ". If it still has a join token, it will enrol "
                             "again at its next sync."));
    return ExitCode::kDone;
  }

  v1::ForgetHostRequest request_;
};

const Registration<ListHosts> kList("host list", "List the fleet's hosts");
const Registration<ShowHost> kShow(
    "host show", "Show a host's GPUs, libraries and validations");
const Registration<ForgetHost> kForget(
    "host forget", "Remove a host, with its history and its credential");

}  // namespace
}  // namespace gfxdepot::cli
