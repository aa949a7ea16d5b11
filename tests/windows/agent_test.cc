// A Windows host of a server on Linux.

#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "testing/packs/library_writer.h"
#include "tests/client/relay.h"
#include "tests/windows/pc.h"

namespace gfxdepot::tests {
namespace {

using simulation::Flaw;
using ::testing::HasSubstr;
using ::testing::Not;

// A server on Linux that has TLS and asks for a client's certificate.
class Agent : public WindowsPc {
 protected:
  void SetUp() override {
    for (const Arguments& names : {Arguments{"127.0.0.1", "depot.invalid"},
                                   Arguments{"--client", "pc"}}) {
      Arguments create = {"certificate", "create", "--output", tls_};
      create.insert(create.end(), names.begin(), names.end());
      ASSERT_THAT(RunGfxdepot(create), ExitsWith(0));
    }
    ASSERT_OK_AND_ASSIGN(
        server_,
        TestServer::Start({.flags = {"--tls-cert", tls_ / "server.crt",
                                     "--tls-key", tls_ / "server.key",
                                     "--tls-client-ca", tls_ / "ca.crt"}}));
    ASSERT_THAT(Admin({"token", "create", "join", "--role", "host", "--output",
                       work_ / "join.token"}),
                ExitsWith(0));
  }

  ProcessResult Admin(Arguments arguments) const {
    arguments.insert(arguments.end(), {"--ca-file", tls_ / "ca.crt",
                                       "--client-cert", tls_ / "client-pc.crt",
                                       "--client-key", tls_ / "client-pc.key"});
    return server_->Run(arguments);
  }

  void Upload(int release, Flaw flaw = Flaw::kNone,
              const Arguments& flags = {}) const {
    Arguments upload = {"upload", Pack(release, flaw), "--version",
                        absl::StrCat("0.", release)};
    upload.insert(upload.end(), flags.begin(), flags.end());
    ASSERT_THAT(Admin(upload), ExitsWith(0));
  }

  // With the flags that lead to the server, but for those in `instead`.
  Arguments Calling(Arguments words,
                    std::map<std::string, std::string> instead = {}) const {
    instead.insert({{"--server", server_->address()},
                    {"--token-file", "join.token"},
                    {"--ca-file", R"(tls\ca.crt)"},
                    {"--client-cert", R"(tls\client-pc.crt)"},
                    {"--client-key", R"(tls\client-pc.key)"}});
    for (const auto& [flag, value] : instead) {
      if (!value.empty()) words.insert(words.end(), {flag, value});
    }
    return words;
  }

  // Each look is a call to the server, so this does not spin.
  void AwaitCoverage(const std::string& text) const {
    const absl::Time end = absl::Now() + absl::Minutes(2);
    while (!absl::StrContains(Admin({"coverage"}).output, text)) {
      ASSERT_LT(absl::Now(), end)
          << Admin({"coverage"}).output
          << ReadFile(local_ / "gfxdepot/agent.log").value_or("");
    }
  }

  const Path tls_ = work_ / "tls";
  std::optional<TestServer> server_;
};

TEST_F(Agent, TakesARolloutOverTlsAndShowsAsProven) {
  Upload(2);
  // Its waits are longer than this, so they last only by its pings.
  ASSERT_OK_AND_ASSIGN(
      Process agent,
      Process::Start(Exe(Calling({"agent", "--stall-timeout", "3s"}))));
  ASSERT_OK(agent.AwaitLine("installed 0.2 (proven on gfx1103"));
  AwaitCoverage("native 0.2 (1 proven)");
  EXPECT_THAT(agent.AwaitLine("stall", absl::Seconds(5)),
              StatusIs(absl::StatusCode::kDeadlineExceeded));

  Upload(3, Flaw::kWrongResults);
  ASSERT_OK(agent.AwaitLine("wrong result"));
  Upload(4);
  ASSERT_OK(agent.AwaitLine("switched from 0.2 to 0.4"));
  AwaitCoverage("native 0.4 (1 proven)");
  EXPECT_THAT(Admin({"host", "list", "--json"}), ExitsWith(0, "windows"));
  // Wine keeps a file's rights as its mode, and gives the owner's to the group.
  const Path own = local_ / "gfxdepot/libraries/.gfxdepot";
  EXPECT_EQ(ExamineEntry(own / "credential")->mode & 07, 0);
  EXPECT_NE(ExamineEntry(own / "state.json")->mode & 07, 0);

  agent.Signal(SIGINT);
  EXPECT_THAT(agent.Wait(absl::Minutes(1)), ExitsWith(0, "stopped"));
}

TEST_F(Agent, AfterATimeOutNoFurtherBuildIsTriedInThatRound) {
  Upload(2, Flaw::kNone, {"--no-rollout"});
  Upload(3, Flaw::kHang, {"--no-rollout"});
  const ProcessResult first = Do(Calling({"sync", "--check-timeout", "10s"}));
  EXPECT_THAT(first, ExitsWith(4, "No other build was tried"));
  EXPECT_THAT(first.errors, Not(HasSubstr("0.2")));
  EXPECT_THAT(Do(Calling({"sync"})), ExitsWith(0, "installed 0.2"));
}

TEST_F(Agent, OneCommandMakesItStartByItself) {
  const auto at_sign_in = [&] {
    return Run(
        UnderWine({"reg", "query",
                   R"(HKCU\Software\Microsoft\Windows\CurrentVersion\Run)",
                   "/v", "gfxdepot"}));
  };
  ASSERT_OK(fixtures::Put(work_ / "bad.token", "gfxd_0"));
  EXPECT_THAT(
      Do(Calling({"agent", "--autostart"}, {{"--token-file", "bad.token"}})),
      ExitsWith(6));
  EXPECT_THAT(at_sign_in(), ExitsWith(1));

  Upload(2);
  ASSERT_THAT(Do(Calling({"agent", "--autostart"})), ExitsWith(0, "agent.log"));
  AwaitCoverage("native 0.2 (1 proven)");

  // Signing out ends every process, and the join token is no longer needed.
  ASSERT_OK(RemoveFile(work_ / "join.token"));
  ASSERT_THAT(Run(UnderWine({"wineboot", "--kill", "--force"})), ExitsWith(0));
  Upload(3);
  ASSERT_THAT(at_sign_in(),
              ExitsWith(0, R"("C:\work\gfxdepot.exe" autostart run)"));
  ASSERT_OK_AND_ASSIGN(Process keeper,
                       Process::Start(Exe({"autostart", "run"})));
  AwaitCoverage("native 0.3 (1 proven)");

  ASSERT_THAT(Do({"autostart", "off"}), ExitsWith(0));
  EXPECT_THAT(keeper.Wait(absl::Minutes(1)), ExitsWith(0));
  EXPECT_THAT(at_sign_in(), ExitsWith(1));
  EXPECT_THAT(ReadFile(local_ / "gfxdepot/agent.log"),
              IsOkAndHolds(HasSubstr("installed 0.2")));
  EXPECT_THAT(Do({"sync"}), ExitsWith(0, "0.3"));
}

TEST_F(Agent, EachFaultOfTlsIsNamed) {
  Upload(2);
  const auto resolve = [&](const std::map<std::string, std::string>& instead) {
    return Do(Calling({"resolve", "--device", "gfx1103"}, instead));
  };
  EXPECT_THAT(resolve({{"--client-cert", ""}, {"--client-key", ""}}),
              ExitsWith(5, "give --client-cert"));
  EXPECT_THAT(resolve({{"--client-key", R"(tls\server.key)"}}),
              ExitsWith(5, "cannot be used"));
  ASSERT_OK_AND_ASSIGN(const auto proxy,
                       Relay::Start(server_->address(), /*as_proxy=*/true));
  environment_["no_proxy"] = environment_["NO_PROXY"] = std::nullopt;
  environment_["grpc_proxy"] = "http://" + proxy->address();
  EXPECT_THAT(resolve({{"--server", "other.invalid:1"}}),
              ExitsWith(5, "another name"));
  EXPECT_THAT(resolve({{"--ca-file", ""}}), ExitsWith(5, "not trusted"));

  ASSERT_THAT(Run(UnderWine({Built("program.exe"), "trust", R"(tls\ca.crt)"})),
              ExitsWith(0));
  EXPECT_THAT(resolve({{"--ca-file", ""}}), ExitsWith(0, "0.2"));
}

TEST_F(Agent, GoesThroughTheProxyOfAVariableOrOfTheSettings) {
  Upload(2);
  ASSERT_OK_AND_ASSIGN(const auto proxy,
                       Relay::Start(server_->address(), /*as_proxy=*/true));
  // Only the proxy can lead to that name.
  const Arguments resolve = Calling({"resolve", "--device", "gfx1103"},
                                    {{"--server", "depot.invalid:1"}});
  environment_["no_proxy"] = environment_["NO_PROXY"] = std::nullopt;
  environment_["grpc_proxy"] = "http://" + proxy->address();
  EXPECT_THAT(Do(resolve), ExitsWith(0, "0.2"));

  for (const char* name : {"grpc_proxy", "https_proxy", "http_proxy",
                           "HTTPS_PROXY", "HTTP_PROXY"}) {
    environment_[name] = std::nullopt;
  }
  const auto set = [&](const char* name, const char* type,
                       const std::string& value) {
    return Run(UnderWine(
        {"reg", "add",
         R"(HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings)",
         "/f", "/v", name, "/t", type, "/d", value}));
  };
  ASSERT_THAT(set("ProxyServer", "REG_SZ", proxy->address()), ExitsWith(0));
  ASSERT_THAT(set("ProxyEnable", "REG_DWORD", "1"), ExitsWith(0));
  EXPECT_THAT(Do(resolve), ExitsWith(0, "0.2"));
  EXPECT_THAT(set("ProxyEnable", "REG_DWORD", "0"), ExitsWith(0));
}

}  // namespace

}  // namespace gfxdepot::tests
