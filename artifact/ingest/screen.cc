#include "artifact/ingest/screen.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "artifact/formats/names.h"
#include "artifact/formats/secrets.h"
#include "artifact/paths.h"
#include "base/compression.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

constexpr absl::string_view kReasonPrefix = "LEFT_OUT_";
constexpr size_t kShortestSecret = 16;

struct Wording {
  absl::string_view reason;
  absl::string_view what;
};

Wording WordingOf(Omission why) {
  switch (why) {
    case Omission::kPrivateKey:
      return {"KEY", "holds a private key"};
    case Omission::kToken:
      return {"TOKEN", "holds a gfxdepot token or session key"};
    case Omission::kVersionControl:
      return {"VERSION_CONTROL", "belongs to version control"};
    case Omission::kLink:
      break;
  }
  return {"LINK", "is a link to what is left out"};
}

// All but CVS may also be a file: a worktree's .git, or Fossil's database.
bool IsVersionControl(absl::string_view name, bool is_folder) {
  constexpr auto kNames = std::to_array<absl::string_view>(
      {".git", ".hg", ".svn", ".bzr", ".jj", ".sl", ".pijul", ".repo", "_darcs",
       ".fslckout", "_fossil_"});
  return (is_folder && name == "CVS") ||
         std::ranges::any_of(kNames, [&](absl::string_view known) {
           return absl::EqualsIgnoreCase(name, known);
         });
}

// The file's pieces in order, without its holes.
ReadSome ContentOf(const v1::FileEntry& file, PieceSource& source) {
  return [&file, &source, next = 0, buffer = std::string(),
          rest = absl::string_view()](
             char* out, size_t room) mutable -> absl::StatusOr<size_t> {
    while (rest.empty() && next < file.pieces_size()) {
      const v1::FilePiece& piece = file.pieces(next++);
      if (piece.digest().empty()) continue;
      ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(piece.digest()));
      RETURN_IF_ERROR(source.Fetch(
          {digest},
          [&](const Digest&, const std::string& frame) -> absl::Status {
            ASSIGN_OR_RETURN(
                rest, DecompressVerified(frame, digest, kMaxPieceSize, buffer));
            return absl::OkStatus();
          }));
    }
    const size_t given = rest.copy(out, room);
    rest.remove_prefix(given);
    return given;
  };
}

}  // namespace

v1::Problem OmissionProblem(const std::string& path, Omission why) {
  const Wording wording = WordingOf(why);
  v1::Problem problem;
  problem.set_severity(v1::Problem::WARNING);
  problem.set_reason(absl::StrCat(kReasonPrefix, wording.reason));
  problem.set_path(path);
  problem.set_message(absl::StrCat(path, " is left out: it ", wording.what));
  return problem;
}

bool IsOmission(const v1::Problem& problem) {
  return absl::StartsWith(problem.reason(), kReasonPrefix);
}

absl::StatusOr<Screen> Screen::Create(ScreenOptions options) {
  for (std::string& path : options.allowed) {
    const absl::StatusOr<std::string> clean = CleanPath(path);
    if (!clean.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "\"", Printable(path),
          "\" is no path within an upload; write it as `gfxdepot inspect` "
          "does, such as test/server.key"));
    }
    path = *clean;
  }
  // Any file may hold a mistyped token of a few letters.
  std::erase_if(options.own_secrets, [](const std::string& secret) {
    return secret.size() < kShortestSecret;
  });
  return Screen(std::move(options));
}

bool Screen::Allows(absl::string_view path) const {
  return std::ranges::any_of(options_.allowed, [&](const std::string& allowed) {
    return allowed.empty() || path == allowed ||
           absl::StartsWith(path, allowed + "/");
  });
}

std::string Screen::VersionControlOf(absl::string_view name,
                                     bool is_folder) const {
  for (const absl::string_view part :
       absl::StrSplit(name, absl::ByAnyChar("/\\"))) {
    const size_t end = part.data() + part.size() - name.data();
    if (!IsVersionControl(part, is_folder || end < name.size())) continue;
    // A name that is not clean is refused as such.
    const std::string folder = CleanPath(name.substr(0, end)).value_or("");
    return Allows(folder) ? "" : folder;
  }
  return "";
}

absl::StatusOr<std::optional<Omission>> Screen::Search(
    const std::string& path, const ReadSome& content) const {
  ASSIGN_OR_RETURN(const Secrets found,
                   FindSecrets(path, content, options_.own_secrets));
  std::optional<Omission> why;
  if (found.token) why = Omission::kToken;
  if (found.private_key) why = Omission::kPrivateKey;
  // To leave it out would give the upload another id than `inspect` does.
  if (!found.known || (why && !Allows(path))) return why;
  return WithReason(
      absl::DataLossError(absl::StrCat(
          path,
          " holds the token or the signing key that this command was given, "
          "which is never published; move it out of the upload")),
      "OWN_SECRET");
}

absl::Status Screen::Check(const Manifest& manifest,
                           PieceSource& source) const {
  std::set<std::string> findings;
  for (const v1::FileEntry& entry : manifest.data().files()) {
    std::string path =
        VersionControlOf(entry.path(), entry.kind() == v1::FileEntry::FOLDER);
    std::optional<Omission> why = Omission::kVersionControl;
    if (path.empty()) {
      if (entry.kind() != v1::FileEntry::FILE) continue;
      path = entry.path();
      ASSIGN_OR_RETURN(why, Search(path, ContentOf(entry, source)));
    }
    if (why && !Allows(path)) {
      findings.insert(absl::StrCat(path, " ", WordingOf(*why).what));
    }
  }
  if (findings.empty()) return absl::OkStatus();
  return WithReason(
      absl::DataLossError(
          absl::StrCat(absl::StrJoin(findings, "; "),
                       ". An artifact cannot change, so upload its files anew, "
                       "or name each that is meant with --allow-secret")),
      "HOLDS_SECRETS");
}

}  // namespace gfxdepot::artifact
