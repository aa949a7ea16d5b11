#include <algorithm>
#include <string>
#include <vector>

#include "cli/host/library_name.h"
#include "cli/host/order_flags.h"
#include "cli/words.h"
#include "policy/resolve.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<ExitCode> Resolve(Flags& flags, Output& output) {
  std::vector<std::string> wanted;
  flags.Add("names", &wanted,
            "NAME or NAME=VERSION; the default is all of the channel");
  OrderFlags order_flags(flags);
  RETURN_IF_ERROR(flags.Parse());
  client::Order order;
  for (const std::string& text : wanted) {
    ASSIGN_OR_RETURN(order.builds.emplace_back(), ParseWantedBuild(text));
  }
  ASSIGN_OR_RETURN(auto depot, order_flags.depot.Open(/*keep_pieces=*/false));
  ASSIGN_OR_RETURN(const auto sent,
                   depot->GetOffer(order_flags.depot.channel()));
  const client::VettedOffer offer(sent, *depot, {});
  RETURN_IF_ERROR(order_flags.Complete(offer, order));
  ASSIGN_OR_RETURN(const auto resolution, client::Choose(offer, order));
  output.Answer(resolution);
  PrintResolution(resolution, output);
  return std::ranges::any_of(resolution.choices(), policy::Served)
             ? ExitCode::kDone
             : ExitCode::kNothingFits;
}

const Registration kCommands = {
    {"resolve", "Tell which build suits each GPU, and why not the others",
     Resolve}};

}  // namespace
}  // namespace gfxdepot::cli
