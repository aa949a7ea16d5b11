// What channels offer: channel list and set, promote and withdraw, blocks and
// pins.

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"
#include "proto/channels.pb.h"
#include "proto/hosts.pb.h"

namespace gfxdepot::cli {
namespace {

std::string Retention(const v1::Channel& channel) {
  std::vector<std::string> rules;
  if (channel.keep_builds() > 0) {
    rules.push_back("the newest " + Count(channel.keep_builds(), "build"));
  }
  if (channel.keep_seconds() > 0) {
    rules.push_back("all of the last " + policy::RoughDuration(absl::Seconds(
                                             channel.keep_seconds())));
  }
  return rules.empty() ? "everything" : absl::StrJoin(rules, ", and ");
}

Table ChannelTable(absl::Span<const v1::Channel> channels) {
  Table table = {{"CHANNEL", "ARTIFACTS", "DOWNLOADS", "SOAK", "KEEPS"}};
  for (const v1::Channel& channel : channels) {
    table.push_back(
        {channel.name(), absl::StrCat(channel.artifact_count()),
         channel.public_downloads() ? "public" : "private",
         channel.soak_seconds() == 0
             ? "-"
             : absl::FormatDuration(absl::Seconds(channel.soak_seconds())),
         Retention(channel)});
  }
  return table;
}

absl::StatusOr<ExitCode> ListChannels(Flags& flags, Output& output) {
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto list, server->List<v1::ListChannelsResponse>(
                                        v1::ListChannelsRequest()));
  output.Answer(list);
  PrintList(ChannelTable(std::vector<v1::Channel>(list.channels().begin(),
                                                  list.channels().end())),
            "There is no channel yet. `gfxdepot upload` makes one.", output);
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> SetChannel(Flags& flags, Output& output) {
  v1::UpdateChannelRequest request;
  bool open = false;
  bool closed = false;
  std::string keep_builds;
  // Negative unless it is given.
  absl::Duration keep_time = -absl::InfiniteDuration();
  absl::Duration soak = keep_time;
  flags.Require("name", request.mutable_channel()->mutable_name(),
                "The channel; a new one is created");
  flags.Add(
      "--public", &open,
      "Serve the download page, `fix`, `resolve` and `fetch` with no token");
  flags.Add("--private", &closed, "Undo --public");
  flags.Add("--keep-builds", &keep_builds,
            "Have gc keep the newest N builds of each kind; 0 lifts "
            "the rule",
            "N");
  flags.Add("--keep-time", &keep_time,
            "Have gc keep what was published so lately; 0 lifts the "
            "rule");
  flags.Add("--soak", &soak,
            "Widen a rollout only after its hosts have kept the build so long; "
            "0 lifts the rule");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  v1::Channel& wanted = *request.mutable_channel();
  auto& mask = *request.mutable_update_mask();
  if (open && closed) {
    return absl::InvalidArgumentError("give --public or --private, not both");
  }
  if (open || closed) {
    wanted.set_public_downloads(open);
    mask.add_paths("public_downloads");
  }
  if (!keep_builds.empty()) {
    uint32_t builds = 0;
    if (!absl::SimpleAtoi(keep_builds, &builds)) {
      return absl::InvalidArgumentError("--keep-builds takes a count");
    }
    wanted.set_keep_builds(builds);
    mask.add_paths("keep_builds");
  }
  if (keep_time >= absl::ZeroDuration()) {
    wanted.set_keep_seconds(WholeSeconds(keep_time));
    mask.add_paths("keep_seconds");
  }
  if (soak >= absl::ZeroDuration()) {
    wanted.set_soak_seconds(WholeSeconds(soak));
    mask.add_paths("soak_seconds");
  }
  ASSIGN_OR_RETURN(const auto channel, server->Call<v1::Channel>(request));
  output.Answer(channel);
  output.Print(ChannelTable({channel}));
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> Promote(Flags& flags, Output& output) {
  v1::PromoteRequest request;
  bool no_rollout = false;
  request.set_channel("stable");
  AddArtifactArgument(flags, request.mutable_artifact());
  flags.Add("--channel,--to", request.mutable_channel(),
            "The channel to add it to", "NAME");
  flags.Add("--no-rollout", &no_rollout, "Offer it to all hosts at once");
  ChangeFlags change(flags);
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  request.set_skip_rollout(no_rollout);
  return change.Send(*server, request,
                     absl::StrCat("Promoted ", request.artifact(), " to ",
                                  request.channel(), "."),
                     output);
}

absl::StatusOr<ExitCode> Withdraw(Flags& flags, Output& output) {
  v1::WithdrawRequest request;
  request.set_channel("stable");
  AddArtifactArgument(flags, request.mutable_artifact());
  flags.Add("--channel", request.mutable_channel(),
            "The channel to take it out of", "NAME");
  ChangeFlags change(flags);
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  return change.Send(*server, request,
                     absl::StrCat("Withdrew ", request.artifact(), " from ",
                                  request.channel(), "."),
                     output);
}

enum class Direction { kSet, kLift };

// A rule for hosts that are yet to come is allowed, but is more often a typo.
absl::Status NoteIfNoHost(client::Connection& server,
                          v1::ListHostsRequest filter,
                          const std::string& trait) {
  filter.set_page_size(1);
  ASSIGN_OR_RETURN(const auto found,
                   server.Call<v1::ListHostsResponse>(filter));
  if (found.hosts().empty()) {
    Output::Note("no host has " + trait + " so far; see `gfxdepot host list`");
  }
  return absl::OkStatus();
}

template <Direction kDirection>
absl::StatusOr<ExitCode> SetBlock(Flags& flags, Output& output) {
  v1::SetBlockRequest request;
  v1::Block& block = *request.mutable_block();
  AddArtifactArgument(flags, request.mutable_artifact());
  flags.Require("--arch", block.mutable_processor(),
                "The arch of the GPUs, such as gfx1030", "ARCH");
  if (kDirection == Direction::kSet) {
    flags.Require("--reason", block.mutable_reason(),
                  "What is wrong; hosts and the audit log show it");
  }
  ChangeFlags change(flags);
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  request.set_remove(kDirection == Direction::kLift);
  if (!request.remove()) {
    v1::ListHostsRequest hosts;
    hosts.set_processor(request.block().processor());
    RETURN_IF_ERROR(NoteIfNoHost(*server, hosts, "a " + hosts.processor()));
  }
  return change.Send(*server, request,
                     absl::StrCat(request.remove() ? "Unblocked " : "Blocked ",
                                  request.artifact(), " on ",
                                  request.block().processor(), "."),
                     output);
}

std::string Holder(const v1::Pin& pin) {
  return pin.host().empty() ? "label " + pin.label() : "host " + pin.host();
}

template <Direction kDirection>
absl::StatusOr<ExitCode> SetPin(Flags& flags, Output& output) {
  v1::SetPinRequest request;
  std::string build;
  v1::Pin& pin = *request.mutable_pin();
  // Not required, or `pin list` would need it too.
  flags.Add("build", &build,
            kDirection == Direction::kSet ? "NAME=VERSION" : "NAME");
  flags.Add("--host", pin.mutable_host(), "For this host", "NAME");
  flags.Add("--label", pin.mutable_label(), "For the hosts with this label",
            "KEY=VALUE");
  ChangeFlags change(flags);
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(build, absl::MaxSplits('=', 1));
  const bool lift = kDirection == Direction::kLift;
  if (parts.first.empty() || parts.second.empty() != lift ||
      pin.host().empty() == pin.label().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("give ", lift ? "NAME" : "NAME=VERSION",
                     ", and either --host or --label"));
  }
  pin.set_name(absl::AsciiStrToLower(parts.first));
  pin.set_version(parts.second);
  if (!lift && !pin.label().empty()) {
    v1::ListHostsRequest hosts;
    hosts.add_labels(pin.label());
    RETURN_IF_ERROR(NoteIfNoHost(*server, hosts, "the label " + pin.label()));
  }
  return change.Send(*server, request,
                     absl::StrCat(lift ? "Unpinned " : "Pinned ", build,
                                  " for ", Holder(pin), "."),
                     output);
}

absl::StatusOr<ExitCode> ListPins(Flags& flags, Output& output) {
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto list,
                   server->List<v1::ListPinsResponse>(v1::ListPinsRequest()));
  output.Answer(list);
  Table table = {{"NAME", "VERSION", "FOR", "NOTE"}};
  for (const v1::Pin& pin : list.pins()) {
    table.push_back({pin.name(), pin.version(), Holder(pin),
                     pin.dangling() ? "that version has been deleted" : ""});
  }
  PrintList(table, "Nothing is pinned.", output);
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"channel list", "List the channels", ListChannels},
    {"channel set",
     "Change a channel's retention or soak, or open it to the public",
     SetChannel},
    {"promote", "Add an artifact to a channel", Promote},
    {"withdraw", "Take an artifact out of a channel", Withdraw},
    {"block", "Keep an artifact off one arch, in every channel",
     SetBlock<Direction::kSet>},
    {"unblock", "Lift a block", SetBlock<Direction::kLift>},
    {"pin", "Hold a host or a label to one version", SetPin<Direction::kSet>},
    {"unpin", "Release a pin", SetPin<Direction::kLift>},
    {"pin list", "List the pins", ListPins}};

}  // namespace
}  // namespace gfxdepot::cli
