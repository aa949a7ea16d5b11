// The list of hosts. Each count on the other pages leads here.

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/fleet/fleet_handlers.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

constexpr std::array kInForm = {"name",  "channel", "processor", "label",
                                "state", "seen",    "live",      "gap"};
// These come from links, and are shown beside the form.
constexpr std::array kFromLinks = {"library", "os",    "rocm", "family",
                                   "rollout", "count", "group"};

absl::StatusOr<v1::ListHostsRequest> RequestOf(const Request& fields) {
  v1::ListHostsRequest request;
  request.set_page_token(fields.Field("page"));
  request.set_processor(fields.Field("processor"));
  request.set_channel(fields.Field("channel"));
  if (!fields.Field("label").empty()) request.add_labels(fields.Field("label"));
  request.set_name_part(fields.Field("name"));
  request.set_live(!fields.Field("live").empty());
  request.set_gap(!fields.Field("gap").empty());
  request.set_library(fields.Field("library"));
  request.set_os(fields.Field("os"));
  request.set_rocm_version(fields.Field("rocm"));
  request.set_family(fields.Field("family"));
  request.set_rollout(fields.Field("rollout"));
  request.set_group(fields.Field("group"));
  v1::ListHostsRequest::Count count{};
  if (!fields.Field("count").empty() &&
      !v1::ListHostsRequest::Count_Parse(
          absl::AsciiStrToUpper(fields.Field("count")), &count)) {
    return absl::InvalidArgumentError("there is no such count");
  }
  request.set_count(count);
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

absl::Status ShowHosts(const Visit& visit, Section body) {
  ASSIGN_OR_RETURN(const auto request, RequestOf(visit.request));
  ASSIGN_OR_RETURN(const auto list, ListHosts(visit.call, request));
  body.SetIf("NEXT", list.next_page_token()).Show("NONE", list.hosts().empty());
  for (const v1::Host& host : list.hosts()) {
    ShowHost(visit.call, host, body.Add("HOST"));
  }
  return absl::OkStatus();
}

void ShowFields(const Visit& visit, Section body) {
  const Request& fields = visit.request;
  for (const char* name : kInForm) {
    const std::string value = fields.Field(name);
    body.SetIf("ASKED_" + absl::AsciiStrToUpper(name), value);
    if (!value.empty()) body.Add("FIELD").Set("KEY", name).Set("VALUE", value);
  }
  const auto& artifacts = visit.call.listing().artifacts;
  for (const char* name : kFromLinks) {
    const std::string value = fields.Field(name);
    if (value.empty()) continue;
    body.Add("FIELD").Set("KEY", name).Set("VALUE", value);
    const auto artifact = artifacts.find(value);
    body.Add("LINKED")
        .Set("KEY", name)
        .Set("VALUE", value)
        .Set("SHOWN", artifact == artifacts.end()
                          ? value
                          : absl::StrCat(artifact->second.summary->name(), " ",
                                         artifact->second.summary->version()));
  }
}

}  // namespace

absl::StatusOr<Response> HostsPage(const Visit& visit) {
  const Request& fields = visit.request;
  ASSIGN_OR_RETURN(const auto names, ChannelsInUse(visit.call));
  Options channels = {{"", "All"}};
  for (const std::string& name : names) channels.emplace_back(name, name);

  const Page page("hosts", "Hosts", *visit.call.caller);
  const Section body = page.body();
  ShowFields(visit, body);
  body.SetOptions("CHANNELS", channels, fields.Field("channel"))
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
  return RenderWith(page, ShowHosts(visit, body));
}

}  // namespace gfxdepot::server::web
