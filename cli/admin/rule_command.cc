// rule list, add and remove: what an admin adds to the tables about GPUs.

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cli/admin/admin_call.h"
#include "cli/words.h"
#include "proto/admin.pb.h"

namespace gfxdepot::cli {
namespace {

class ListRules : public AdminCommand {
  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    ASSIGN_OR_RETURN(const auto rules,
                     server.Call<v1::GpuRules>(v1::GetRulesRequest()));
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
};

template <bool kAdds>
class ChangeRule : public ChangeCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back({.name = "kind",
                     .target = &kind_,
                     .help = "A new card, a new processor, or consent to run "
                             "another processor's code",
                     .required = true,
                     .choices = {"card", "processor", "opt-in"}});
    flags.push_back(
        {"--arch", &arch_, "The arch that the rule is about", "ARCH"});
    flags.push_back({"--card", &card_, "card: its product name", "NAME"});
    flags.push_back({"--pci-id", &pci_id_, "card: its PCI id", "1002:XXXX"});
    flags.push_back(
        {"--code", &code_, "opt-in: the arch whose code may run", "ARCH"});
    if (!kAdds) return;
    flags.push_back({"--family", &family_, "processor: its family", "NAME"});
    flags.push_back({"--generic", &generic_,
                     "processor: the generic target that it runs", "TARGET"});
    flags.push_back(
        {"--integrated", &integrated_, "processor: it is part of a CPU"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    v1::UpdateRulesRequest request;
    ASSIGN_OR_RETURN(
        *(kAdds ? request.mutable_add() : request.mutable_remove()), Rule());
    return Change(
        server, request,
        absl::StrCat(kAdds ? "Added" : "Removed", " the ", kind_, "."), output);
  }

  absl::StatusOr<v1::GpuRules> Rule() const {
    const bool about_card = !card_.empty() || !pci_id_.empty();
    const bool about_processor =
        !family_.empty() || !generic_.empty() || integrated_;
    if (about_card != (kind_ == "card") ||
        code_.empty() == (kind_ == "opt-in") ||
        (about_processor && kind_ != "processor") ||
        (arch_.empty() && (kAdds || kind_ != "card"))) {
      return absl::InvalidArgumentError(
          "a card takes --arch, with --card, --pci-id or both; a processor "
          "takes --arch, and maybe --family, --generic and --integrated; an "
          "opt-in takes --arch and --code");
    }
    const std::string arch = absl::AsciiStrToLower(arch_);
    v1::GpuRules rules;
    if (kind_ == "card") {
      v1::AddedProduct& card = *rules.add_products();
      card.set_name(card_);
      card.set_pci_id(pci_id_);
      card.set_processor(arch);
    } else if (kind_ == "processor") {
      v1::AddedProcessor& processor = *rules.add_processors();
      processor.set_name(arch);
      processor.set_family(family_);
      processor.set_generic(generic_);
      processor.set_integrated(integrated_);
    } else {
      v1::SubstitutionOptIn& opt_in = *rules.add_opt_ins();
      opt_in.set_device_processor(arch);
      opt_in.set_code_processor(absl::AsciiStrToLower(code_));
    }
    return rules;
  }

  std::string kind_;
  std::string arch_;
  std::string card_;
  std::string pci_id_;
  std::string code_;
  std::string family_;
  std::string generic_;
  bool integrated_ = false;
};

const Registration<ListRules> kList(
    "rule list", "List the cards, processors and opt-ins that were added");
const Registration<ChangeRule<true>> kAdd(
    "rule add",
    "Teach the server a card or a processor, or allow a substitute");
const Registration<ChangeRule<false>> kRemove("rule remove",
                                              "Remove what rule add added");

}  // namespace
}  // namespace gfxdepot::cli
