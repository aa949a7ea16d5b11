#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cli/host/library_name.h"
#include "cli/host/order_flags.h"
#include "cli/host/output_flags.h"
#include "cli/host/sync_flags.h"
#include "cli/progress.h"
#include "cli/words.h"
#include "client/fetch.h"
#include "os/this_process.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<v1::FetchReport> FetchWithMeter(client::VettedOffer& offer,
                                               const client::Order& order,
                                               const std::string& id,
                                               client::FetchOutput target) {
  ProgressMeter meter("Fetching");
  target.progress = meter.callback();
  return client::Fetch(offer, order, id, target);
}

std::string SizeOf(const v1::FetchReport& report) {
  const std::string apparent = FormatBytes(report.apparent_bytes());
  const uint64_t packed = report.zip_bytes() + report.tar_bytes();
  return packed > 0
             ? absl::StrCat(FormatBytes(packed), "; ", apparent, " unpacked")
             : absl::StrCat(FormatBytes(report.disk_bytes()), " on disk; ",
                            apparent, " without holes, as in a plain copy");
}

absl::StatusOr<ExitCode> Fetch(Flags& flags, Output& output) {
  std::string wanted;
  bool whole = false;
  flags.Add("name", &wanted,
            "NAME or NAME=VERSION; not needed where there is only one");
  OutputFlags output_flags(flags);
  flags.Add("--whole", &whole,
            "Write the upload byte for byte, with every arch's code");
  TrustFlags trust_flags(flags, "Write only what one of these keys signed");
  OrderFlags order_flags(flags);
  RETURN_IF_ERROR(flags.Parse());
  ShareNewFiles();
  ASSIGN_OR_RETURN(client::FetchOutput target, output_flags.Read());
  target.source = order_flags.depot.local_archive();
  client::Order order = {.whole = whole,
                         .apart = output_flags.is_shared() &&
                                  !order_flags.machine.devices.empty()};
  // A whole upload is of use to a machine that it does not fit.
  if (whole && order_flags.machine.devices.empty()) {
    order.or_newest_for = order_flags.machine.os;
  }
  if (!wanted.empty()) {
    ASSIGN_OR_RETURN(order.builds.emplace_back(), ParseWantedBuild(wanted));
  }
  ASSIGN_OR_RETURN(const v1::Trust trust, trust_flags.Read());
  ASSIGN_OR_RETURN(const auto depot, order_flags.depot.Open());
  ASSIGN_OR_RETURN(const auto sent,
                   depot->GetOffer(order_flags.depot.channel()));
  client::VettedOffer offer(sent, *depot, trust);
  if (wanted.empty()) {
    const std::set<std::string> names = policy::NamesOf(offer.shortlist());
    if (names.size() != 1) {
      return absl::InvalidArgumentError("name what to fetch; " +
                                        order_flags.Holds(names));
    }
    order.builds = {{*names.begin(), ""}};
  }
  RETURN_IF_ERROR(order_flags.Complete(offer, order));
  ASSIGN_OR_RETURN(const auto resolution, client::Choose(offer, order));
  const std::string& id = resolution.choices(0).artifact_id();
  if (id.empty()) {
    output.Answer(client::ReportOf(resolution, resolution.choices(0)));
    PrintResolution(resolution, output);
    return ExitCode::kNothingFits;
  }

  RETURN_IF_ERROR(output_flags.Prepare(sent, offer.rules(),
                                       order_flags.depot.given_channel(), order,
                                       resolution.choices(0)));
  absl::StatusOr<v1::FetchReport> report =
      FetchWithMeter(offer, order, id, target);
  if (ReasonOf(report.status()) == "DAMAGED_DATA") {
    Output::Note(
        "an admin's `gfxdepot fsck` names the artifacts to upload again");
  }
  RETURN_IF_ERROR(report.status());
  RETURN_IF_ERROR(output_flags.Finish(*report));
  output.Answer(*report);
  ASSIGN_OR_RETURN(v1::Resolution vetted, client::Choose(offer, order));
  *vetted.mutable_environment() = report->environment();
  *vetted.mutable_notes() = report->notes();
  PrintResolution(vetted, output);
  const auto& artifact =
      *policy::FindContender(offer.shortlist(), id)->artifact;
  output.Line();
  PrintFields({{"Wrote", output_flags.path()},
               {"Prefix", report->prefix()},
               {"Module", output_flags.modulefile()},
               {"Downloaded", order_flags.depot.from_archive()
                                  ? ""
                                  : FormatBytes(report->downloaded_bytes())},
               {"Size", SizeOf(*report)},
               {"Cut from", whole ? "" : FormatBytes(artifact.size())}},
              output);
  return ExitCode::kDone;
}

const Registration kCommands = {{"fetch",
                                 "Write the part of a build that some GPUs "
                                 "need to a folder, a zip or a layer",
                                 Fetch}};

}  // namespace
}  // namespace gfxdepot::cli
