// rule list, add and remove: what an admin adds to the tables about GPUs.

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"
#include "proto/admin.pb.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<ExitCode> ListRules(Flags& flags, Output& output) {
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto rules,
                   server->Call<v1::GpuRules>(v1::GetRulesRequest()));
  output.Answer(rules);
  Table table = {{"KIND", "ARCH", "RULE"}};
  for (const v1::AddedProcessor& added : rules.processors()) {
    table.push_back(
        {"processor", added.name(),
         absl::StrCat(
             "family ", OrDash(added.family()),
             added.generic().empty() ? "" : ", runs " + added.generic(),
             added.integrated() ? ", integrated" : "")});
  }
  for (const v1::AddedProduct& card : rules.products()) {
    table.push_back(
        {"card", card.processor(),
         card.name().empty() || card.pci_id().empty()
             ? card.name() + card.pci_id()
             : absl::StrCat(card.name(), " [", card.pci_id(), "]")});
  }
  for (const v1::SubstitutionOptIn& opt_in : rules.opt_ins()) {
    table.push_back(
        {"opt-in", opt_in.device_processor(),
         absl::StrCat("may run ", opt_in.code_processor(), " code")});
  }
  PrintList(table, "No rule has been added to the built-in tables.", output);
  return ExitCode::kDone;
}

template <bool kAdds>
absl::StatusOr<ExitCode> ChangeRule(Flags& flags, Output& output) {
  std::string kind;
  std::string arch;
  v1::AddedProduct card;
  v1::SubstitutionOptIn opt_in;
  v1::AddedProcessor processor;
  bool integrated = false;
  flags
      .AddChoice("kind", &kind,
                 "A new card, a new processor, or consent to run another "
                 "processor's code",
                 {"card", "processor", "opt-in"})
      .required = true;
  flags.Add("--arch", &arch, "The arch that the rule is about", "ARCH");
  flags.Add("--card", card.mutable_name(), "card: its product name", "NAME");
  flags.Add("--pci-id", card.mutable_pci_id(), "card: its PCI id", "1002:XXXX");
  flags.Add("--code", opt_in.mutable_code_processor(),
            "opt-in: the arch whose code may run", "ARCH");
  if (kAdds) {
    flags.Add("--family", processor.mutable_family(), "processor: its family",
              "NAME");
    flags.Add("--generic", processor.mutable_generic(),
              "processor: the generic target that it runs", "TARGET");
    flags.Add("--integrated", &integrated, "processor: it is part of a CPU");
  }
  ChangeFlags change(flags);
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  processor.set_integrated(integrated);
  if ((card.ByteSizeLong() > 0) != (kind == "card") ||
      (opt_in.ByteSizeLong() > 0) != (kind == "opt-in") ||
      (processor.ByteSizeLong() > 0 && kind != "processor") ||
      (arch.empty() && (kAdds || kind != "card"))) {
    return absl::InvalidArgumentError(
        "a card takes --arch, with --card, --pci-id or both; a processor "
        "takes --arch, and maybe --family, --generic and --integrated; an "
        "opt-in takes --arch and --code");
  }
  absl::AsciiStrToLower(&arch);
  absl::AsciiStrToLower(opt_in.mutable_code_processor());
  card.set_processor(arch);
  processor.set_name(arch);
  opt_in.set_device_processor(arch);
  v1::UpdateRulesRequest request;
  v1::GpuRules& rules =
      kAdds ? *request.mutable_add() : *request.mutable_remove();
  if (kind == "card") *rules.add_products() = card;
  if (kind == "processor") *rules.add_processors() = processor;
  if (kind == "opt-in") *rules.add_opt_ins() = opt_in;
  return change.Send(
      *server, request,
      absl::StrCat(kAdds ? "Added" : "Removed", " the ", kind, "."), output);
}

const Registration kCommands = {
    {"rule list", "List the cards, processors and opt-ins that were added",
     ListRules},
    {"rule add",
     "Teach the server a card or a processor, or allow a substitute",
     ChangeRule<true>},
    {"rule remove", "Remove what rule add added", ChangeRule<false>}};

}  // namespace
}  // namespace gfxdepot::cli
