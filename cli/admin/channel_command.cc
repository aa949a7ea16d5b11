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
  Table table = {{"CHANNEL", "ARTIFACTS", "DOWNLOADS", "KEEPS"}};
  for (const v1::Channel& channel : channels) {
    table.push_back({channel.name(), absl::StrCat(channel.artifact_count()),
                     channel.public_downloads() ? "public" : "private",
                     Retention(channel)});
  }
  return table;
}

class ListChannels : public AdminCommand {
  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    ASSIGN_OR_RETURN(const auto list, server.List<v1::ListChannelsResponse>(
                                          v1::ListChannelsRequest()));
    output.Answer(list);
    PrintList(ChannelTable(std::vector<v1::Channel>(list.channels().begin(),
                                                    list.channels().end())),
              "There is no channel yet. `gfxdepot upload` makes one.", output);
    return ExitCode::kDone;
  }
};

class SetChannel : public AdminCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back(Argument("name", request_.mutable_channel()->mutable_name(),
                             "The channel; a new one is created"));
    flags.push_back({"--public", &public_,
                     "Let anyone use the download page for it, with no token"});
    flags.push_back({"--private", &private_, "Undo --public"});
    flags.push_back({"--keep-builds", &keep_builds_,
                     "Have gc keep the newest N builds of each kind; 0 lifts "
                     "the rule",
                     "N"});
    flags.push_back({"--keep-time", &keep_time_,
                     "Have gc keep what was published so lately; 0 lifts the "
                     "rule"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    v1::Channel& wanted = *request_.mutable_channel();
    auto& mask = *request_.mutable_update_mask();
    if (public_ && private_) {
      return absl::InvalidArgumentError("give --public or --private, not both");
    }
    if (public_ || private_) {
      wanted.set_public_downloads(public_);
      mask.add_paths("public_downloads");
    }
    if (!keep_builds_.empty()) {
      uint32_t builds = 0;
      if (!absl::SimpleAtoi(keep_builds_, &builds)) {
        return absl::InvalidArgumentError("--keep-builds takes a count");
      }
      wanted.set_keep_builds(builds);
      mask.add_paths("keep_builds");
    }
    if (keep_time_ >= absl::ZeroDuration()) {
      wanted.set_keep_seconds(WholeSeconds(keep_time_));
      mask.add_paths("keep_seconds");
    }
    ASSIGN_OR_RETURN(const auto channel, server.Call<v1::Channel>(request_));
    output.Answer(channel);
    output.Print(ChannelTable({channel}));
    return ExitCode::kDone;
  }

  v1::UpdateChannelRequest request_;
  bool public_ = false;
  bool private_ = false;
  std::string keep_builds_;
  // Negative unless it is given.
  absl::Duration keep_time_ = -absl::InfiniteDuration();
};

class Promote : public ChangeCommand {
  void DeclareOwn(Flags& flags) override {
    request_.set_channel("stable");
    flags.push_back(ArtifactArgument(request_.mutable_artifact()));
    flags.push_back({"--channel,--to", request_.mutable_channel(),
                     "The channel to add it to", "NAME"});
    flags.push_back(
        {"--no-rollout", &no_rollout_, "Offer it to all hosts at once"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    request_.set_skip_rollout(no_rollout_);
    return Change(server, request_,
                  absl::StrCat("Promoted ", request_.artifact(), " to ",
                               request_.channel(), "."),
                  output);
  }

  v1::PromoteRequest request_;
  bool no_rollout_ = false;
};

class Withdraw : public ChangeCommand {
  void DeclareOwn(Flags& flags) override {
    request_.set_channel("stable");
    flags.push_back(ArtifactArgument(request_.mutable_artifact()));
    flags.push_back({"--channel", request_.mutable_channel(),
                     "The channel to take it out of", "NAME"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    return Change(server, request_,
                  absl::StrCat("Withdrew ", request_.artifact(), " from ",
                               request_.channel(), "."),
                  output);
  }

  v1::WithdrawRequest request_;
};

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
class SetBlock : public ChangeCommand {
  void DeclareOwn(Flags& flags) override {
    v1::Block& block = *request_.mutable_block();
    flags.push_back(ArtifactArgument(request_.mutable_artifact()));
    flags.push_back({.name = "--arch",
                     .target = block.mutable_processor(),
                     .help = "The arch of the GPUs, such as gfx1030",
                     .value_name = "ARCH",
                     .required = true});
    if (kDirection == Direction::kLift) return;
    flags.push_back({.name = "--reason",
                     .target = block.mutable_reason(),
                     .help = "What is wrong; hosts and the audit log show it",
                     .required = true});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    request_.set_remove(kDirection == Direction::kLift);
    if (!request_.remove()) {
      v1::ListHostsRequest hosts;
      hosts.set_processor(request_.block().processor());
      RETURN_IF_ERROR(NoteIfNoHost(server, hosts, "a " + hosts.processor()));
    }
    return Change(server, request_,
                  absl::StrCat(request_.remove() ? "Unblocked " : "Blocked ",
                               request_.artifact(), " on ",
                               request_.block().processor(), "."),
                  output);
  }

  v1::SetBlockRequest request_;
};

std::string Holder(const v1::Pin& pin) {
  return pin.host().empty() ? "label " + pin.label() : "host " + pin.host();
}

template <Direction kDirection>
class SetPin : public ChangeCommand {
  void DeclareOwn(Flags& flags) override {
    v1::Pin& pin = *request_.mutable_pin();
    // Not required, or `pin list` would need it too.
    flags.push_back({"build", &build_,
                     kDirection == Direction::kSet ? "NAME=VERSION" : "NAME"});
    flags.push_back({"--host", pin.mutable_host(), "For this host", "NAME"});
    flags.push_back({"--label", pin.mutable_label(),
                     "For the hosts with this label", "KEY=VALUE"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    v1::Pin& pin = *request_.mutable_pin();
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(build_, absl::MaxSplits('=', 1));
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
      RETURN_IF_ERROR(NoteIfNoHost(server, hosts, "the label " + pin.label()));
    }
    return Change(server, request_,
                  absl::StrCat(lift ? "Unpinned " : "Pinned ", build_, " for ",
                               Holder(pin), "."),
                  output);
  }

  v1::SetPinRequest request_;
  std::string build_;
};

class ListPins : public AdminCommand {
  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    ASSIGN_OR_RETURN(const auto list,
                     server.List<v1::ListPinsResponse>(v1::ListPinsRequest()));
    output.Answer(list);
    Table table = {{"NAME", "VERSION", "FOR"}};
    for (const v1::Pin& pin : list.pins()) {
      table.push_back({pin.name(), pin.version(), Holder(pin)});
    }
    PrintList(table, "Nothing is pinned.", output);
    return ExitCode::kDone;
  }
};

const Registration<ListChannels> kListChannels("channel list",
                                               "List the channels");
const Registration<SetChannel> kSetChannel(
    "channel set", "Change a channel's retention, or open it to the public");
const Registration<Promote> kPromote("promote", "Add an artifact to a channel");
const Registration<Withdraw> kWithdraw("withdraw",
                                       "Take an artifact out of a channel");
const Registration<SetBlock<Direction::kSet>> kBlock(
    "block", "Keep an artifact off one arch, in every channel");
const Registration<SetBlock<Direction::kLift>> kUnblock("unblock",
                                                        "Lift a block");
const Registration<SetPin<Direction::kSet>> kPin(
    "pin", "Hold a host or a label to one version");
const Registration<SetPin<Direction::kLift>> kUnpin("unpin", "Release a pin");
const Registration<ListPins> kListPins("pin list", "List the pins");

}  // namespace
}  // namespace gfxdepot::cli
