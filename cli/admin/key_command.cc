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

class KeyCreate : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.push_back(Argument("file", &file_,
                             "Where the private key goes; the public key gets "
                             "the same name with .pub added"));
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    const std::string public_file = file_ + ".pub";
    for (const std::string& file : {file_, public_file}) {
      if (!Exists(file)) continue;
      return absl::AlreadyExistsError(
          file + " exists, and a key is never replaced; choose another name");
    }
    const artifact::SigningKey key = artifact::SigningKey::Generate();
    RETURN_IF_ERROR(WriteFileDurably(file_, key.Pem(), FileAccess::kPrivate));
    RETURN_IF_ERROR(WriteFileDurably(public_file, key.Public().Pem()));
    v1::CreatedKey created;
    created.set_private_key_file(ValidUtf8(file_));
    created.set_public_key_file(ValidUtf8(public_file));
    created.set_fingerprint(key.Public().Fingerprint());
    output.Answer(created);
    output.Line("Created the key " + created.fingerprint() + ".");
    output.Line("Keep " + file_ +
                " secret, and give it to `upload --sign-key`.");
    output.Line("Copy " + public_file + " to each host, for `--trust-key`.");
    return ExitCode::kDone;
  }

 private:
  std::string file_;
};

const Registration<KeyCreate> kRegistration(
    "key create", "Make an Ed25519 key pair for signing uploads");

}  // namespace
}  // namespace gfxdepot::cli
