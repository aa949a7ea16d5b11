#include <algorithm>

#include "absl/strings/str_cat.h"
#include "db/hosts.h"
#include "gpu/target.h"
#include "policy/passage.h"
#include "policy/resolve.h"
#include "server/access/access.h"
#include "server/backend/change.h"
#include "server/backend/request.h"
#include "server/publish/public_shelf.h"
#include "server/publish/publish_handlers.h"

namespace gfxdepot::server {
namespace {

v1::Channel Describe(const policy::ListedChannel& listed) {
  v1::Channel channel = listed.settings;
  channel.set_artifact_count(listed.publications.size());
  return channel;
}

absl::Status CopySetting(const std::string& field, const v1::Channel& from,
                         v1::Channel& to) {
  if (field == "public_downloads") {
    to.set_public_downloads(from.public_downloads());
  } else if (field == "keep_builds") {
    to.set_keep_builds(from.keep_builds());
  } else if (field == "keep_seconds") {
    to.set_keep_seconds(std::max<int64_t>(from.keep_seconds(), 0));
  } else if (field == "soak_seconds") {
    to.set_soak_seconds(std::max<int64_t>(from.soak_seconds(), 0));
  } else {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", field,
                     "\" cannot be set; public_downloads, keep_builds, "
                     "keep_seconds and soak_seconds can"));
  }
  return absl::OkStatus();
}

// A block holds in every channel, so a publisher's limits must cover them all.
// Hosts of any channel may still run an artifact that none holds.
absl::Status CheckMayBlock(const v1::Token& caller,
                           const v1::Artifact& artifact) {
  if (artifact.channels().empty() && !caller.channels().empty()) {
    return WithReason(
        absl::PermissionDeniedError(
            "this token is limited to some channels, and the artifact is in "
            "none; ask an admin to block it"),
        "OUT_OF_SCOPE");
  }
  for (const std::string& channel : artifact.channels()) {
    RETURN_IF_ERROR(Annotate(CheckScope(caller, channel, ""),
                             "a block holds in every channel"));
  }
  return CheckScope(caller, "", artifact.summary().name());
}

}  // namespace

absl::StatusOr<v1::ListChannelsResponse> ListChannels(
    const Call& call, const v1::ListChannelsRequest& request) {
  ASSIGN_OR_RETURN(const ListPage page, ListPage::Of(request));
  std::vector<v1::Channel> channels;
  for (const auto& [name, listed] : call.listing().channels) {
    if (name > page.after()) channels.push_back(Describe(listed));
  }
  v1::ListChannelsResponse response;
  response.set_next_page_token(page.Trim(
      channels, [](const v1::Channel& channel) { return channel.name(); }));
  response.mutable_channels()->Assign(channels.begin(), channels.end());
  return response;
}

absl::StatusOr<v1::Channel> UpdateChannel(
    const Call& call, const v1::UpdateChannelRequest& request) {
  ASSIGN_OR_RETURN(const std::string name,
                   ChannelName(request.channel().name()));
  v1::Channel updated;
  const auto update = [&](Edit& edit) -> absl::Status {
    policy::ListedChannel& listed = edit.listing.channels[name];
    listed.settings.set_name(name);
    for (const std::string& field : request.update_mask().paths()) {
      RETURN_IF_ERROR(CopySetting(field, request.channel(), listed.settings));
    }
    updated = Describe(listed);
    edit.deed.action = "set channel";
    edit.deed.subject = name;
    edit.deed.detail = absl::StrCat(
        updated.public_downloads() ? "public" : "private", ", keeps ",
        updated.keep_builds(), " builds and ",
        absl::FormatDuration(absl::Seconds(updated.keep_seconds())),
        ", soaks for ",
        absl::FormatDuration(absl::Seconds(updated.soak_seconds())));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ApplyChange(call, {}, update).status());
  return updated;
}

absl::StatusOr<v1::Offer> GetOffer(const Call& call,
                                   const v1::GetOfferRequest& request) {
  ASSIGN_OR_RETURN(const std::string channel, ChannelName(request.channel()));
  if (IsVisitor(*call.caller)) return PublicOffer(call, channel);
  const policy::Stock stock = policy::StockForAnyone(call.listing(), channel);
  return policy::OfferOf(stock, stock.builds);
}

absl::StatusOr<v1::Resolution> Resolve(const Call& call,
                                       const v1::ResolveRequest& request) {
  ASSIGN_OR_RETURN(const std::string channel, ChannelName(request.channel()));
  RETURN_IF_ERROR(
      CheckCount("devices", request.profile().devices_size(), kMaxDevices));
  RETURN_IF_ERROR(CheckCount("names", request.names_size(), kMaxNames));
  const std::vector<std::string> names(request.names().begin(),
                                       request.names().end());
  policy::Stock stock = policy::StockForAnyone(call.listing(), channel);
  const auto tables = policy::TablesFor(stock.rules);
  policy::KeepToPassed(request.profile(), {}, *tables, stock.builds);
  return policy::Resolve(request.profile(), stock.builds, names, *tables);
}

absl::StatusOr<v1::ChangeResponse> Promote(const Call& call,
                                           const v1::PromoteRequest& request) {
  ASSIGN_OR_RETURN(const std::string channel, ChannelName(request.channel()));
  return ApplyChange(call, request.options(), [&](Edit& edit) -> absl::Status {
    ASSIGN_OR_RETURN(
        const std::string id,
        FindInScope(*call.caller, edit.listing, request.artifact(), channel));
    edit.deed.action = "promote";
    return Publish(edit, id, channel, request.skip_rollout());
  });
}

absl::StatusOr<v1::ChangeResponse> Withdraw(
    const Call& call, const v1::WithdrawRequest& request) {
  ASSIGN_OR_RETURN(const std::string channel, ChannelName(request.channel()));
  return ApplyChange(call, request.options(), [&](Edit& edit) -> absl::Status {
    ASSIGN_OR_RETURN(
        const std::string id,
        FindInScope(*call.caller, edit.listing, request.artifact(), channel));
    edit.Describe("withdraw", id, "from " + channel);
    if (Unpublish(edit, id, channel)) return absl::OkStatus();
    return absl::NotFoundError(
        absl::StrCat(edit.deed.subject, " is not in ", channel,
                     "; `artifact show` lists its channels"));
  });
}

absl::StatusOr<v1::ChangeResponse> SetBlock(
    const Call& call, const v1::SetBlockRequest& request) {
  ASSIGN_OR_RETURN(const auto processor,
                   gpu::Processor::Parse(request.block().processor()));
  const std::string& reason = request.block().reason();
  RETURN_IF_ERROR(CheckText("the reason", reason, 1000));
  if (processor.generic()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "no device is a ", processor.name(), "; name a device's processor"));
  }
  if (request.remove()) {
    RETURN_IF_ERROR(CheckIsAdmin(*call.caller, "lift a block"));
  } else if (reason.empty()) {
    return absl::InvalidArgumentError("give a reason for the block");
  }
  return ApplyChange(call, request.options(), [&](Edit& edit) -> absl::Status {
    ASSIGN_OR_RETURN(const std::string id,
                     policy::FindArtifact(edit.listing, request.artifact()));
    RETURN_IF_ERROR(CheckMayBlock(*call.caller,
                                  policy::DescribeArtifact(edit.listing, id)));
    v1::Block block = request.block();
    block.set_processor(processor.name());
    if (request.remove()) {
      edit.Describe("unblock", id, "on " + processor.name());
    } else {
      edit.Describe("block", id,
                    absl::StrCat("on ", processor.name(), ": ", reason));
    }
    ASSIGN_OR_RETURN(const auto cohorts, db::LoadCohorts(edit.sql, ""));
    return policy::Rule(block, !request.remove(), edit.now, cohorts,
                        edit.listing.artifacts.at(id));
  });
}

}  // namespace gfxdepot::server
