#include "agent/root/cdi.h"

#include "absl/strings/str_cat.h"
#include "agent/host/steering.h"
#include "agent/root/environment.h"
#include "agent/root/settings.h"
#include "agent/root/state.h"
#include "base/status.h"
#include "gpu/target.h"
#include "proto/cdi.pb.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

constexpr char kKind[] = "gfxdepot.local/libraries";
// The oldest under which a device's name may start with a digit.
constexpr char kCdiVersion[] = "0.5.0";

// Two files that name one device make a runtime refuse both.
std::string DeviceName(const Root& root) {
  std::string name = root.name();
  RE2::GlobalReplace(&name, "^[^[:alnum:]]+|[^[:alnum:]]+$", "");
  RE2::GlobalReplace(&name, R"([^\w.-]+)", "-");
  return name.empty() ? "root" : name;
}

bool IsSpecOf(const Root& root, const std::string& text) {
  v1::CdiSpec spec;
  return ParseJson(text, spec) && spec.kind() == kKind &&
         spec.devices_size() == 1 && spec.devices(0).name() == DeviceName(root);
}

}  // namespace

absl::StatusOr<std::string> CdiSpecOf(const Root& root,
                                      absl::Span<const v1::Install> installs) {
  v1::CdiSpec spec;
  spec.set_cdi_version(kCdiVersion);
  spec.set_kind(kKind);
  v1::CdiSpec::Device& device = *spec.add_devices();
  device.set_name(DeviceName(root));
  v1::CdiSpec::Edits& edits = *device.mutable_container_edits();
  ASSIGN_OR_RETURN(const Variables ours, TreeVariables(root, installs));
  for (const auto& [name, value] : WithoutToolPath(ours)) {
    // Which GPUs a container has is another device's business.
    const bool lists_gpus =
        IsSteering(name) && !name.starts_with(gpu::kOverride);
    if (!value.empty() && !lists_gpus) {
      edits.add_env(absl::StrCat(name, "=", value));
    }
  }
  for (const v1::Install& install : installs) {
    v1::CdiSpec::Mount& mount = *edits.add_mounts();
    mount.set_host_path(root.TreeFolder(install.tree()).string());
    mount.set_container_path(mount.host_path());
    for (const char* option : {"ro", "nosuid", "nodev", "bind"}) {
      mount.add_options(option);
    }
  }
  return AsJson(spec, JsonNames::kCamelCase);
}

absl::Status WriteCdiFile(const Root& root,
                          absl::Span<const v1::Install> installs,
                          const Path& file) {
  const absl::StatusOr<std::string> old = ReadFile(file, size_t{16} << 20);
  if (!absl::IsNotFound(old.status())) RETURN_IF_ERROR(old.status());
  const bool is_ours = old.ok() && IsSpecOf(root, *old);
  if (installs.empty()) return is_ours ? RemoveFile(file) : absl::OkStatus();
  if (!is_ours && !old.value_or("").empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        file.string(), " is not the CDI file of ", root.name(),
        ", and stays as it is. Remove it, or give another --cdi-file"));
  }
  ASSIGN_OR_RETURN(const std::string spec, CdiSpecOf(root, installs));
  if (old.value_or("") == spec) return absl::OkStatus();
  RETURN_IF_ERROR(MakeFolders(file.parent_path()));
  return WriteFileDurably(file, spec);
}

absl::Status KeepCdiFile(const Root& root) {
  const auto settings = ReadSettings(root);
  // That user could have an administrator write any file.
  if (!settings.ok() || settings->cdi_file().empty() || root.owner()) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
  return WriteCdiFile(root, CurrentInstalls(state), settings->cdi_file());
}

}  // namespace gfxdepot::agent
