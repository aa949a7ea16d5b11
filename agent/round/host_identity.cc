#include "agent/round/host_identity.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "agent/host/platform.h"
#include "agent/root/settings.h"
#include "base/digest.h"
#include "base/status.h"
#include "base/text.h"
#include "client/depot.h"
#include "gpu/tables.h"
#include "os/machine.h"
#include "policy/machine.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

// One for each address, as a credential must reach no other server.
std::vector<Path> KeptVouchers(const std::string& name,
                               const v1::KnownServer& server) {
  std::vector<Path> files;
  const absl::StatusOr<Path> folder = FolderOfHost(name);
  if (!folder.ok()) return files;
  for (const std::string& address : server.addresses()) {
    files.push_back(*folder /
                    ("credential-" + ShortId(Digest::Of(address).hex())));
  }
  return files;
}

}  // namespace

v1::Machine MachineOf(
    const std::string& place, const Path& sysfs_root,
    const google::protobuf::RepeatedPtrField<v1::Device>& devices) {
  std::vector<std::string> parts = NetworkAddresses(sysfs_root);
  if (parts.empty()) {
    for (const v1::Device& device : devices) {
      parts.push_back(
          absl::StrCat(device.pci_address(), " ", device.processor()));
    }
  }
  std::ranges::sort(parts);
  v1::Machine machine;
  machine.set_host_name(ValidUtf8(HostName()));
  machine.set_root(ValidUtf8(place));
  for (const std::string& part : parts) {
    machine.add_hardware(ShortId(Digest::Of(part).hex()));
  }
  return machine;
}

absl::Status CheckIsThisHosts(const Root& root, const std::string& name,
                              const Path& sysfs_root) {
  ASSIGN_OR_RETURN(const v1::RootSettings settings, ReadSettings(root));
  if (settings.servers().empty() || settings.servers(0).host().empty()) {
    return absl::OkStatus();
  }
  const v1::KnownServer& known = settings.servers(0);
  const v1::Machine machine =
      MachineOf(root.name(), sysfs_root,
                ReadDevices(sysfs_root, gpu::Tables::Builtin())
                    .value_or(v1::DeviceList())
                    .devices());
  // At another path, it is a copy that was made to be another host.
  const bool renamed = !name.empty() && name != known.host() &&
                       machine.root() == known.machine().root();
  if (!renamed && !policy::IsAnotherMachine(known.machine(), machine)) {
    return absl::OkStatus();
  }
  return WithReason(
      absl::PermissionDeniedError(absl::StrCat(
          root.name(), " is enrolled as \"", known.host(), "\", and this is ",
          renamed ? absl::StrCat("\"", name, "\"") : "another machine",
          ". Give each host a root of its own; for one tree that hosts share, "
          "use "
          "`gfxdepot fetch --modulefile`. If this is a copy, as on a cloned "
          "disk, `--forget host` enrols it anew")),
      "OTHER_HOST");
}

absl::StatusOr<Path> FolderOfHost(const std::string& name) {
  const std::string host = name.empty() ? client::MachineName() : name;
  if (!RE2::FullMatch(host, R"([[:alnum:]][\w.@-]{0,252})")) {
    return absl::InvalidArgumentError(absl::StrCat(
        "\"", Printable(host),
        "\" cannot name a host: use letters, digits and \".-_@\""));
  }
  Path folder = HomeDataFolder() / "gfxdepot/hosts" / host;
  if (!OtherOwnerOf(folder)) return folder;
  return absl::PermissionDeniedError(absl::StrCat(
      folder.string(), " is another user's; set HOME to this user's own"));
}

std::vector<Path> VouchersFor(const std::string& name,
                              const v1::KnownServer& server) {
  std::vector<Path> files = KeptVouchers(name, server);
  // A service may have had no home folder to keep one in.
  const absl::StatusOr<Root> usual = Root::At(OwnRoot());
  if (!usual.ok() || usual->owner()) return files;
  const auto settings = ReadSettings(*usual).value_or(v1::RootSettings());
  for (const v1::KnownServer& known : settings.servers()) {
    if (ShareAnAddress(known, server)) {
      files.push_back(usual->credential_file(known.credential_suffix()));
    }
  }
  return files;
}

void KeepVoucher(const Path& credential_file, const std::string& name,
                 const v1::KnownServer& server, bool replace) {
  const absl::StatusOr<std::string> secret = ReadFile(credential_file);
  if (!secret.ok()) return;
  for (const Path& file : KeptVouchers(name, server)) {
    const absl::StatusOr<std::string> kept = ReadFile(file);
    if (kept.ok() && (!replace || *kept == *secret)) continue;
    if (MakeFolders(file.parent_path(), FileAccess::kPrivate).ok()) {
      WriteFileDurably(file, *secret, FileAccess::kPrivate).IgnoreError();
    }
  }
}

bool ShareAnAddress(const v1::KnownServer& a, const v1::KnownServer& b) {
  return absl::c_find_first_of(a.addresses(), b.addresses()) !=
         a.addresses().end();
}

}  // namespace gfxdepot::agent
