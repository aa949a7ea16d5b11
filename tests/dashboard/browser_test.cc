// The pages as people see them. Screenshots land in the test's outputs.zip.

#include "tests/dashboard/browser.h"

#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "testing/matchers.h"
#include "tests/dashboard/http.h"
#include "tests/fleet/made_up_fleet.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class BrowserTest : public testing::Test {
 protected:
  void Open(const std::string& target) {
    browser_.Open(server_.http_url() + target);
  }

  void SignIn(const std::string& target) {
    browser_.Emulate(1200, 900, /*dark=*/false);
    Open(target);
    browser_.Screenshot("sign-in");
    browser_.Type("[name=token]", fleet_.Token("viewer", v1::ROLE_READER));
    browser_.Click("main button");
    // Chromium notes the status 401 of the form.
    browser_.Complaints();
  }

  // Shows the page on a phone in the dark, and on a desktop in the light.
  void Inspect(const std::string& name) {
    SCOPED_TRACE(name);
    std::set<std::string> backgrounds;
    for (const bool phone : {true, false}) {
      browser_.Emulate(phone ? 375 : 1200, phone ? 1400 : 880, phone);
      browser_.Evaluate("scrollTo(0, 0)");
      browser_.Screenshot(name + (phone ? "-phone" : ""));
      EXPECT_EQ(browser_.Evaluate(
                    "[document.documentElement, ...document.querySelectorAll("
                    "'.card')].some(box => box.scrollWidth > box.clientWidth)"),
                "false");
      backgrounds.insert(
          browser_.Evaluate("getComputedStyle(document.body).backgroundColor"));
    }
    EXPECT_EQ(backgrounds.size(), 2U);
    EXPECT_EQ(browser_.Complaints(), "");
  }

  std::string Rows() {
    return browser_.Evaluate("document.querySelector('tbody').rows.length");
  }

  static std::string Cell(const std::string& processor,
                          const std::string& library) {
    return absl::StrCat("a[href$='processor=", processor, "&library=", library,
                        "']");
  }

  TestServer server_ = TestServer::Start().value();
  MadeUpFleet fleet_{server_};
  Browser browser_;
};

TEST_F(BrowserTest, ANewServerSaysWhatToDoNext) {
  SignIn("/");
  EXPECT_THAT(browser_.Text("main"), HasSubstr("gfxdepot upload"));
  EXPECT_EQ(browser_.Evaluate("document.cookie"), "");
  Inspect("first-run");
  fleet_.Upload({});
  Open("/");
  EXPECT_THAT(browser_.Text("main"), AllOf(Not(HasSubstr("gfxdepot upload")),
                                           HasSubstr("gfxdepot agent")));
  EXPECT_THAT(browser_.Text(Cell("gfx1031", "demo")), HasSubstr("substitute"));
  browser_.Click("header button");
  Open("/");
  EXPECT_EQ(browser_.Text("h1"), "Sign in");
}

TEST_F(BrowserTest, AnAdminFindsWhatIsWrongInAFleetOfHundreds) {
  fleet_.Populate();
  SignIn("/");
  EXPECT_EQ(browser_.Text(".tiles"),
            "300 Live hosts 299 Proven 1 Failing 7 With a gap");
  EXPECT_THAT(browser_.Text(Cell("gfx1201", "rocblas")),
              HasSubstr("6 uncovered"));
  EXPECT_THAT(browser_.Text("#gaps"), HasSubstr("no code for gfx1201"));
  EXPECT_THAT(
      browser_.Text(".halt"),
      AllOf(HasSubstr("rocblas 6.4.1 on gfx1031"),
            HasSubstr("where the CPU has 41.5"), HasSubstr("37 hosts wait"),
            HasSubstr("gfxdepot rollout resume"),
            HasSubstr("gfxdepot rollout abort"), HasSubstr("gfxdepot block")));
  Inspect("coverage");
  browser_.Click(".halt [href$='count=waiting']");
  EXPECT_EQ(Rows(), "37");
  browser_.Back();
  browser_.Click(".halt [href^='/host?']");
  EXPECT_THAT(browser_.Text("main"),
              AllOf(HasSubstr("desk-01"), HasSubstr("where the CPU has 41.5")));
  Inspect("host");

  Open("/");
  browser_.Click(".tiles [href$='gap=1']");
  EXPECT_EQ(Rows(), "7");
  Open("/");
  browser_.Click(Cell("gfx1031", "rocblas"));
  EXPECT_THAT(browser_.Text("main"), AllOf(HasSubstr("Installed 6.3.3"),
                                           HasSubstr("Failed here 6.4.1")));
  Inspect("cell");

  browser_.Click("nav [href='/rollouts']");
  EXPECT_THAT(browser_.Text("main"), HasSubstr("gfx1031 ✕halted"));
  Inspect("rollouts");
  browser_.Click("nav [href='/artifacts']");
  Inspect("artifacts");
  browser_.Click("tbody a");
  EXPECT_EQ(browser_.Text("h1"), "rocblas 6.4.1");
  Inspect("artifact");
  browser_.Click(".jump button");
  EXPECT_THAT(browser_.Text(".sides"), HasSubstr("+ gfx906"));
  Inspect("compare");

  browser_.Click("nav [href='/hosts']");
  Inspect("hosts");
  browser_.Type("[name=label]", "site=fra");
  browser_.Click(".filters button");
  browser_.Click("[rel=next]");
  EXPECT_EQ(Rows(), "20");
  browser_.Type("[name=processor]", "gxf1030");
  browser_.Click(".filters button");
  EXPECT_THAT(browser_.Text("[role=alert]"), HasSubstr("gxf1030"));
  EXPECT_EQ(browser_.Evaluate("document.querySelector('[name=label]').value"),
            "site=fra");
}

TEST_F(BrowserTest, ASoakHoldsTheOthersBackAndABrokenHostIsAGap) {
  fleet_.Upload({});
  std::vector<MadeUpFleet::Host> hosts;
  for (const char* name : {"broken", "canary", "next"}) {
    fleet_.Sync(hosts.emplace_back(fleet_.Enrol(name, {"gfx1030"})));
  }
  fleet_.Break(hosts[0]);
  fleet_.SetSoak("6h");
  fleet_.Upload({.version = "1.1"});
  fleet_.Sync(hosts[1]);
  fleet_.Sync(hosts[2]);

  SignIn("/rollouts");
  EXPECT_THAT(
      browser_.Text("tbody"),
      AllOf(HasSubstr("soaking"), HasSubstr("1 waiting"), HasSubstr("canary")));
  Inspect("soak");
  browser_.Click("[href$='count=waiting']");
  browser_.Click("tbody a");
  EXPECT_THAT(browser_.Text("main"),
              AllOf(HasSubstr("next"), HasSubstr("Waiting for demo 1.1")));
  Inspect("host-waiting");

  Open("/");
  EXPECT_THAT(browser_.Text(Cell("gfx1030", "demo")),
              AllOf(HasSubstr("2 of 3"), HasSubstr("1.1 due"),
                    HasSubstr("1 broken"), HasSubstr("no permission")));
  EXPECT_THAT(browser_.Text("#gaps"), HasSubstr("no permission"));
  Inspect("coverage-broken");
  browser_.Click(Cell("gfx1030", "demo"));
  Inspect("cell-broken");
  browser_.Click("[href$='count=broken']");
  EXPECT_EQ(Rows(), "1");
  EXPECT_THAT(browser_.Text("tbody"), HasSubstr("/dev/kfd: Permission denied"));
  Inspect("hosts-broken");
}

class DownloadBrowserTest : public BrowserTest {
 protected:
  void SetUp() override {
    fleet_.Upload({.name = "rocblas",
                   .version = "6.2.4",
                   .targets = {"gfx1012", "gfx1031", "gfx1032"},
                   .os = "windows",
                   .tensile_pack = true});
    fleet_.OpenToPublic("stable");
    Open("/download");
  }

  void Ask(const std::string& text) {
    browser_.Type("[name=gpu]", text);
    browser_.Click("#ask button");
  }
};

TEST_F(DownloadBrowserTest, AStrangerFindsTheirDownload) {
  Open("/sign-in");
  browser_.Click("main [href='/download']");
  Inspect("download-form");
  browser_.Choose("layout", "hip-sdk");
  Ask("Radeon RX 6750 GRE\nRadeon RX 5500 XT");
  Inspect("download-uncertain");
  browser_.Click("#gpus .pick");
  EXPECT_THAT(browser_.Text("#gpus"),
              AllOf(HasSubstr("gfx1031 RDNA2 ●native"),
                    HasSubstr("gfx1012 RDNA1 ●native")));
  Inspect("download");
  browser_.Emulate(375, 800, /*dark=*/false);
  EXPECT_EQ(
      browser_.Evaluate("[...document.querySelectorAll('input, select, button, "
                        ".button')].filter(one => one.offsetHeight > 0 && "
                        "one.offsetHeight < 44).length"),
      "0");

  // The button follows the form, though the answer has not been asked for anew.
  browser_.Choose("layout", "ollama");
  EXPECT_THAT(
      browser_.Download(".zip button", "ollama-rocblas-6.2.4-gfx1012.zip"),
      HasSubstr("lib/ollama/rocm/rocblas.dll"));
}

TEST_F(DownloadBrowserTest, GoesBackToTheEarlierAnswer) {
  browser_.Choose("layout", "ollama");
  Ask("RX 6700 XT");
  Inspect("download-engine");
  Ask("RX 5500 XT");
  EXPECT_THAT(browser_.Text("#verdict h2"), HasSubstr("gfx1012 with this zip"));
  Inspect("download-ollama");
  browser_.Back();
  EXPECT_THAT(browser_.Text("#verdict h2"),
              HasSubstr("engine to use your gfx1031"));
  browser_.Click("#others [name=os]");
  EXPECT_THAT(browser_.Text("#verdict"),
              HasSubstr("HSA_OVERRIDE_GFX_VERSION=10.3.0"));
  Inspect("download-setting");
  browser_.Choose("os", "windows");
  Ask("Radeon 680M");
  Inspect("download-nothing");
}

TEST_F(BrowserTest, OtherPeoplesTextStaysText) {
  const std::string text =
      R"("'></textarea></title><img id=planted src=x onerror=alert(1)>&amp;{{X}})" +
      std::string(100, 'w');
  fleet_.Upload({});
  MadeUpFleet::Host host = fleet_.Enrol("node", {"gfx1030", "gfx1100"});
  host.report.mutable_devices(0)->set_name(text);
  host.report.mutable_devices(0)->add_notes(text);
  host.report.set_agent_version(text);
  (*host.report.mutable_labels())["rack"] = text;
  v1::Installation& installed = *host.report.add_installations();
  installed.set_name(text);
  installed.set_version(text);
  installed.set_artifact_id(text);
  fleet_.Sync(host);
  fleet_.Upload({.version = "1.1"});
  fleet_.Sync(host, text);
  fleet_.Block("demo=1.0", "gfx1030", text);
  fleet_.Block("demo=1.1", "gfx1030", text);

  SignIn("/hosts?label=rack%3D" + UrlEncode(text));
  EXPECT_THAT(browser_.Text("tbody"), HasSubstr("rack=" + text));
  for (const std::string& target :
       {std::string("/coverage?processor=gfx1030&library=demo"),
        std::string("/host?name=node"), std::string("/artifact?id=demo%3D1.0"),
        "/download?gpu=RX+6800" + UrlEncode(" " + text),
        "/?library=" + UrlEncode(text), std::string("/hosts")}) {
    SCOPED_TRACE(target);
    Open(target);
    EXPECT_THAT(browser_.Text("main") +
                    browser_.Evaluate("document.forms.ask?.gpu.value"),
                HasSubstr(text));
    EXPECT_EQ(browser_.Evaluate("document.querySelector('#planted')"), "null");
    Inspect("text");
  }
  for (const std::string& target :
       {std::string("/"), std::string("/rollouts"), std::string("/artifacts"),
        "/host?name=" + UrlEncode(text), "/artifact?id=" + UrlEncode(text)}) {
    Open(target);
    EXPECT_EQ(browser_.Evaluate("document.querySelector('#planted')"), "null");
  }
}

}  // namespace
}  // namespace gfxdepot::tests
