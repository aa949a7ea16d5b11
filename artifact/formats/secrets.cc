#include "artifact/formats/secrets.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/decompressor.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scan.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kBlockSize = size_t{256} << 10;
// So much from the start of a secret is enough to know it.
constexpr size_t kReach = 4096;
// Of what a compressed file expands to.
constexpr uint64_t kMostExpanded = uint64_t{64} << 20;

constexpr size_t kShortestSessionKey = 64;

// In base64. An Ed25519 key, the shortest kind, has 64 signs. A manual that
// shows a key's first lines shows fewer than kLongKey.
constexpr size_t kShortestKey = 60;
constexpr size_t kLongKey = 256;
constexpr size_t kShortestLine = 24;
// Letters and digits of the quoting between two lines: b"...", &#10; or <br>.
constexpr size_t kMostQuoting = 8;

// A pattern over bytes, which lives for ever.
const RE2& Pattern(const std::string& pattern) {
  return *new RE2("(?s)" + pattern, RE2::Latin1);
}

bool Begins(absl::string_view text, const RE2& pattern) {
  return pattern.Match({text.data(), text.size()}, 0, text.size(),
                       RE2::ANCHOR_START, nullptr, 0);
}

// Whether the lines of a key begin `text`, which follows a BEGIN line. They may
// be a string of JSON, of a shell or of a program.
bool BeginsWithKeyLines(std::string text) {
  static const RE2& line_end = Pattern(R"(\\+[nrt]|%0[AD]|&#x?\w+;)");
  static const RE2& sign = Pattern(R"(\\+/|\\+u002[BbFf]|%2[BF])");
  static const RE2& field =
      Pattern(R"((?:Proc-Type|DEK-Info): *\S+|)"
              R"((?:Version|Comment|Subject|Charset|Hash|x-[\w-]+): [^\n]*)");
  static const RE2& word = Pattern(R"(([^\w+/]*)([\w+/]+))");
  static const RE2& elision = Pattern(R"(\.\.\.|\xE2\x80\xA6|\[|\*\*\*)");
  RE2::GlobalReplace(&text, line_end, "\n");
  RE2::GlobalReplace(&text, sign, "/");
  RE2::GlobalReplace(&text, field, "");
  re2::StringPiece rest(text);
  std::string lines;
  size_t quoting = 0;
  bool is_whole = false;
  for (std::string gap, letters;
       lines.size() < kLongKey && RE2::Consume(&rest, word, &gap, &letters);) {
    if (RE2::PartialMatch(gap, elision)) break;
    is_whole = absl::StrContains(gap, "----") && letters == "END";
    if (is_whole) break;
    if (letters.size() >= kShortestLine && !absl::StrContains(letters, '_')) {
      lines += letters;
      quoting = 0;
    } else {
      quoting += letters.size();
      // A key's last line may be short.
      if (quoting > kMostQuoting + (lines.empty() ? 0 : kShortestLine)) break;
    }
  }
  // Neither a digest, a row of Xs nor a decoder's alphabet is a key.
  return lines.size() >= (is_whole ? kShortestKey : kLongKey) &&
         std::ranges::any_of(lines, absl::ascii_islower) &&
         std::ranges::any_of(lines, absl::ascii_isupper) &&
         !absl::StrContains(lines, "ABCDEFGHIJKLMNOPQRSTUVWXYZabc");
}

// Whether `is_secret` holds for the text from any `mark` on.
bool AnyAt(absl::string_view text, absl::string_view mark,
           absl::FunctionRef<bool(absl::string_view)> is_secret) {
  for (size_t at = text.find(mark); at != absl::string_view::npos;
       at = text.find(mark, at + 1)) {
    if (is_secret(text.substr(at, kReach))) return true;
  }
  return false;
}

// PEM of any sort, OpenSSH, ssh.com and PGP.
bool HasArmouredKey(absl::string_view text) {
  static const RE2& begin_line =
      Pattern(R"(KEY(?:(?: |\xC2?\xA0)BLOCK)? ?-{4,5})");
  static const RE2& kind =
      Pattern(R"(BEGIN[^-\n]*(?:PRIVATE|SECRET)(?: |\xC2?\xA0|%20|\+)$)");
  constexpr size_t kLongestKind = 48;
  return AnyAt(text, "KEY", [&](absl::string_view from) {
    re2::StringPiece rest(from.data(), from.size());
    const size_t before =
        std::min<size_t>(from.data() - text.data(), kLongestKind);
    return RE2::Consume(&rest, begin_line) &&
           RE2::PartialMatch({from.data() - before, before}, kind) &&
           BeginsWithKeyLines(std::string(rest.data(), rest.size()));
  });
}

// As Kubernetes and CI systems hold secrets. `mark` is how one begins there.
bool AnyInBase64(absl::string_view text, absl::string_view mark,
                 bool (*is_secret)(absl::string_view)) {
  static const RE2& lines = Pattern(R"(((?:[A-Za-z0-9+/]{4}\s*)+))");
  return AnyAt(text, mark, [&](absl::string_view from) {
    std::string encoded;
    std::string decoded;
    return RE2::PartialMatch({from.data(), from.size()}, lines, &encoded) &&
           absl::Base64Unescape(encoded, &decoded) && is_secret(decoded);
  });
}

bool HasKey(absl::string_view text) {
  struct Kind {
    absl::string_view mark;
    // From the mark on.
    const RE2& pattern;
  };
  static const std::array kKinds = {
      // PuTTY.
      Kind{"Private-Lines: ",
           Pattern(R"([\w-]+: \d+(?:\W|\\+[nr]|b")+[A-Za-z0-9+/]{40})")},
      // What `key create` writes, without its BEGIN line.
      Kind{"MC4CAQAwBQYDK2VwBCIEI", Pattern(R"([A-Za-z0-9+/]{64})")},
      // age.
      Kind{"AGE-SECRET-KEY-1", Pattern(R"([A-Z-]+1[A-Z0-9]{58})")}};
  static const RE2& private_part = Pattern(R"("d"\s*:\s*"[\w-]{43,}")");
  const bool has_json_web_key =
      absl::StrContains(text, R"("kty")") &&
      RE2::PartialMatch({text.data(), text.size()}, private_part);
  return has_json_web_key || HasArmouredKey(text) ||
         AnyInBase64(text, "LS0tLS1CRUdJTi", HasArmouredKey) ||
         std::ranges::any_of(kKinds, [&](const Kind& kind) {
           return AnyAt(text, kind.mark, [&](absl::string_view from) {
             return Begins(from, kind.pattern);
           });
         });
}

// Those of every role and of hosts, and the key that signs cookies.
bool HasToken(absl::string_view text) {
  static const RE2& token = Pattern("gfxd_[0-9a-f]{64}");
  return AnyAt(text, "gfxd_",
               [](absl::string_view from) { return Begins(from, token); });
}

// Whether a file that starts so is a key, or a store with one, in binary form.
bool StartsAsKey(absl::string_view start) {
  static const RE2& key = []() -> const RE2& {
    const std::string sequence = R"(\x30(?:[\x00-\x80]|\x81.|\x82..|\x83...))";
    const std::string pkcs = R"(\x2A\x86\x48\x86\xF7\x0D\x01)";
    const std::string pgp_packet =
        R"((?:\x94.|\x95..|\xC5[\x00-\xBF]|\xC5[\xC0-\xDF].)\x04....)";
    return Pattern(absl::StrCat(
        // PKCS #8, plain and encrypted.
        sequence, R"(\x02\x01[\x00\x01])", sequence, R"(\x06|)",  //
        sequence, sequence, R"(\x06.)", pkcs, R"((?:\x05|\x0C\x01)|)",
        // RSA and DSA; elliptic curves.
        sequence, R"(\x02\x01\x00\x02[\x40-\x82]|)",  //
        sequence, R"(\x02\x01\x01\x04[\x14-\x42]|)",
        // PKCS #12 and Java's stores, unless they hold certificates alone.
        sequence, R"(\x02\x01\x03\x30.*)", pkcs, R"(\x0C\x0A\x01[\x01\x02]|)",
        R"(\xFE\xED\xFE\xED.*\x2B\x06\x01\x04\x01\x2A\x02\x11\x01\x01|)",
        // PGP with a modulus or a curve, and GnuPG's own files.
        pgp_packet, R"((?:[\x01\x11][\x04\x08\x0C\x10]\x00|)",
        R"([\x13\x16][\x05-\x0A][\x2A\x2B])|)",
        R"((?:(?:[\w-]+: [^\n]*\n)*Key: \(|\(\d\d:)(?:protected-)?private-key)"));
  }();
  return Begins(start, key);
}

// A binary, a static library, or the MessagePack of a Tensile pack.
bool IsCode(absl::string_view path, absl::string_view start) {
  static const RE2& map = Pattern(R"([\x80-\x8F\xDE\xDF])");
  return (StartsAsBinary(start) &&
          absl::StrContains(start.substr(0, 64), '\0')) ||
         absl::StartsWith(start, "!<arch>\n/") ||
         (Begins(start, map) && RoleOf(path) != Role::kNone);
}

// Searches `start`, and then the rest of `content`.
absl::StatusOr<Secrets> Search(absl::string_view path, std::string start,
                               const ReadSome& content,
                               absl::Span<const std::string> known) {
  const bool is_code = IsCode(path, start);
  // A server's session key may be any text, so only its name tells.
  Secrets found = {.private_key = StartsAsKey(start),
                   .token = NameOf(path) == "session.key" &&
                            start.size() >= kShortestSessionKey};
  // The end of what was searched before, and then the next block.
  std::string buffer = std::move(start);
  size_t kept = 0;
  for (size_t got = buffer.size(); got > 0;) {
    const char* end = buffer.data() + kept + got;
    // What is left of UTF-16 and UTF-32 is ASCII.
    if (!is_code) end = std::remove(&buffer[kept], &buffer[kept + got], '\0');
    const absl::string_view text(buffer.data(), end - buffer.data());
    found.token |= HasToken(text) || AnyInBase64(text, "Z2Z4ZF", HasToken);
    found.known |= std::ranges::any_of(known, [&](const std::string& secret) {
      // Where there is no token at all, a known one needs no pass of its own.
      return (found.token || !HasToken(secret)) &&
             absl::StrContains(text, secret);
    });
    found.private_key |= !is_code && HasKey(text);
    if (got < kBlockSize) break;
    kept = std::min(text.size(), kReach);
    std::memmove(buffer.data(), end - kept, kept);
    buffer.resize(kReach + kBlockSize);
    ASSIGN_OR_RETURN(got, ReadFully(content, &buffer[kept], kBlockSize));
  }
  return found;
}

}  // namespace

absl::StatusOr<Secrets> FindSecrets(absl::string_view path,
                                    const ReadSome& content,
                                    absl::Span<const std::string> known) {
  ASSIGN_OR_RETURN(std::string start, ReadStart(content, kBlockSize));
  const auto method = Decompressor::MethodOf(start);
  if (!method) return Search(path, std::move(start), content, known);

  absl::Status input_status;
  Decompressor expander(
      *method,
      [&, whole = Prepend(std::move(start), content)](char* out, size_t room) {
        absl::StatusOr<size_t> got = whole(out, room);
        input_status.Update(got.status());
        return got;
      },
      Decompressor::Streams::kMany);
  uint64_t done = 0;
  // What cannot be expanded gives nothing away.
  const ReadSome expanded = [&](char* out, size_t room) {
    const size_t got =
        done < kMostExpanded ? expander.Read(out, room).value_or(0) : 0;
    done += got;
    return got;
  };
  ASSIGN_OR_RETURN(std::string inner, ReadStart(expanded, kBlockSize));
  absl::StatusOr<Secrets> found =
      Search(path, std::move(inner), expanded, known);
  RETURN_IF_ERROR(input_status);
  return found;
}

}  // namespace gfxdepot::artifact
