// The limits on connections, met with bare sockets on loopback.

#include "server/web/web_server.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <deque>
#include <string>

#include "absl/strings/str_cat.h"
#include "server/upkeep/installation.h"
#include "testing/matchers.h"

namespace gfxdepot::server {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr char kHealth[] = "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n";

// A client at 127.0.0.`host` that has sent `text`.
class Peer {
 public:
  Peer(const WebServer& server, uint32_t host, const std::string& text) {
    const sockaddr_in from = {
        AF_INET, 0, {htonl(INADDR_LOOPBACK - 1 + host)}, {}};
    const sockaddr_in to = {
        AF_INET, htons(server.port()), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(
        bind(socket_, reinterpret_cast<const sockaddr*>(&from), sizeof from),
        0);
    EXPECT_EQ(
        connect(socket_, reinterpret_cast<const sockaddr*>(&to), sizeof to), 0);
    Send(text);
  }
  ~Peer() { close(socket_); }

  bool Send(const std::string& text) const {
    return send(socket_, text.data(), text.size(), MSG_NOSIGNAL) >= 0;
  }

  // Whether an answer or the connection's end comes within `milliseconds`.
  bool Hears(int milliseconds) const {
    pollfd watched = {socket_, POLLIN, 0};
    return poll(&watched, 1, milliseconds) == 1;
  }

  // All until the connection's end.
  std::string Answer() const {
    std::string answer;
    std::array<char, 4096> part;
    for (ssize_t size; (size = read(socket_, part.data(), part.size())) > 0;) {
      answer.append(part.data(), size);
    }
    return answer;
  }

 private:
  const int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

class WebServerTest : public testing::Test {
 protected:
  WebServerTest() {
    rlimit files = {};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }

  std::unique_ptr<WebServer> Start(absl::Duration arrival = absl::Hours(1)) {
    return WebServer::Start(*backend_, {.address = {},
                                        .tls = {},
                                        .cache_folder = folder_.path() / "web",
                                        .zip_cache_bytes = 0,
                                        .arrival_time = arrival})
        .value();
  }

  const TempFolder folder_ = TempFolder::Create().value();
  const std::unique_ptr<Backend> backend_ =
      OpenOrCreate({.data = folder_.path()}, {}).value();
};

TEST_F(WebServerTest, SlowClientsOfManyAddressesKeepNobodyOut) {
  const auto server = Start();
  std::deque<Peer> slow;
  for (uint32_t i = 0; i < 300; ++i) {
    slow.emplace_back(*server, 2 + i % 5,
                      i % 2 == 0 ? "GET /healthz HTTP/1.1\r\nHo"
                                 : "POST /sign-in HTTP/1.1\r\nHost: x\r\n"
                                   "Content-Length: 9\r\n\r\ntok");
  }
  EXPECT_THAT(Peer(*server, 2, kHealth).Answer(), EndsWith("ok\n"));
  for (const Peer& peer : slow) ASSERT_FALSE(peer.Hears(0));
  slow.front().Send("st: x\r\n\r\n");
  EXPECT_THAT(slow.front().Answer(), EndsWith("ok\n"));
}

TEST_F(WebServerTest, AnAddressHasAtMost560Connections) {
  const auto server = Start();
  std::deque<Peer> crowd;
  while (crowd.size() < 563) crowd.emplace_back(*server, 2, "");
  // Accepted in order, but by several threads: so wait for any three to end.
  const auto closed = [&](int milliseconds) {
    return std::ranges::count_if(
        crowd, [&](const Peer& peer) { return peer.Hears(milliseconds); });
  };
  for (int look = 0; look < 30 && closed(0) < 3; ++look) closed(1);
  EXPECT_THAT(Peer(*server, 3, kHealth).Answer(), EndsWith("ok\n"));
  EXPECT_EQ(closed(0), 3);
}

TEST_F(WebServerTest, ARequestThatKeepsTricklingIsDropped) {
  const auto server = Start(absl::Milliseconds(100));
  const Peer peer(*server, 2, "GET /healthz HTTP/1.1\r\nX: ");
  int bytes = 0;
  while (bytes < 1000 && peer.Send("x") && !peer.Hears(50)) ++bytes;
  ASSERT_LT(bytes, 1000);
  EXPECT_EQ(peer.Answer(), "");
}

TEST_F(WebServerTest, OnlySoManyLargeFormsAreHeldAndSmallOnesStillPass) {
  const auto server = Start();
  const auto form = [](size_t size, size_t missing) {
    return absl::StrCat("POST /sign-in HTTP/1.1\r\nHost: x\r\nContent-Length: ",
                        size + missing, "\r\n\r\n", std::string(size, 'x'));
  };
  // The server reads each peer in its own time, so ask until it has.
  const auto becomes = [&](const char* status, const auto& before_each) {
    for (int attempt = 0; attempt < 400; ++attempt) {
      before_each();
      if (Peer(*server, 3, form(40'000, 0)).Answer().starts_with(status)) {
        return true;
      }
    }
    return false;
  };
  std::deque<Peer> held;
  // A question takes a place too, so one of these may be turned away for it.
  EXPECT_TRUE(becomes("HTTP/1.1 503",
                      [&] { held.emplace_back(*server, 2, form(40'000, 1)); }));
  EXPECT_GE(held.size(), 64);
  EXPECT_THAT(Peer(*server, 3, form(100, 0)).Answer(),
              StartsWith("HTTP/1.1 401"));
  EXPECT_TRUE(becomes("HTTP/1.1 401", [&] { held.clear(); }));
}

TEST_F(WebServerTest, CompressesForThoseWhoAskAndSendsNoBodyForHead) {
  const auto server = Start();
  const auto ask = [&](const char* method, const char* header) {
    const std::string answer =
        Peer(*server, 2,
             absl::StrCat(method, " /style.css HTTP/1.1\r\nHost: x\r\n", header,
                          "\r\n"))
            .Answer();
    const size_t end = answer.find("\r\n\r\n") + 4;
    return std::pair(answer.substr(0, end), answer.substr(end));
  };
  const std::string plain = ask("GET", "").second;
  const auto [headers, packed] = ask("GET", "Accept-Encoding: br, gzip\r\n");
  EXPECT_THAT(headers, HasSubstr("Content-Encoding: gzip"));
  const Path file = folder_.path() / "style.gz";
  ASSERT_OK(WriteFileDurably(file, packed));
  gzFile in = gzopen(file.string().c_str(), "r");
  std::string unpacked(plain.size() + 1, '\0');
  unpacked.resize(gzread(in, unpacked.data(), unpacked.size()));
  gzclose(in);
  EXPECT_LT(packed.size(), plain.size());
  EXPECT_EQ(unpacked, plain);
  EXPECT_THAT(ask("HEAD", ""), testing::Pair(HasSubstr("200 OK"), ""));
}

}  // namespace
}  // namespace gfxdepot::server
