#include "agent/round/uplink.h"

#include <stop_token>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/root/settings.h"
#include "agent/root/state.h"
#include "agent/round/host_identity.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

using Servers = google::protobuf::RepeatedPtrField<v1::KnownServer>;

constexpr int kMostKnownServers = 16;

client::ServerSettings Inherit(client::ServerSettings given,
                               const v1::KnownServer& known) {
  if (!known.by_default()) {
    given.servers.assign(known.addresses().begin(), known.addresses().end());
  }
  if (given.plaintext) return given;
  const bool has_client =
      !given.key_file.empty() || !given.certificate_file.empty();
  given.plaintext = known.plaintext() && given.ca_file.empty() && !has_client;
  if (given.ca_file.empty()) given.ca_file = known.ca_file();
  if (!has_client) {
    given.certificate_file = known.certificate_file();
    given.key_file = known.key_file();
  }
  return given;
}

// Links stay as they are, since renewing a certificate often changes one.
std::string FromAnywhere(const std::string& file) {
  return file.empty() ? "" : (RealPath(".").value_or("") / file).string();
}

v1::KnownServer Describe(const client::ServerSettings& settings,
                         const client::ConnectionOptions& loaded) {
  v1::KnownServer server;
  for (const Address& address : loaded.addresses) {
    server.add_addresses(address.text());
  }
  server.set_by_default(settings.servers.empty());
  server.set_ca_file(ValidUtf8(FromAnywhere(settings.ca_file)));
  server.set_certificate_file(
      ValidUtf8(FromAnywhere(settings.certificate_file)));
  server.set_key_file(ValidUtf8(FromAnywhere(settings.key_file)));
  server.set_plaintext(settings.plaintext);
  return server;
}

auto WhatWasRead(const client::ConnectionOptions& options) {
  return std::tie(options.addresses, options.token, options.link.ca_pem,
                  options.link.certificate_pem, options.link.key_pem);
}

class Uplink final : public client::Depot {
 public:
  Uplink(Root root, UplinkOptions options, Servers known)
      : root_(std::move(root)),
        options_(std::move(options)),
        known_(std::move(known)),
        settings_(options_.given) {
    if (settings_.servers.empty() && !options_.forget && !known_.empty()) {
      settings_ = Inherit(settings_, known_[0]);
      // That user could have the root remember any server, to get the token.
      if (root_.owner() && !known_[0].by_default()) {
        settings_.token_file.clear();
      }
    }
  }

  absl::Status Load() {
    ASSIGN_OR_RETURN(client::ConnectionOptions loaded,
                     options_.load(settings_));
    if (depot_ != nullptr && WhatWasRead(loaded) == WhatWasRead(loaded_)) {
      return absl::OkStatus();
    }
    loaded_ = std::move(loaded);
    server_ = Describe(settings_, loaded_);
    identified_ = false;
    on_cancel_.reset();
    depot_ = client::OpenServerDepot(loaded_);
    on_cancel_.emplace(cancel_.get_token(), [this] { depot_->Cancel(); });
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Offer> GetOffer(const std::string& channel) override {
    RETURN_IF_ERROR(Identify());
    return depot_->GetOffer(channel);
  }

  absl::StatusOr<artifact::SignedManifest> GetManifest(
      const Digest& id) override {
    RETURN_IF_ERROR(Identify());
    return depot_->GetManifest(id);
  }

  artifact::PieceSource& pieces() override {
    // A server that cannot be reached fails the download in the same way.
    Identify().IgnoreError();
    return depot_->pieces();
  }

  client::Enrolment enrolment() const override { return depot_->enrolment(); }

  absl::StatusOr<std::optional<v1::HostReport>> LastReport() override {
    RETURN_IF_ERROR(Prepare());
    ASSIGN_OR_RETURN(auto report, depot_->LastReport());
    failed_ = false;
    return report;
  }

  absl::StatusOr<v1::Offer> CheckIn(const v1::HostReport& report,
                                    absl::Duration wait) override {
    RETURN_IF_ERROR(Prepare());
    // A new root has no server to lose to a mistyped one.
    if (known_.empty() && !Exists(root_.credential_file())) Remember();
    v1::HostReport claimed = report;
    *claimed.mutable_claim() = ClaimOf(report);
    const Path file = root_.credential_file(server_.credential_suffix());
    const std::string before = ReadFile(file).value_or("");
    absl::StatusOr<v1::Offer> offer = depot_->CheckIn(claimed, wait);
    for (const std::string& note : depot_->TakeNotes()) options_.on_note(note);
    RETURN_IF_ERROR(offer.status());
    failed_ = false;
    server_.set_catalog_id(offer->catalog_id());
    *server_.mutable_machine() = claimed.claim().machine();
    server_.set_host(enrolment().host);
    Remember();
    if (!enrolment().host.empty() && !enrolment().further_root &&
        !root_.owner()) {
      // The name that it asked for may have got a suffix.
      KeepVoucher(file, options_.host_name, server_,
                  ReadFile(file).value_or("") != before);
      KeepVoucher(file, enrolment().host, server_, /*replace=*/true);
    }
    return offer;
  }

  void Cancel() override { cancel_.request_stop(); }

 private:
  absl::Status Prepare() {
    if (std::exchange(failed_, true)) RETURN_IF_ERROR(Load());
    return Identify();
  }

  v1::Claim ClaimOf(const v1::HostReport& report) const {
    v1::Claim claim;
    claim.set_name(ValidUtf8(options_.host_name));
    *claim.mutable_machine() = MachineOf(options_.prefix.value_or(root_.name()),
                                         options_.sysfs_root, report.devices());
    for (const v1::KnownServer& known : known_) {
      if (known.credential_suffix() == server_.credential_suffix() &&
          known.has_machine() && !Equal(known.machine(), claim.machine())) {
        *claim.mutable_last_machine() = known.machine();
      }
    }
    return claim;
  }

  // Chooses the credential.
  absl::Status Identify() {
    if (identified_) return absl::OkStatus();
    ASSIGN_OR_RETURN(*server_.mutable_credential_suffix(), CredentialSuffix());
    const Path file = root_.credential_file(server_.credential_suffix());
    if (root_.owner() && ReadLink(file).ok()) {
      return absl::PermissionDeniedError(absl::StrCat(
          file.string(), " is a link in another user's folder; remove it"));
    }
    // That user must not get a credential by an administrator's.
    depot_->ActAsHost({file, options_.host_name,
                       root_.owner() ? std::vector<Path>()
                                     : VouchersFor(options_.host_name, server_),
                       /*may_reclaim=*/!options_.prefix});
    identified_ = true;
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> CredentialSuffix() {
    if (known_.empty()) return "";
    for (const v1::KnownServer& known : known_) {
      if (ShareAnAddress(known, server_)) return known.credential_suffix();
    }
    const v1::KnownServer& last = known_[0];
    if (loaded_.token.empty() || last.catalog_id().empty()) {
      return last.credential_suffix();
    }
    const absl::StatusOr<v1::Offer> offer = depot_->GetOffer(kDefaultChannel);
    if (absl::IsUnavailable(offer.status())) return offer.status();
    if (!offer.ok()) return last.credential_suffix();
    for (const v1::KnownServer& known : known_) {
      if (known.catalog_id() == offer->catalog_id()) {
        return known.credential_suffix();
      }
    }
    return "-" + ShortId(Digest::Of(offer->catalog_id()).hex());
  }

  // If it cannot be saved, as on a full disk, the next check-in tries again.
  void Remember() {
    absl::StatusOr<v1::RootSettings> settings = ReadSettings(root_);
    if (!settings.ok()) return;
    if (!known_.empty() &&
        known_[0].credential_suffix() != server_.credential_suffix()) {
      options_.on_note(absl::StrCat(
          "This root now follows ", absl::StrJoin(server_.addresses(), ","),
          ", and no longer ", absl::StrJoin(known_[0].addresses(), ","),
          ", which is another server."));
    }
    Servers& servers = *settings->mutable_servers();
    servers.Clear();
    *servers.Add() = server_;
    for (const v1::KnownServer& known : known_) {
      if (known.credential_suffix() != server_.credential_suffix() &&
          servers.size() < kMostKnownServers) {
        *servers.Add() = known;
      }
    }
    known_ = servers;
    SaveSettings(root_, *settings).IgnoreError();
    root_.HandOver({});
  }

  const Root root_;
  const UplinkOptions options_;
  Servers known_;
  client::ServerSettings settings_;
  client::ConnectionOptions loaded_;
  v1::KnownServer server_;
  bool identified_ = false;
  bool failed_ = false;
  std::unique_ptr<client::Depot> depot_;
  std::stop_source cancel_;
  // Its end waits for a call on another thread, so it guards `depot_`.
  std::optional<std::stop_callback<std::function<void()>>> on_cancel_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<client::Depot>> OpenUplink(
    const Root& root, UplinkOptions options) {
  ASSIGN_OR_RETURN(const v1::RootSettings settings, ReadSettings(root));
  auto uplink =
      std::make_unique<Uplink>(root, std::move(options), settings.servers());
  RETURN_IF_ERROR(uplink->Load());
  return uplink;
}

}  // namespace gfxdepot::agent
