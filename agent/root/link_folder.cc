#include "agent/root/link_folder.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "agent/host/platform.h"
#include "base/digest.h"
#include "base/status.h"
#include "os/file.h"
#include "os/machine.h"

namespace gfxdepot::agent {
namespace {

absl::Status Complete(const Path& folder, const LibraryFiles& links) {
  if (!IsFolder(folder)) RETURN_IF_ERROR(MakeFolders(folder));
  for (const auto& [name, target] : links) {
    if (Exists(folder / name)) continue;
    const absl::Status made = MakeLink(target.string(), folder / name);
    if (!absl::IsAlreadyExists(made)) RETURN_IF_ERROR(made);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Path> LinkFolder(const Root& root, const LibraryFiles& links) {
  std::string text;
  for (const auto& [name, target] : links) {
    absl::StrAppend(&text, name, " ", target.string(), "\n");
  }
  const Path inner = Path("links") / ShortId(Digest::Of(text).hex());
  absl::Status status;
  for (const Path& top : {root.own_folder(), UserDataFolder() / "gfxdepot"}) {
    if (!FitsLibraryPath(top.string())) continue;
    absl::Status made;
    WhileSharingNewFiles([&] { made = Complete(top / inner, links); });
    if (made.ok()) return top / inner;
    status.Update(made);
  }
  return Annotate(status, "HIP's libraries need a folder of links");
}

}  // namespace gfxdepot::agent
