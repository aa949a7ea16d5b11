// The server's HTTP side, as programs see it.

#include "tests/dashboard/http.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/address.h"
#include "base/release.h"
#include "server/web/routes.h"
#include "testing/matchers.h"
#include "tests/dashboard/site.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kZip[] = "/download.zip?name=demo&gpus=gfx1031&os=linux";

using HttpTest = SiteTest;

TEST_F(HttpTest, EveryRouteAdmitsExactlyWhomItShould) {
  enum Who { kAnyone, kAnyToken, kReaders };
  const std::map<std::string, std::pair<Who, std::string>> rules = {
      {"GET /", {kReaders, ""}},
      {"GET /coverage", {kReaders, "?processor=gfx1030&library=demo"}},
      {"GET /hosts", {kReaders, ""}},
      {"GET /host", {kReaders, "?name=node"}},
      {"GET /artifacts", {kReaders, ""}},
      {"GET /artifact", {kReaders, "?id=demo"}},
      {"GET /compare", {kReaders, "?from=demo&to=demo"}},
      {"GET /rollouts", {kReaders, ""}},
      {"GET /metrics", {kReaders, ""}},
      {"GET /download", {kAnyToken, ""}},
      {"POST /download", {kAnyToken, ""}},
      {"GET /download.zip", {kAnyToken, "?name=demo&gpus=gfx1030&os=linux"}},
      {"GET /sign-in", {kAnyone, ""}},
      {"POST /sign-in", {kAnyone, ""}},
      {"POST /sign-out", {kAnyone, ""}},
      {"GET /healthz", {kAnyone, ""}},
      {"GET /style.css", {kAnyone, ""}},
      {"GET /icon.svg", {kAnyone, ""}}};
  fleet_.Upload({});
  MadeUpFleet::Host node = fleet_.Enrol("node", {"gfx1030"});
  fleet_.Sync(node);
  const std::vector<std::pair<std::string, Who>> callers = {
      {Bearer(fleet_.Token("boss", v1::ROLE_ADMIN)), kReaders},
      {Bearer(fleet_.Token("ci", v1::ROLE_PUBLISHER)), kReaders},
      {reader_, kReaders},
      {Bearer(fleet_.Token("join", v1::ROLE_HOST)), kAnyToken},
      {Bearer("node"), kAnyToken},
      {Bearer("unknown"), kAnyone},
      {"Accept: text/html", kAnyone}};

  ASSERT_EQ(server::web::Routes().size(), rules.size());
  for (const bool opened : {false, true}) {
    if (opened) fleet_.OpenToPublic("stable");
    for (const server::web::Route& route : server::web::Routes()) {
      const std::string name = absl::StrCat(route.method, " ", route.path);
      ASSERT_TRUE(rules.contains(name)) << name << " has no rule here";
      auto [needed, query] = rules.at(name);
      if (opened && needed == kAnyToken) needed = kAnyone;
      for (const auto& [header, standing] : callers) {
        SCOPED_TRACE(absl::StrCat(name, " with ", header));
        const std::string target = absl::StrCat(route.path, query);
        HttpResponse response = route.method == "GET"
                                    ? Get(target, {header})
                                    : Post(target, "token=" + token_, {header});
        const int success = name.starts_with("POST /sign") ? 303 : 200;
        const int refusal = standing == kAnyone ? 401 : 403;
        EXPECT_EQ(response.status, standing >= needed ? success : refusal)
            << response.body;
        EXPECT_THAT(response.headers["content-security-policy"],
                    HasSubstr("default-src 'none'"));
      }
    }
  }
}

TEST_F(HttpTest, ASessionIsNoTokenAndEndsWithItsToken) {
  EXPECT_EQ(Post("/sign-in", "token=wrong").status, 401);
  HttpResponse signed_in = Post(
      "/sign-in", "next=%2Fhosts%3Fstate%3Dempty&token=+" + token_ + "%0A");
  EXPECT_EQ(signed_in.headers["location"], "/hosts?state=empty");
  const std::string cookie = signed_in.headers["set-cookie"];
  EXPECT_THAT(cookie, AllOf(HasSubstr("HttpOnly"), HasSubstr("SameSite"),
                            Not(HasSubstr(token_))));
  ASSERT_OK(server_.Restart());
  EXPECT_EQ(Get("/hosts", {"Cookie: " + cookie}).status, 200);
  ASSERT_THAT(server_.Run({"token", "revoke", "viewer"}), ExitsWith(0));
  EXPECT_EQ(Get("/hosts", {"Cookie: " + cookie}).status, 401);
}

TEST_F(HttpTest, SigningInLeadsNowhereElseAndComesFromNowhereElse) {
  for (const char* next : {"//elsewhere.invalid", "/\\elsewhere.invalid",
                           "https://elsewhere.invalid", "/?\r\nX: y"}) {
    EXPECT_EQ(Post("/sign-in", "token=" + token_ + "&next=" + UrlEncode(next))
                  .headers["location"],
              "/");
  }
  EXPECT_EQ(Post("/sign-in", "token=" + token_, {"Sec-Fetch-Site: cross-site"})
                .status,
            403);
}

TEST_F(HttpTest, ThePublicSeesOneChannelAndNotThatThereAreOthers) {
  fleet_.Upload({.name = "secret"}, "internal");
  fleet_.Upload({}, "community");
  fleet_.OpenToPublic("community");
  EXPECT_THAT(Get("/download?gpu=gfx1030&os=linux").body,
              AllOf(HasSubstr("Download zip"), Not(HasSubstr("secret")),
                    Not(HasSubstr("internal"))));
  const std::string zip = "/download.zip?name=secret&gpus=gfx1030&os=linux";
  EXPECT_EQ(Get(zip).status, 404);
  EXPECT_EQ(Get(zip + "&channel=internal").status, 401);
  EXPECT_EQ(Get(zip + "&channel=internal").body, Get(zip + "&channel=x").body);
  EXPECT_EQ(Post("/download?channel=community", "channel=internal").status,
            401);
  EXPECT_EQ(Get(zip + "&channel=internal", {reader_}).status, 200);
}

TEST_F(HttpTest, ALinkWithNoArtifactResumesOnlyTheZipThatATagNames) {
  fleet_.Upload({.filler_size = 1'000'000});
  HttpResponse whole = Get(kZip, {reader_});
  const std::string same = "If-Range: " + whole.headers["etag"];
  const HttpResponse rest = Get(kZip, {reader_, "Range: bytes=700-", same});
  EXPECT_EQ(rest.status, 206);
  EXPECT_TRUE(rest.body == whole.body.substr(700));
  EXPECT_EQ(Get(kZip, {reader_, "Range: bytes=99999999-", same}).status, 416);
  EXPECT_TRUE(Get(kZip, {reader_, "Range: bytes=5-9,0-1"}).body == whole.body);
  fleet_.Upload({.version = "2.0", .filler_size = 1'000'000});
  EXPECT_EQ(Get(kZip, {reader_, "Range: bytes=700-", same}).status, 200);
  EXPECT_EQ(Get(kZip, {reader_, "Range: bytes=700-"}).status, 409);
}

TEST_F(HttpTest, ThePagesLinkResumesAfterAnUploadAndARestart) {
  fleet_.Upload({.name = "rocblas", .tensile_pack = true});
  const std::string link =
      LinkIn(Ask("gfx1031", "&os=linux&layout=ollama&rocm=6").body);
  const std::string whole = Get(link, {reader_}).body;
  // Noon on 1 January 2000, and not the time of day.
  EXPECT_EQ(whole.substr(10, 4), std::string("\0\x60\x21\x28", 4));
  fleet_.Upload({.name = "rocblas", .version = "2.0", .tensile_pack = true});
  ASSERT_OK(server_.Restart());
  const HttpResponse rest = Get(link, {reader_, "Range: bytes=5-"});
  EXPECT_EQ(rest.status, 206);
  EXPECT_TRUE(rest.body == whole.substr(5));
  ASSERT_THAT(server_.Run({"withdraw", "rocblas=1.0"}), ExitsWith(0));
  EXPECT_EQ(Get(link, {reader_, "Range: bytes=5-"}).status, 404);
}

TEST_F(HttpTest, ThePublicSeesNoReasonNoHostAndNoUntriedBuild) {
  fleet_.Upload({});
  fleet_.OpenToPublic("stable");
  MadeUpFleet::Host good = fleet_.Enrol("node-good", {"gfx1030"});
  MadeUpFleet::Host bad = fleet_.Enrol("node-bad", {"gfx1100"});
  fleet_.Sync(good);
  fleet_.Sync(bad);
  fleet_.Upload({.version = "2.0"});
  const std::string join = Bearer(fleet_.Token("join", v1::ROLE_HOST));
  const std::string new_link = LinkIn(Ask("gfx1030", "&os=linux").body);
  const std::string page = "/download?os=linux&gpu=";
  EXPECT_THAT(Get(page + "gfx1030").body,
              AllOf(HasSubstr("demo 1.0"), Not(HasSubstr("2.0"))));
  EXPECT_THAT(Get(new_link, {join}).body,
              HasSubstr("withheld by the publisher"));

  fleet_.Sync(good);
  fleet_.Sync(bad, "wrong");
  EXPECT_EQ(Get(new_link).status, 200);
  fleet_.Block("demo=1.0", "gfx1100", "ticket SEC-123");
  EXPECT_THAT(Get(page + "gfx1100", {reader_}).body, HasSubstr("node-bad"));
  for (const std::string& target :
       {page + "gfx1100",
        absl::StrReplaceAll(new_link, {{"gfx1030", "gfx1100"}}),
        std::string("/download.zip?name=demo&gpus=gfx1100&os=linux")}) {
    for (const std::string& header : {join, std::string("Accept: text/html")}) {
      EXPECT_THAT(Get(target, {header}).body,
                  AllOf(HasSubstr("withheld by the publisher"),
                        Not(HasSubstr("SEC-123")), Not(HasSubstr("node-")),
                        Not(HasSubstr("2.0"))))
          << target;
    }
  }
}

TEST_F(HttpTest, SigningOutEndsThatSessionAloneAndForGood) {
  const auto sign_in = [&] {
    return "Cookie: " +
           Post("/sign-in", "token=" + token_).headers["set-cookie"];
  };
  const std::string ended = sign_in();
  const std::string other = sign_in();
  EXPECT_EQ(Post("/sign-out", "", {ended}).status, 303);
  EXPECT_EQ(Post("/sign-out", "", {ended}).status, 303);
  EXPECT_EQ(Get("/hosts", {ended}).status, 401);
  ASSERT_OK(server_.Restart());
  EXPECT_EQ(Get("/hosts", {ended}).status, 401);
  EXPECT_EQ(Get("/hosts", {other}).status, 200);
}

TEST_F(HttpTest, TheCookieIsSecureBehindAProxyThatEndsTls) {
  const auto cookie = [&](const char* header) {
    return Post("/sign-in", "token=" + token_, {header}).headers["set-cookie"];
  };
  EXPECT_THAT(cookie("X-Forwarded-Proto: http"), Not(HasSubstr("Secure")));
  for (const char* header :
       {"X-Forwarded-Proto: https", "Forwarded: for=a;proto=https",
        "Origin: https://depot.example"}) {
    EXPECT_THAT(cookie(header), HasSubstr("; Secure")) << header;
  }
}

TEST_F(HttpTest, BadRequestsAreToldWhatIsWrong) {
  const std::string huge(3'000'000, 'x');
  EXPECT_THAT(Post("/sign-in", huge).body, HasSubstr("2 MiB"));
  EXPECT_EQ(Post("/sign-in", huge, {"Transfer-Encoding: chunked"}).status, 413);
  EXPECT_EQ(Get("/healthz", std::vector(100, "X-Pad: " + huge.substr(0, 1000)))
                .status,
            400);
  EXPECT_EQ(Get("/nowhere").status, 404);
  EXPECT_EQ(Get("/host?name=absent", {reader_}).status, 404);
  for (const char* target :
       {"/?family=RDNA9", "/?channel=%00", "/hosts?state=fine", "/hosts?page=x",
        "/hosts?seen=soon", "/download.zip?gpus=%ff",
        "/download?gpu=780M&os=x"}) {
    EXPECT_EQ(Get(target, {reader_}).status, 400) << target;
  }
}

TEST_F(HttpTest, MetricsCountTheFleet) {
  fleet_.Upload({});
  for (const char* gpu : {"gfx1030", "gfx1031", "gfx906"}) {
    MadeUpFleet::Host host = fleet_.Enrol(gpu, {gpu});
    fleet_.Sync(host, host.name == "gfx1031" ? "wrong" : "");
  }
  const std::string metrics = Get("/metrics", {reader_}).body;
  for (const char* line : {R"(hosts{channel="stable",state="proven"} 1)",
                           R"(hosts{channel="stable",state="unproven"} 0)",
                           R"(gap_hosts{channel="stable"} 2)",
                           R"(artifacts{channel="stable"} 1)"}) {
    EXPECT_THAT(metrics, HasSubstr(absl::StrCat("\ngfxdepot_", line, "\n")));
  }
  EXPECT_THAT(metrics, HasSubstr(R"(library_failed_hosts{channel="stable",)"
                                 R"(gfx_target="gfx1031",library="demo"} 1)"));
  EXPECT_THAT(metrics, HasSubstr(ReleaseVersion()));
}

TEST_F(HttpTest, HealthFollowsTheStoreAndKeepsItsPathsPrivate) {
  EXPECT_EQ(Get("/healthz").body, "ok\n");
  ASSERT_OK(RemoveTree(server_.data() / "store"));
  ASSERT_OK(server_.process().AwaitLine("the store fails"));
  const HttpResponse sick = Get("/healthz");
  EXPECT_EQ(sick.status, 503);
  EXPECT_THAT(sick.body, Not(HasSubstr(server_.data().string())));
}

TEST_F(HttpTest, ASecondServerCannotShareThePort) {
  const TempFolder data = TempFolder::Create().value();
  EXPECT_THAT(
      RunGfxdepot({"serve", "--data", data.path(), "--listen", "127.0.0.1:0",
                   "--http", server_.http_url().substr(strlen("http://"))}),
      ExitsWith(1, "--http"));
}

TEST_F(HttpTest, AnAddressThatSendsNothingDoesNotKeepOthersOut) {
  const Address address =
      Address::Parse(server_.http_url().substr(strlen("http://"))).value();
  const sockaddr_in from = {AF_INET, 0, {htonl(INADDR_LOOPBACK + 1)}, {}};
  const sockaddr_in to = {
      AF_INET, htons(address.port()), {htonl(INADDR_LOOPBACK)}, {}};
  std::vector<pollfd> idle(200);
  for (pollfd& one : idle) {
    one = {socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), POLLIN, 0};
    ASSERT_EQ(
        bind(one.fd, reinterpret_cast<const sockaddr*>(&from), sizeof from), 0);
    ASSERT_EQ(
        connect(one.fd, reinterpret_cast<const sockaddr*>(&to), sizeof to), 0);
  }
  EXPECT_EQ(Get("/healthz").status, 200);
  // The answer did not wait until some of them had timed out.
  EXPECT_EQ(poll(idle.data(), idle.size(), 0), 0);
  for (const pollfd& one : idle) close(one.fd);
}

TEST(HttpsTest, OnlyAClientWithTheSitesCertificateGetsIn) {
  const TempFolder folder = TempFolder::Create().value();
  const Path site = folder.path() / "site";
  const Path other = folder.path() / "other";
  for (const Arguments& arguments :
       {Arguments{"--output", site, "127.0.0.1"},
        Arguments{"--output", site, "--client", "pc"},
        Arguments{"--output", other, "--client", "pc"}}) {
    Arguments command = {"certificate", "create"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    ASSERT_THAT(RunGfxdepot(command), ExitsWith(0));
  }
  // The server's files are as if they had been pasted from a web page.
  const auto pasted = [&](const std::string& name) {
    Path copy = folder.path() / name;
    EXPECT_OK(WriteFileDurably(
        copy, "\xEF\xBB\xBF" +
                  absl::StrReplaceAll(ReadFile(site / name).value(),
                                      {{"\n", "\r\n"}, {" ", "\xC2\xA0"}})));
    return copy;
  };
  const TestServer server =
      TestServer::Start({.flags = {"--tls-cert", pasted("server.crt"),
                                   "--tls-key", pasted("server.key"),
                                   "--tls-client-ca", pasted("ca.crt")}})
          .value();
  EXPECT_THAT(server.Run({"token", "list", "--ca-file", site / "ca.crt",
                          "--client-cert", site / "client-pc.crt",
                          "--client-key", site / "client-pc.key"}),
              ExitsWith(0));
  HttpRequest request = {
      .url = server.http_url() + "/sign-in",
      .body = "token=" + UrlEncode(ReadFile(server.admin_token_file()).value()),
      .ca = site / "ca.crt"};
  EXPECT_EQ(Http(request).status, 0);
  request.certificate = other / "client-pc.crt";
  request.key = other / "client-pc.key";
  EXPECT_EQ(Http(request).status, 0);
  request.certificate = site / "client-pc.crt";
  request.key = site / "client-pc.key";
  EXPECT_THAT(Http(request).headers["set-cookie"], HasSubstr("; Secure"));
}

}  // namespace
}  // namespace gfxdepot::tests
