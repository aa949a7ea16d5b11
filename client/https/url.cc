#include "client/https/url.h"

#include <curl/curl.h>
#include <re2/re2.h>

#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace gfxdepot::client {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

constexpr size_t kLongestName = 200;

std::string TextOf(CURLU* url, CURLUPart part = CURLUPART_URL) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  return text == nullptr ? "" : CurlText(text, curl_free).get();
}

std::string Decoded(const std::string& text) {
  int size = 0;
  const CurlText bytes(
      curl_easy_unescape(nullptr, text.c_str(), text.size(), &size), curl_free);
  return {bytes.get(), static_cast<size_t>(size)};
}

// Empty if it names no file.
std::string NameInDisposition(const std::string& header) {
  static const RE2& encoded =
      *new RE2(R"((?i)(?:^|;)\s*filename\*\s*=\s*"?[\w-]*'[\w-]*'([^;"]+))",
               RE2::Latin1);
  static const RE2& plain = *new RE2(
      R"re((?i)(?:^|;)\s*filename\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*)))re",
      RE2::Latin1);
  std::string name;
  if (RE2::PartialMatch(header, encoded, &name)) return Decoded(name);
  std::string bare;
  RE2::PartialMatch(header, plain, &name, &bare);
  return Decoded(absl::StrReplaceAll(name, {{"\\\"", "\""}}) + bare);
}

// Empty if nothing is left. A long name keeps its end, which tells its kind.
std::string SafeName(std::string name) {
  static const RE2& unsafe = *new RE2(R"([<>:"|?*])");
  static const RE2& edges = *new RE2(R"(^[. ]+|[. ]+$)");
  name.erase(0, name.find_last_of("/\\") + 1);
  if (name.size() > kLongestName) name.erase(0, name.size() - kLongestName);
  name = Printable(ValidUtf8(name));
  RE2::GlobalReplace(&name, unsafe, "_");
  RE2::GlobalReplace(&name, edges, "");
  return name;
}

}  // namespace

bool IsUrl(absl::string_view place) {
  static const RE2& scheme = *new RE2(R"(^\s*[A-Za-z][A-Za-z0-9+.-]+://)");
  return RE2::PartialMatch({place.data(), place.size()}, scheme);
}

std::string WithoutSecrets(absl::string_view place) {
  if (!IsUrl(place)) return std::string(place);
  const absl::StatusOr<Url> url = Url::Parse(place);
  return url.ok() ? url->shown() : "the URL";
}

absl::StatusOr<Url> Url::Parse(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (absl::StartsWithIgnoreCase(text, "http://")) {
    return absl::InvalidArgumentError(
        "plain http:// is refused, as anyone on the way could read the request "
        "and change the code; use https://, or download the file yourself and "
        "give its path");
  }
  if (!absl::StartsWithIgnoreCase(text, "https://")) {
    return absl::InvalidArgumentError(
        "only a URL that starts with https:// can be downloaded; for any "
        "other, download the file yourself and give its path");
  }
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(
      curl_url(), curl_url_cleanup);
  // A browser shows spaces as they are, and people copy that.
  const std::string escaped = absl::StrReplaceAll(text, {{" ", "%20"}});
  if (const CURLUcode code =
          curl_url_set(parts.get(), CURLUPART_URL, escaped.c_str(), 0)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the URL is malformed (", curl_url_strerror(code),
                     "); copy the link again, and put it in quotes"));
  }
  const auto without = [&](std::initializer_list<CURLUPart> dropped) {
    for (const CURLUPart part : dropped) {
      curl_url_set(parts.get(), part, nullptr, 0);
    }
    return TextOf(parts.get());
  };
  Url url;
  url.host_ = TextOf(parts.get(), CURLUPART_HOST);
  url.whole_ = without({CURLUPART_FRAGMENT});
  url.resource_ =
      without({CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_OPTIONS});
  url.shown_ = without({CURLUPART_QUERY});
  // Some servers keep a session's id after a semicolon.
  url.shown_ = ValidUtf8(url.shown_.substr(0, url.shown_.find(';')));
  return url;
}

std::string Url::LastSegment() const {
  return Decoded(shown_.substr(shown_.rfind('/') + 1));
}

std::string FileNameOf(absl::string_view disposition, const Url& given,
                       const Url& last) {
  std::string name = SafeName(NameInDisposition(std::string(disposition)));
  if (!name.empty()) return name;
  name = SafeName(given.LastSegment());
  // Such as "latest", which only leads to a file.
  if (!absl::StrContains(name, '.')) name = SafeName(last.LastSegment());
  return name.empty() ? "download" : name;
}

}  // namespace gfxdepot::client
