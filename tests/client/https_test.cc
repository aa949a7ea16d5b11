// Archives that are named by a URL.

#include <csignal>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "testing/packs/archive_writer.h"
#include "tests/client/fixture.h"
#include "tests/client/https_site.h"

namespace gfxdepot::tests {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr char kTag[] = "\"one\"";
constexpr char kOtherTag[] = "\"two\"";
constexpr size_t kPart = 100'000;

bool UnderWine() { return GetVariable("TEST_THE_WINDOWS_CLIENT").has_value(); }

Reply Broken(Reply reply) {
  reply.break_after = kPart;
  return reply;
}

Reply Stalled(Reply reply) {
  reply.break_after = 0;
  reply.stalls = true;
  return reply;
}

Reply RedirectTo(const std::string& url) {
  return {.status = 302, .headers = {{"Location", url}}, .body = "moved"};
}

std::vector<size_t> OffsetsAsked(const HttpsSite& site) {
  std::vector<size_t> offsets;
  for (const Asked& asked : site.asked()) offsets.push_back(asked.offset);
  return offsets;
}

class Https : public ServerTest {
 protected:
  void SetUp() override {
    ServerTest::SetUp();
    ASSERT_THAT(
        Run({"certificate", "create", "127.0.0.1", "--output", At("tls")}),
        ExitsWith(0));
    ASSERT_OK(MakeFolders(At("tmp")));
    environment_ = server().environment(
        {{"TMPDIR", At("tmp")}, {"SSL_CERT_FILE", At("tls/ca.crt")}});
    for (const char* name : {"https_proxy", "HTTPS_PROXY", "all_proxy",
                             "ALL_PROXY", "no_proxy", "NO_PROXY"}) {
      environment_[name] = std::nullopt;
    }
    tar_ = NewTar("pack.tar");
  }

  // Each has the same size, and other bytes. Nothing in a tar shows a splice.
  std::string NewTar(const std::string& name) {
    EXPECT_OK(fixtures::WriteArchive(
        At(name), fixtures::MembersOf(Pack({}, 3 * kPart)).value()));
    return ReadFile(At(name)).value();
  }

  HttpsSite Site(HttpsSite::Handler handler) {
    return {At("tls"), std::move(handler)};
  }
  HttpsSite SoundSite() {
    return Site([this](auto& asked) { return FileFor(asked, tar_, kTag); });
  }

  ProcessResult Do(const Arguments& arguments) {
    return RunGfxdepot(arguments, environment_);
  }

  std::string IdOf(const std::string& place, Arguments more = {}) {
    more.insert(more.begin(), {"inspect", "--json", place});
    const ProcessResult result = Do(more);
    EXPECT_THAT(result, ExitsWith(0));
    return OutputOf<v1::ArtifactSummary>(result).id();
  }

  // Its first answer breaks, its second stalls, and the rest are `later`'s.
  HttpsSite SiteToKillAt(HttpsSite::Handler later) {
    return Site([this, later = std::move(later)](const Asked& asked) {
      if (asked.number > 1) return later(asked);
      const Reply reply = FileFor(asked, tar_, kTag);
      return asked.number == 0 ? Broken(reply) : Stalled(reply);
    });
  }

  Process StartAndAwaitStall(const HttpsSite& site,
                             const Arguments& arguments) {
    Process process = Process::Start(Gfxdepot(arguments, environment_)).value();
    EXPECT_TRUE(site.AwaitRequests(2));
    return process;
  }

  void KillMidway(const HttpsSite& site, const Arguments& arguments) {
    Process process = StartAndAwaitStall(site, arguments);
    process.Signal(SIGKILL);
    process.Wait();
  }

  std::vector<std::string> Leftovers() { return NamesIn(At("tmp")); }
  std::string Sha256() { return Digest::Of(tar_).hex(); }

  EnvironmentChanges environment_;
  std::string tar_;
};

TEST_F(Https, EveryCommandTakesAUrlAsItTakesTheFile) {
  const HttpsSite site = SoundSite();
  const std::string id = IdOf(At("pack.tar"));
  EXPECT_EQ(IdOf(site.Url()), id);
  EXPECT_THAT(Do({"upload", site.Url(), "--dry-run"}), ExitsWith(0));
  EXPECT_THAT(Run({"artifact", "show", id}), ExitsWith(1));
  EXPECT_THAT(Do({"upload", site.Url(), "--sha256", Sha256()}), ExitsWith(0));
  EXPECT_THAT(Run({"artifact", "show", id}), ExitsWith(0));
  EXPECT_THAT(Do({"resolve", "--from", site.Url(), "--device", "gfx1030",
                  "--os", "linux"}),
              ExitsWith(0, "rocblas"));
  ASSERT_THAT(Do({"fetch", "--from", site.Url(), "--whole", "--device",
                  "gfx1030", "--os", "linux", "-o", At("out")}),
              ExitsWith(0));
  EXPECT_EQ(ReadFile(At("out/bulk")), ReadFile(At("pack1/bulk")));
  EXPECT_THAT(Leftovers(), IsEmpty());
}

TEST_F(Https, NothingIsDownloadedForACommandThatCannotUseIt) {
  const HttpsSite site = SoundSite();
  EXPECT_THAT(
      Do({"upload", site.Url(), "--token-file", NewToken("r", "reader")}),
      ExitsWith(6));
  EXPECT_THAT(Do({"agent", "--from", site.Url(), "--root", At("root")}),
              ExitsWith(2, "follows a server"));
  EXPECT_THAT(site.asked(), IsEmpty());
}

TEST_F(Https, TheChecksumHoldsForAUrlAndForAFile) {
  const HttpsSite site = SoundSite();
  for (const std::string& place : {site.Url(), At("pack.tar")}) {
    for (const std::string& right :
         {absl::AsciiStrToUpper(Sha256()), "sha256:" + Sha256(),
          Sha256() + "  pack.tar\r\n"}) {
      EXPECT_THAT(Do({"inspect", place, "--sha256", right}), ExitsWith(0));
    }
    EXPECT_THAT(Do({"upload", place, "--sha256", Digest::Of("").hex()}),
                ExitsWith(7, Sha256()));
    EXPECT_THAT(Do({"inspect", place, "--sha256", "abc"}),
                ExitsWith(2, "64 hex digits"));
  }
  EXPECT_THAT(Do({"inspect", At("pack1"), "--sha256", Sha256()}),
              ExitsWith(2, "not one file"));
  EXPECT_THAT(Do({"resolve", "--sha256", Sha256()}), ExitsWith(2, "--from"));
  EXPECT_THAT(Do({"sync", "--root", At("root"), "--sha256", Sha256()}),
              ExitsWith(2, "--from"));
  EXPECT_THAT(Leftovers(), IsEmpty());
}

TEST_F(Https, ABrokenDownloadGoesOnWhereItWas) {
  const HttpsSite site = Site([this](const Asked& asked) {
    if (asked.number == 1) return Reply{.status = 503};
    const Reply reply = FileFor(asked, tar_, kTag);
    return asked.number < 3 ? Broken(reply) : reply;
  });
  EXPECT_EQ(IdOf(site.Url()), IdOf(At("pack.tar")));
  EXPECT_THAT(OffsetsAsked(site), ElementsAre(0, kPart, kPart, 2 * kPart));
  EXPECT_EQ(site.asked().back().if_range, kTag);
}

TEST_F(Https, TheNextRunGoesOnAfterAKill) {
  // Wine gives the owner's rights to the group too.
  const int others = UnderWine() ? 07 : 077;
  const HttpsSite site =
      SiteToKillAt([this](auto& asked) { return FileFor(asked, tar_, kTag); });
  KillMidway(site, {"inspect", site.Url("/pack.tar?sig=hush")});
  ASSERT_EQ(Leftovers().size(), 1);
  for (const auto& entry : fs::recursive_directory_iterator(At("tmp"))) {
    EXPECT_EQ(static_cast<int>(entry.status().permissions()) & others, 0)
        << entry;
    EXPECT_THAT(ReadFile(entry.path()).value_or(""), Not(HasSubstr("hush")));
  }
  // Another query may be another file.
  IdOf(site.Url("/pack.tar?sig=other"));
  EXPECT_EQ(IdOf(site.Url("/pack.tar?sig=hush")), IdOf(At("pack.tar")));
  EXPECT_THAT(OffsetsAsked(site), ElementsAre(0, kPart, 0, kPart));
  EXPECT_THAT(Leftovers(), IsEmpty());
}

TEST_F(Https, WithAChecksumALinkThatIsSignedAnewResumes) {
  const HttpsSite site =
      SiteToKillAt([this](auto& asked) { return FileFor(asked, tar_, kTag); });
  KillMidway(site, {"inspect", site.Url("/p.tar?sig=1"), "--sha256", Sha256()});
  IdOf(site.Url("/p.tar?sig=2"), {"--sha256", Sha256()});
  EXPECT_THAT(OffsetsAsked(site), ElementsAre(0, kPart, kPart));
}

TEST_F(Https, AFileThatHasChangedIsNeverSpliced) {
  const std::string other = NewTar("other.tar");
  ASSERT_EQ(other.size(), tar_.size());
  for (const HttpsSite::Handler& later : std::vector<HttpsSite::Handler>{
           [&](auto& asked) { return FileFor(asked, other, kOtherTag); },
           // These ignore If-Range.
           [&](auto& asked) {
             return FileFrom(asked.offset, other, kOtherTag);
           },
           [&](auto& asked) { return FileFrom(asked.offset, other, ""); }}) {
    const HttpsSite site = SiteToKillAt(later);
    KillMidway(site, {"inspect", site.Url()});
    EXPECT_EQ(IdOf(site.Url()), IdOf(At("other.tar")));
    EXPECT_THAT(Leftovers(), IsEmpty());
  }
}

TEST_F(Https, OnlyAStrongValidatorOrAChecksumAllowsResuming) {
  const std::string day = "Tue, 01 Dec 2020 10:00:00 GMT";
  const std::string next_day = "Wed, 02 Dec 2020 10:00:00 GMT";
  struct Case {
    std::map<std::string, std::string> headers;
    Arguments flags;
    size_t second_offset;
  };
  for (const Case& one : std::vector<Case>{
           {{}, {}, 0},
           {{{"ETag", "W/\"weak\""}}, {}, 0},
           {{{"Last-Modified", day}, {"Date", day}}, {}, 0},
           {{{"Last-Modified", day}, {"Date", next_day}}, {}, kPart},
           {{}, {"--sha256", Sha256()}, kPart}}) {
    const HttpsSite site = Site([&](const Asked& asked) {
      Reply reply = FileFrom(asked.offset, tar_, "");
      reply.headers.insert(one.headers.begin(), one.headers.end());
      return asked.number == 0 ? Broken(reply) : reply;
    });
    EXPECT_EQ(IdOf(site.Url(), one.flags), IdOf(At("pack.tar")));
    EXPECT_THAT(OffsetsAsked(site), ElementsAre(0, one.second_offset));
  }
}

TEST_F(Https, AStartThatTheChecksumShowsToBeStaleIsFetchedAgain) {
  const std::string old = NewTar("old.tar");
  const HttpsSite site = Site([&](const Asked& asked) {
    return asked.number == 0 ? Broken(FileFrom(0, old, ""))
                             : FileFrom(asked.offset, tar_, "");
  });
  IdOf(site.Url(), {"--sha256", Sha256()});
  EXPECT_THAT(OffsetsAsked(site), ElementsAre(0, kPart, 0));
}

TEST_F(Https, TwoRunsAtOnceDoNotShareAFile) {
  const HttpsSite site =
      SiteToKillAt([this](auto& asked) { return FileFor(asked, tar_, kTag); });
  const Process first = StartAndAwaitStall(site, {"inspect", site.Url()});
  EXPECT_EQ(IdOf(site.Url()), IdOf(At("pack.tar")));
  EXPECT_THAT(OffsetsAsked(site), ElementsAre(0, kPart, 0));
}

TEST_F(Https, AFolderThatOthersCanWriteIsNotUsedAndAnOldOneIsRemoved) {
  const HttpsSite site =
      SiteToKillAt([this](auto& asked) { return FileFor(asked, tar_, kTag); });
  KillMidway(site, {"inspect", site.Url()});
  const fs::path folder = At("tmp/" + Leftovers().at(0));
  fs::permissions(folder, fs::perms::all);
  IdOf(site.Url());
  EXPECT_EQ(site.asked().back().offset, 0);
  fs::permissions(folder, fs::perms::owner_all);
  fs::last_write_time(folder,
                      fs::last_write_time(folder) - std::chrono::days(8));
  IdOf(site.Url("/another.tar"));
  EXPECT_THAT(Leftovers(), IsEmpty());
}

TEST_F(Https, AServerThatStallsOrNeverGetsFurtherIsGivenUp) {
  const HttpsSite stalling = Site([this](const Asked& asked) {
    const Reply reply = FileFor(asked, tar_, kTag);
    return asked.number == 0 ? Broken(reply) : Stalled(reply);
  });
  const ProcessResult stalled =
      Do({"inspect", stalling.Url(), "--stall-timeout", "1s", "--retry-time",
          "0s"});
  EXPECT_THAT(stalled, ExitsWith(5, "stalled"));
  EXPECT_THAT(stalled.errors, HasSubstr("goes on from there"));
  const HttpsSite restarting =
      Site([this](auto&) { return Broken(FileFrom(0, tar_, kTag)); });
  EXPECT_THAT(Do({"inspect", restarting.Url(), "--retry-time", "0s"}),
              ExitsWith(5, "broke"));
}

TEST_F(Https, RedirectsStayWithinHttpsAndCarryNoPasswordElsewhere) {
  const HttpsSite store = SoundSite();
  const HttpsSite plain("", [this](auto&) { return FileFrom(0, tar_, kTag); });
  const std::string plain_url = "http://" + plain.address() + "/pack.tar";
  const HttpsSite site = Site([&](const Asked& asked) {
    if (asked.target == "/loop") return RedirectTo("/loop");
    return RedirectTo(asked.target == "/down" ? plain_url : store.Url());
  });
  IdOf("https://me:hush@" + site.address() + "/pack.tar");
  EXPECT_THAT(site.asked().at(0).authorization, HasSubstr("Basic"));
  EXPECT_EQ(store.asked().at(0).authorization, "");
  EXPECT_THAT(Do({"inspect", site.Url("/down")}), ExitsWith(1, "not HTTPS"));
  EXPECT_THAT(Do({"inspect", site.Url("/loop")}), ExitsWith(1, "20 times"));
  EXPECT_THAT(Do({"inspect", plain_url, "--sha256", Sha256()}),
              ExitsWith(2, "use https://"));
  EXPECT_THAT(plain.asked(), IsEmpty());
}

TEST_F(Https, NoFailureShowsAUrlsSecrets) {
  const HttpsSite site = Site([this](const Asked& asked) -> Reply {
    if (asked.target.starts_with("/moved")) return RedirectTo("/403?sig=hush");
    if (asked.target.starts_with("/403")) return {.status = 403};
    if (asked.target.starts_with("/404")) return {.status = 404, .body = "no"};
    if (asked.target.starts_with("/cut")) {
      return Broken(FileFrom(0, tar_, kTag));
    }
    return {.body = asked.target.starts_with("/blob/")
                        ? "\n\n<!DOCTYPE html>\n<html></html>"
                        : ""};
  });
  const std::string host = "me:hush@" + site.address();
  for (const auto& [start, code, words] :
       std::vector<std::tuple<std::string, int, std::string>>{
           {"https://" + host + "/moved", 6, "HTTP 403"},
           {"https://" + host + "/404", 1, site.Url("/404: ")},
           {"https://" + host + "/cut", 5, "broke"},
           {"https://" + host + "/blob/main/a.7z", 7, "/raw/ in place of"},
           {"https://" + host + "/empty", 7, "not an archive"},
           {"https://" + host + "x/", 2, "malformed"},
           {"ftp://" + host + "/", 2, "https://"}}) {
    const ProcessResult result = Do(
        {"inspect", start + "?sig=hush#hush", "--json", "--retry-time", "0s"});
    EXPECT_THAT(result, ExitsWith(code, words));
    EXPECT_THAT(result.output + result.errors, Not(HasSubstr("hush")));
  }
}

TEST_F(Https, ARootRemembersNothingOfAUrl) {
  const HttpsSite site = SoundSite();
  ASSERT_OK(MakeFolders(At("sys")));
  EXPECT_THAT(Do({"sync", "--from", site.Url("/hush.tar?sig=hush"), "--root",
                  At("root"), "--sysfs-root", At("sys"), "--label", "a=1"}),
              ExitsWith(3, "rocblas"));
  std::string stored;
  for (const auto& entry : fs::recursive_directory_iterator(At("root"))) {
    stored += ReadFile(entry.path()).value_or("");
  }
  EXPECT_THAT(stored, HasSubstr("labels"));
  EXPECT_THAT(stored, Not(HasSubstr("hush")));
  EXPECT_THAT(Leftovers(), IsEmpty());
}

TEST_F(Https, ALoneLibraryIsNamedAsItsServerNamesIt) {
  const std::string file = At("librocblas.so.4.3");
  Write("librocblas.so.4.3",
        ReadFile(At("pack1/lib/librocblas.so.0.1")).value());
  fs::permissions(file, static_cast<fs::perms>(0644));
  const HttpsSite site = Site([&](const Asked& asked) {
    Reply reply = FileFrom(0, ReadFile(file).value(), kTag);
    if (asked.target == "/get?id=7") {
      reply.headers["Content-Disposition"] =
          "attachment; filename=\"../../librocblas.so.4.3\"";
    }
    return reply;
  });
  const ProcessResult local = Do({"inspect", file});
  EXPECT_THAT(local.output, HasSubstr("rocblas 4.3"));
  for (const char* target : {"/get?id=7", "/a/librocblas%2Eso.4.3?x=y.zip"}) {
    EXPECT_EQ(Do({"inspect", site.Url(target)}).output, local.output);
  }
}

TEST_F(Https, APrivateAuthorityIsTrustedOnlyWhenItIsNamed) {
  const HttpsSite site = SoundSite();
  ASSERT_THAT(
      Run({"certificate", "create", "127.0.0.1", "--output", At("ca2")}),
      ExitsWith(0));
  // The depot's authority does not displace the system's.
  IdOf(site.Url(), {"--ca-file", At("ca2/ca.crt")});
  environment_["SSL_CERT_FILE"] = std::nullopt;
  EXPECT_THAT(Do({"inspect", site.Url()}), ExitsWith(5, "--ca-file"));
  IdOf(site.Url(), {"--ca-file", At("tls/ca.crt")});
  EXPECT_THAT(Do({"resolve", "--from", site.Url(), "--device", "gfx1030",
                  "--os", "linux", "--ca-file", At("tls/ca.crt")}),
              ExitsWith(0));
  EXPECT_THAT(Do({"inspect", site.Url(), "--ca-file", Write("no.pem", "no")}),
              ExitsWith(2, "holds no certificate"));
  EXPECT_THAT(Leftovers(), IsEmpty());
}

TEST_F(Https, TheProxyThatAVariableNamesIsUsed) {
  const HttpsSite site = SoundSite();
  const HttpsSite proxy("", [](auto&) { return Reply{.status = 407}; });
  environment_["HTTPS_PROXY"] = "http://me:hush@" + proxy.address();
  const ProcessResult refused = Do({"inspect", site.Url()});
  EXPECT_THAT(refused,
              ExitsWith(5, UnderWine() ? "https_proxy" : "HTTPS_PROXY"));
  EXPECT_THAT(refused.errors, Not(HasSubstr("hush")));
  EXPECT_EQ(proxy.asked().at(0).target, site.address());
  environment_["no_proxy"] = "127.0.0.1";
  IdOf(site.Url());
}

}  // namespace
}  // namespace gfxdepot::tests
