#include <string>

#include "artifact/signature.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "os/file.h"
#include "os/lookup.h"
#include "proto/key.pb.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<ExitCode> KeyCreate(Flags& flags, Output& output) {
  std::string file;
  flags.Require("file", &file,
                "Where the private key goes; the public key gets "
                "the same name with .pub added");
  RETURN_IF_ERROR(flags.Parse());
  const std::string public_file = file + ".pub";
  for (const std::string& taken : {file, public_file}) {
    if (!Exists(taken)) continue;
    return absl::AlreadyExistsError(
        taken + " exists, and a key is never replaced; choose another name");
  }
  const artifact::SigningKey key = artifact::SigningKey::Generate();
  RETURN_IF_ERROR(WriteFileDurably(file, key.Pem(), FileAccess::kPrivate));
  RETURN_IF_ERROR(WriteFileDurably(public_file, key.Public().Pem()));
  v1::CreatedKey created;
  created.set_private_key_file(ValidUtf8(file));
  created.set_public_key_file(ValidUtf8(public_file));
  created.set_fingerprint(key.Public().Fingerprint());
  output.Answer(created);
  output.Line("Created the key " + created.fingerprint() + ".");
  output.Line("Keep " + file + " secret, and give it to `upload --sign-key`.");
  output.Line("Copy " + public_file + " to each host, for `--trust-key`.");
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"key create", "Make an Ed25519 key pair for signing uploads", KeyCreate}};

}  // namespace
}  // namespace gfxdepot::cli
