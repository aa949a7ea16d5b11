#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/tables.h"
#include "server/backend/change.h"
#include "server/backend/request.h"
#include "server/publish/publish_handlers.h"

namespace gfxdepot::server {
namespace {

template <typename Row>
using Rows = google::protobuf::RepeatedPtrField<Row>;

std::string KeyOf(const v1::AddedProcessor& row) { return row.name(); }

std::string KeyOf(const v1::AddedProduct& row) {
  return row.name().empty() ? row.pci_id() : row.name();
}

std::string KeyOf(const v1::SubstitutionOptIn& row) {
  return absl::StrCat(row.code_processor(), " code on ",
                      row.device_processor());
}

// Returns whether there was such a row.
template <typename Row>
bool Remove(const Row& unwanted, Rows<Row>& rows) {
  const auto found = std::ranges::find_if(rows, [&](const Row& row) {
    return absl::EqualsIgnoreCase(KeyOf(row), KeyOf(unwanted));
  });
  if (found == rows.end()) return false;
  rows.erase(found);
  return true;
}

template <typename Row>
absl::Status Update(const Rows<Row>& add, const Rows<Row>& remove,
                    Rows<Row>& rows, std::vector<std::string>& log) {
  for (const Row& row : remove) {
    if (!Remove(row, rows)) {
      return absl::NotFoundError(absl::StrCat(
          "no rule was added for \"", KeyOf(row), "\"; see `rule list`"));
    }
    log.push_back("removed " + KeyOf(row));
  }
  RETURN_IF_ERROR(CheckCount("rules", rows.size() + add.size(), kMaxBatch));
  for (const Row& row : add) {
    Remove(row, rows);
    *rows.Add() = row;
    log.push_back("added " + KeyOf(row));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::GpuRules> GetRules(const Call& call,
                                      const v1::GetRulesRequest& /*request*/) {
  return call.listing().rules;
}

absl::StatusOr<v1::ChangeResponse> UpdateRules(
    const Call& call, const v1::UpdateRulesRequest& request) {
  const v1::GpuRules& add = request.add();
  const v1::GpuRules& remove = request.remove();
  return ApplyChange(call, request.options(), [&](Edit& edit) -> absl::Status {
    v1::GpuRules& rules = edit.listing.rules;
    const bool were_usable = gpu::Tables::With(rules).ok();
    std::vector<std::string> log;
    RETURN_IF_ERROR(Update(add.processors(), remove.processors(),
                           *rules.mutable_processors(), log));
    RETURN_IF_ERROR(Update(add.products(), remove.products(),
                           *rules.mutable_products(), log));
    RETURN_IF_ERROR(
        Update(add.opt_ins(), remove.opt_ins(), *rules.mutable_opt_ins(), log));
    edit.deed.action = "change rules";
    edit.deed.subject = absl::StrJoin(log, ", ");
    if (were_usable) return gpu::Tables::With(rules).status();
    // What an earlier release accepted stands in the way of no other change.
    v1::GpuRules added = add;
    *added.mutable_processors() = rules.processors();
    return gpu::Tables::With(added).status();
  });
}

}  // namespace gfxdepot::server
