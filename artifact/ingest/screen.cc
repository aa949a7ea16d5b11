#include "artifact/ingest/screen.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "artifact/formats/decompressor.h"
#include "artifact/formats/names.h"
#include "artifact/formats/secrets.h"
#include "artifact/ingest/archive.h"
#include "artifact/limits.h"
#include "artifact/paths.h"
#include "base/compression.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

constexpr absl::string_view kReasonPrefix = "LEFT_OUT_";
constexpr absl::string_view kAbsoluteLinkReason = "ABSOLUTE_LINK";
constexpr size_t kShortestSecret = 16;
// Of the archives within one file of an upload.
constexpr uint64_t kMostUnpacked = uint64_t{4} << 30;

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
      return {"VERSION_CONTROL", "is or holds version control's data"};
    case Omission::kAbsoluteLink:
      return {kAbsoluteLinkReason,
              "leads by an absolute link to what is not in the upload"};
    case Omission::kLink:
      break;
  }
  return {"LINK", "is a link to what is left out"};
}

// All but CVS and a bare repository may also be a file: a worktree's .git, or
// Fossil's database.
bool IsVersionControl(absl::string_view name, bool is_folder) {
  constexpr auto kNames = std::to_array<absl::string_view>(
      {".git", ".hg", ".svn", ".bzr", ".jj", ".sl", ".pijul", ".repo", "_darcs",
       ".fslckout", "_fossil_"});
  return (is_folder && (name == "CVS" || absl::EndsWith(name, ".git"))) ||
         std::ranges::any_of(kNames, [&](absl::string_view known) {
           return absl::EqualsIgnoreCase(name, known);
         });
}

// The start of `name`, up to its first part that is one; or else "".
absl::string_view FirstVersionControl(absl::string_view name, bool is_folder) {
  for (const absl::string_view part :
       absl::StrSplit(name, absl::ByAnyChar("/\\"))) {
    const size_t end = part.data() + part.size() - name.data();
    if (IsVersionControl(part, is_folder || end < name.size())) {
      return name.substr(0, end);
    }
  }
  return "";
}

// Returns the size.
absl::StatusOr<uint64_t> CopyInto(const File& file, const ReadSome& content) {
  std::string block(size_t{256} << 10, '\0');
  for (uint64_t length = 0;;) {
    ASSIGN_OR_RETURN(const size_t size, content(block.data(), block.size()));
    if (size == 0) return length;
    RETURN_IF_ERROR(file.WriteAt(length, {block.data(), size}));
    length += size;
  }
}

struct Findings : Secrets {
  bool version_control = false;
};

// Searches a file and, if it is an archive, its members.
class Finder {
 public:
  Finder(absl::Span<const std::string> known, Findings& found)
      : known_(known), found_(found) {}

  absl::Status Search(const std::string& path, const ReadSome& content,
                      int depth = 0) {
    ASSIGN_OR_RETURN(std::string start, ReadStart(content, kArchiveMarkReach));
    const bool opens = depth < kMaxArchiveNesting && StartsAsArchive(start);
    const ReadSome whole = Prepend(std::move(start), content);
    if (!opens) return SearchBytes(path, whole);

    // Most kinds are read by seeking.
    ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
    ASSIGN_OR_RETURN(const File copy,
                     File::Open(folder.path() / "inner", OpenMode::kCreate));
    ASSIGN_OR_RETURN(const uint64_t length, CopyInto(copy, whole));
    FileBytes bytes(copy, length);
    RETURN_IF_ERROR(SearchBytes(path, bytes.Stream()));
    // What cannot be read gives nothing away.
    ReadMembers(
        copy.path(), {}, [](const std::string&) { return false; },
        [&](const Member& member) { return SearchMember(member, depth + 1); })
        .IgnoreError();
    return absl::OkStatus();
  }

 private:
  absl::Status SearchBytes(const std::string& path, const ReadSome& content) {
    ASSIGN_OR_RETURN(const Secrets secrets, FindSecrets(path, content, known_));
    found_.private_key |= secrets.private_key;
    found_.token |= secrets.token;
    found_.known |= secrets.known;
    return absl::OkStatus();
  }

  absl::Status SearchMember(const Member& member, int depth) {
    found_.version_control |=
        !FirstVersionControl(member.name, member.kind == MemberKind::kFolder)
             .empty();
    if (member.kind != MemberKind::kFile || !member.read ||
        member.size > unspent_) {
      return absl::OkStatus();
    }
    unspent_ -= member.size;
    return Search(member.name, member.read, depth);
  }

  const absl::Span<const std::string> known_;
  Findings& found_;
  uint64_t unspent_ = kMostUnpacked;
};

// The file's pieces in order, without its holes.
ReadSome ContentOf(const v1::FileEntry& file, PieceSource& source) {
  return [&file, &source, next = 0, buffer = std::string(),
          rest = absl::string_view()](
             char* out, size_t room) mutable -> absl::StatusOr<size_t> {
    while (rest.empty() && next < file.pieces_size()) {
      const v1::FilePiece& piece = file.pieces(next++);
      if (piece.digest().empty()) continue;
      const Digest digest = PieceOf(piece).digest;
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
  return absl::StartsWith(problem.reason(), kReasonPrefix) &&
         !absl::EndsWith(problem.reason(), kAbsoluteLinkReason);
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
  const absl::string_view found = FirstVersionControl(name, is_folder);
  if (found.empty()) return "";
  // A name that is not clean is refused as such.
  const std::string folder = CleanPath(found).value_or("");
  return Allows(folder) ? "" : folder;
}

absl::StatusOr<std::optional<Omission>> Screen::Search(
    const std::string& path, const ReadSome& content) const {
  Findings found;
  RETURN_IF_ERROR(Finder(options_.own_secrets, found).Search(path, content));
  std::optional<Omission> why;
  if (found.version_control) why = Omission::kVersionControl;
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
