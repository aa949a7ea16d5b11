// What machines read: /metrics and /healthz.

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "base/release.h"
#include "base/status.h"
#include "policy/phrases.h"
#include "server/fleet/fleet_handlers.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

// Each scrape starts empty, so what has left the fleet leaves the metrics.
class Scrape {
 public:
  // Values with the same labels add up.
  void Gauge(const std::string& name, const std::string& help,
             const prometheus::Labels& labels, double value) {
    prometheus::BuildGauge()
        .Name("gfxdepot_" + name)
        .Help(help)
        .Register(registry_)
        .Add(labels)
        .Increment(value);
  }

  void Counter(const std::string& name, const std::string& help, double value) {
    prometheus::BuildCounter()
        .Name("gfxdepot_" + name + "_total")
        .Help(help)
        .Register(registry_)
        .Add({})
        .Increment(value);
  }

  std::string Text() const {
    return prometheus::TextSerializer().Serialize(registry_.Collect());
  }

 private:
  prometheus::Registry registry_;
};

void AddActivity(const Activity& activity, Scrape& scrape) {
  scrape.Counter("calls", "gRPC calls.", activity.calls);
  scrape.Counter("failed_calls", "gRPC calls that ended in an error.",
                 activity.failed_calls);
  scrape.Counter("download_bytes", "Pieces and manifests sent.",
                 activity.sent_bytes);
  scrape.Counter("upload_bytes", "Pieces and manifests received.",
                 activity.received_bytes);
  scrape.Gauge("waiting_hosts", "Hosts that wait here for a new offer.", {},
               activity.waiting_hosts);
}

absl::Status AddHosts(const Call& call, const std::string& channel,
                      Scrape& scrape) {
  ASSIGN_OR_RETURN(const auto counts, HostsByState(call, channel));
  for (const auto& [state, hosts] : counts) {
    scrape.Gauge("hosts", "Live hosts.",
                 {{"channel", channel}, {"state", policy::InWords(state)}},
                 hosts);
  }
  return absl::OkStatus();
}

absl::Status AddCoverage(const Call& call, const std::string& channel,
                         Scrape& scrape) {
  v1::GetCoverageRequest request;
  request.set_channel(channel);
  ASSIGN_OR_RETURN(const auto report, GetCoverage(call, request));
  scrape.Gauge("gap_hosts", "Live hosts that get nothing of some name.",
               {{"channel", channel}}, report.gap_hosts());
  for (const v1::CoverageRow& row : report.rows()) {
    for (const v1::CoverageCell& cell : row.cells()) {
      if (cell.hosts() == 0) continue;
      const prometheus::Labels labels = {{"channel", channel},
                                         {"gfx_target", row.processor()},
                                         {"library", cell.library()}};
      scrape.Gauge("library_hosts", "Live hosts that follow a library.", labels,
                   cell.hosts());
      scrape.Gauge("library_uncovered_hosts", "Those with no code for them.",
                   labels, cell.uncovered_hosts());
      scrape.Gauge("library_proven_hosts", "Those on which it has passed.",
                   labels, cell.proven_hosts());
      scrape.Gauge("library_failed_hosts", "Those on which a build failed.",
                   labels, cell.failed_hosts());
      scrape.Gauge("library_broken_hosts", "Those that cannot use their GPU.",
                   labels, cell.broken_hosts());
      scrape.Gauge("library_blocked_hosts", "Those that run a blocked build.",
                   labels, cell.blocked_hosts());
      scrape.Gauge("library_waiting_hosts", "Those that lack what is due.",
                   labels, cell.waiting_hosts());
    }
  }
  return absl::OkStatus();
}

void AddRollout(const v1::Rollout& rollout, Scrape& scrape) {
  if (rollout.state() == v1::Rollout::ABORTED || rollout.has_end_time()) return;
  for (const v1::ProcessorRollout& progress : rollout.processors()) {
    const prometheus::Labels labels = {{"channel", rollout.channel()},
                                       {"gfx_target", progress.processor()},
                                       {"name", rollout.name()},
                                       {"version", rollout.version()}};
    scrape.Gauge("rollouts_halted", "Rollouts that failures have halted.",
                 labels, progress.stage() == v1::ProcessorRollout::HALTED);
    scrape.Gauge("rollout_waiting_hosts", "Hosts that wait for their turn.",
                 labels, progress.waiting_hosts());
  }
}

}  // namespace

absl::StatusOr<Response> Metrics(const Visit& visit) {
  const Call& call = visit.call;
  Scrape scrape;
  scrape.Gauge("build_info", "The release of this server.",
               {{"version", ReleaseVersion()}}, 1);
  AddActivity(call.backend.activity(), scrape);
  scrape.Gauge("store_up", "Whether the store answers this replica.", {},
               call.backend.health().store().ok());
  ASSIGN_OR_RETURN(const auto channels, ChannelsInUse(call));
  for (const std::string& channel : channels) {
    RETURN_IF_ERROR(AddHosts(call, channel, scrape));
    RETURN_IF_ERROR(AddCoverage(call, channel, scrape));
  }
  for (const auto& [name, channel] : call.listing().channels) {
    scrape.Gauge("artifacts", "Artifacts in a channel.", {{"channel", name}},
                 channel.publications.size());
  }
  ASSIGN_OR_RETURN(const auto rollouts, AllRollouts(call, ""));
  for (const v1::Rollout& rollout : rollouts) AddRollout(rollout, scrape);
  return Response{.type = "text/plain; version=0.0.4; charset=utf-8",
                  .body = scrape.Text()};
}

absl::StatusOr<Response> Readiness(const Visit& visit) {
  // The cause may name the database, and is in the log.
  return visit.site.backend.health().Readiness().ok()
             ? Response::Text(200, "ok\n")
             : Response::Text(503, "the server's log has the cause\n");
}

}  // namespace gfxdepot::server::web
