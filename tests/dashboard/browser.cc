#include "tests/dashboard/browser.h"

#include <google/protobuf/util/json_util.h>
#include <unistd.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "testing/matchers.h"
#include "tests/dashboard/http.h"

namespace gfxdepot::tests {
namespace {

using google::protobuf::Value;

std::string Json(const std::string& text) {
  Value value;
  value.set_string_value(text);
  std::string json;
  EXPECT_TRUE(google::protobuf::util::MessageToJsonString(value, &json).ok());
  return json;
}

Value Member(const Value& object, const std::string& name) {
  const auto& fields = object.struct_value().fields();
  return fields.contains(name) ? fields.at(name) : Value();
}

}  // namespace

Browser::Browser()
    : home_(TempFolder::Create().value()),
      // Chromium puts a socket in TMPDIR, so that must have a short path.
      driver_(Process::Start(
                  {.arguments = {"chromedriver", "--port=0"},
                   .environment = {{"HOME", home_.path()}, {"TMPDIR", "/tmp"}}})
                  .value()) {
  const std::string line = driver_.AwaitLine("successfully on port").value();
  url_ = absl::StrCat(
      "http://127.0.0.1:", std::stoi(line.substr(line.rfind(' '))), "/session");
  const Value session = Command(
      "", absl::Substitute(
              R"({"capabilities": {"alwaysMatch": {
                "goog:loggingPrefs": {"browser": "WARNING"},
                "goog:chromeOptions": {"args": [$0 $1, "--headless",
                  "--disable-gpu", "--disable-quic", "--no-first-run",
                  "--disable-background-networking", "--disable-sync",
                  "--disable-component-update", "--hide-scrollbars",
                  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]}}}})",
              geteuid() == 0 ? R"("--no-sandbox",)" : "",
              Json("--user-data-dir=" + (home_.path() / "profile").string())));
  url_ += "/" + Member(session, "sessionId").string_value();
}

Value Browser::Command(const std::string& path,
                       const std::optional<std::string>& json) {
  const HttpResponse response = Http({url_ + path, {}, json});
  EXPECT_EQ(response.status, 200) << path << " " << json.value_or("") << ": "
                                  << response.body.substr(0, 400);
  Value answer;
  EXPECT_TRUE(
      google::protobuf::util::JsonStringToMessage(response.body, &answer).ok());
  return Member(answer, "value");
}

std::string Browser::Element(const std::string& selector) {
  const Value found = Command(
      "/element", absl::Substitute(R"({"using": "css selector", "value": $0})",
                                   Json(selector)));
  return "/element/" +
         Member(found, "element-6066-11e4-a52e-4f735466cecf").string_value();
}

void Browser::Open(const std::string& url) {
  Command("/url", absl::Substitute(R"({"url": $0})", Json(url)));
}

// The driver may answer a click before the page has begun to go. So this page
// is marked, and the driver waits for one without the mark.
void Browser::Click(const std::string& selector) {
  Evaluate("document.body.id = 'left'");
  Command(Element(selector) + "/click", "{}");
  Command("/timeouts", R"({"implicit": 60000})");
  Element("body:not(#left) main");
  Command("/timeouts", R"({"implicit": 0})");
}

void Browser::Back() { Command("/back", "{}"); }

// Chromium gives the file its name when it is whole. Each round trip to the
// driver paces the wait.
std::string Browser::Download(const std::string& selector,
                              const std::string& name) {
  Command("/goog/cdp/execute",
          absl::Substitute(R"({"cmd": "Browser.setDownloadBehavior", "params":
            {"behavior": "allow", "downloadPath": $0}})",
                           Json(home_.path().string())));
  Command(Element(selector) + "/click", "{}");
  const Path file = home_.path() / name;
  const absl::Time deadline = absl::Now() + absl::Minutes(1);
  while (ReadFile(file).value_or("").empty() && absl::Now() < deadline) {
    Evaluate("0");
  }
  return ReadFile(file).value_or("no download is named " + name);
}

void Browser::Type(const std::string& selector, const std::string& text) {
  Command(Element(selector) + "/clear", "{}");
  Command(Element(selector) + "/value",
          absl::Substitute(R"({"text": $0})", Json(text)));
}

void Browser::Choose(const std::string& select_name, const std::string& value) {
  Command(
      Element(absl::Substitute("[name=$0] [value='$1']", select_name, value)) +
          "/click",
      "{}");
}

std::string Browser::Text(const std::string& selector) {
  return Evaluate(absl::Substitute(
      R"(document.querySelector($0).innerText.replace(/\s+/g, ' ').trim())",
      Json(selector)));
}

std::string Browser::Evaluate(const std::string& expression) {
  return Command("/execute/sync",
                 absl::Substitute(R"({"script": $0, "args": []})",
                                  Json("return String(" + expression + ")")))
      .string_value();
}

void Browser::Emulate(int width, int height, bool dark) {
  Command("/goog/cdp/execute",
          absl::Substitute(R"({"cmd": "Emulation.setDeviceMetricsOverride",
            "params": {"width": $0, "height": $1, "deviceScaleFactor": 1,
                       "mobile": false}})",
                           width, height));
  Command("/goog/cdp/execute",
          absl::Substitute(R"({"cmd": "Emulation.setEmulatedMedia", "params":
            {"features": [{"name": "prefers-color-scheme", "value": "$0"}]}})",
                           dark ? "dark" : "light"));
}

std::string Browser::Complaints() {
  const Value log = Command("/se/log", R"({"type": "browser"})");
  std::string text;
  for (const Value& entry : log.list_value().values()) {
    absl::StrAppend(&text, Member(entry, "message").string_value(), "\n");
  }
  return text;
}

void Browser::Screenshot(const std::string& name) {
  const char* folder = getenv("TEST_UNDECLARED_OUTPUTS_DIR");
  if (folder == nullptr) return;
  std::string png;
  ASSERT_TRUE(
      absl::Base64Unescape(Command("/screenshot", {}).string_value(), &png));
  EXPECT_OK(WriteFileDurably(Path(folder) / (name + ".png"), png));
}

}  // namespace gfxdepot::tests
