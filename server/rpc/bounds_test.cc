// What bounds requests and connections, with the time in the test's hands.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <map>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/rpc/connections.h"
#include "server/rpc/intake.h"
#include "server/rpc/seats.h"
#include "testing/matchers.h"

namespace gfxdepot::server {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr size_t kMiB = size_t{1} << 20;
constexpr absl::Time kStart = absl::UnixEpoch();

class IntakeTest : public ::testing::Test {
 protected:
  Intake::Ticket Begin(const std::string& connection, bool has_token = true) {
    Intake::Ticket ticket = 0;
    intake_.Begin({connection, has_token, kStart,
                   [this, connection](const absl::Status& status) {
                     aborted_.push_back(connection + " " + ReasonOf(status));
                   }},
                  [&](Intake::Ticket given) { ticket = given; });
    intake_.Review(kStart);
    return ticket;
  }

  void Receive(const std::string& connection, size_t bytes) {
    received_[connection] += bytes;
    intake_.Review(kStart);
  }

  std::map<std::string, uint64_t> received_;
  std::vector<std::string> aborted_;
  Intake intake_{[this](const std::string& name) { return received_[name]; }};
};

TEST_F(IntakeTest, EndsAMessageThatOutgrowsItsLimit) {
  const Intake::Ticket ticket = Begin("host");
  Begin("stranger", /*has_token=*/false);
  Receive("host", kMaxRequestSize);
  Receive("stranger", 60'000);
  EXPECT_THAT(aborted_, IsEmpty());
  Receive("host", 2 * kMiB);
  Receive("stranger", 10'000);
  EXPECT_THAT(aborted_, ElementsAre("host OVER_LIMIT", "stranger OVER_LIMIT"));
  EXPECT_FALSE(intake_.End(ticket, 0));
}

TEST_F(IntakeTest, WholeMessagesOnTheSameConnectionDoNotCount) {
  Begin("proxy");
  for (int i = 0; i < 100; ++i) {
    const Intake::Ticket ticket = Begin("proxy");
    Receive("proxy", 8 * kMiB);
    EXPECT_TRUE(intake_.End(ticket, 8 * kMiB));
  }
  EXPECT_THAT(aborted_, IsEmpty());
}

TEST_F(IntakeTest, PastTheBudgetTheNewestLargeOnesGiveWay) {
  for (int i = 0; i < 7; ++i) Begin(absl::StrCat(i));
  Begin("report");
  Receive("report", 10'000);
  for (int i = 6; i >= 0; --i) Receive(absl::StrCat(i), kMaxRequestSize);
  EXPECT_THAT(aborted_, ElementsAre("6 RATE_LIMITED"));
}

TEST_F(IntakeTest, CallsWithNoTokenAreFewAndBrief) {
  Begin("host");
  for (int i = 0; i <= 256; ++i) Begin(absl::StrCat(i), /*has_token=*/false);
  EXPECT_THAT(aborted_, ElementsAre("0 RATE_LIMITED"));
  intake_.Review(kStart + absl::Minutes(2));
  EXPECT_EQ(aborted_.size(), 257);
}

TEST_F(IntakeTest, WaitingUploadsLeaveRoomForReports) {
  int uploads = 0;
  while (uploads < 100 && intake_.TryHold(8 * kMiB)) ++uploads;
  EXPECT_EQ(uploads, 18);
  EXPECT_TRUE(intake_.TryHold(10'000));
  intake_.Release(8 * kMiB + 10'000);
  EXPECT_TRUE(intake_.TryHold(8 * kMiB));
}

TEST(SeatsTest, NoAddressHasMoreThanItsShareAndAllHaveNoMoreThanAll) {
  Seats seats;
  size_t taken = 0;
  while (taken < 1000 && seats.TryTake("greedy")) ++taken;
  EXPECT_EQ(taken, Seats::kForOneAddress);
  while (taken < 1000 && seats.TryTake(absl::StrCat(taken))) ++taken;
  EXPECT_EQ(taken, Seats::kAll);
  seats.Leave("greedy");
  EXPECT_TRUE(seats.TryTake("newcomer"));
  EXPECT_FALSE(seats.TryTake("greedy"));
}

TEST(ConnectionOfTest, ReadsGrpcsNamesOfPeers) {
  EXPECT_EQ(ConnectionOf("ipv4:10.0.0.1:99"), "10.0.0.1:99");
  EXPECT_EQ(ConnectionOf("ipv6:%5B::1%5D:99"), "::1:99");
  EXPECT_EQ(ConnectionOf("ipv6:%5Bfe80::1%252%5D:99"), "fe80::1:99");
}

class ConnectionsTest : public ::testing::Test {
 protected:
  struct Pair {
    int client;
    int server;
    std::string name;
  };

  ConnectionsTest() {
    address_.sin_family = AF_INET;
    address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address_;
    EXPECT_EQ(bind(listener_, Generic(address_), size), 0);
    EXPECT_EQ(listen(listener_, 8), 0);
    getsockname(listener_, Generic(address_), &size);
  }

  static sockaddr* Generic(sockaddr_in& address) {
    return reinterpret_cast<sockaddr*>(&address);
  }

  Pair Connect() {
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in peer = {};
    socklen_t size = sizeof peer;
    EXPECT_EQ(connect(client, Generic(address_), size), 0);
    const int server = accept(listener_, Generic(peer), &size);
    EXPECT_TRUE(connections_.Add(server, kStart));
    return {client, server, absl::StrCat("127.0.0.1:", ntohs(peer.sin_port))};
  }

  static bool IsOpen(const Pair& pair) {
    char byte = 0;
    return recv(pair.server, &byte, 1, MSG_DONTWAIT) != 0;
  }

  const int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address_ = {};
  Connections connections_;
};

TEST_F(ConnectionsTest, OnlyIdleStrangersAreClosed) {
  const Pair idle = Connect();
  const Pair balancer = Connect();
  const Pair host = Connect();
  connections_.NoteToken(host.name);
  connections_.NoteActive(balancer.name, kStart + absl::Seconds(20));
  connections_.CloseStrangers(kStart + absl::Seconds(29), false);
  EXPECT_TRUE(IsOpen(idle));
  connections_.CloseStrangers(kStart + absl::Seconds(31), false);
  EXPECT_FALSE(IsOpen(idle));
  EXPECT_TRUE(IsOpen(balancer));
  connections_.CloseStrangers(kStart + absl::Seconds(31), true);
  EXPECT_FALSE(IsOpen(balancer));
  EXPECT_TRUE(IsOpen(host));
}

TEST_F(ConnectionsTest, AStrangerStaysForAsLongAsItTakesInADownload) {
  const Pair visitor = Connect();
  std::string block(16 << 10, 'x');
  for (int i = 0; i < 8; ++i) {
    ASSERT_EQ(write(visitor.server, block.data(), block.size()), block.size());
    ASSERT_EQ(recv(visitor.client, block.data(), block.size(), MSG_WAITALL),
              block.size());
  }
  // This carries the acknowledgement of all that.
  ASSERT_EQ(write(visitor.client, "x", 1), 1);
  ASSERT_EQ(read(visitor.server, block.data(), 1), 1);
  connections_.CloseStrangers(kStart + absl::Seconds(31), false);
  connections_.CloseStrangers(kStart + absl::Seconds(60), false);
  EXPECT_TRUE(IsOpen(visitor));
  connections_.CloseStrangers(kStart + absl::Seconds(62), false);
  EXPECT_FALSE(IsOpen(visitor));
}

TEST_F(ConnectionsTest, TheCostliestStrangersAreClosedAtOnce) {
  std::vector<Pair> pairs;
  for (const int calls : {1, 200, 210, 220, 230, 240, 300}) {
    pairs.push_back(Connect());
    connections_.CountCalls(pairs.back().name, calls);
  }
  const Pair host = Connect();
  connections_.CountCalls(host.name, 1000);
  connections_.NoteToken(host.name);
  connections_.CloseStrangers(kStart, false);
  for (size_t i = 0; i < pairs.size(); ++i) {
    EXPECT_EQ(IsOpen(pairs[i]), i < 5) << i;
  }
  EXPECT_TRUE(IsOpen(host));
}

TEST_F(ConnectionsTest, ASocketThatTookAStrangersNumberIsLeftAlone) {
  const Pair stranger = Connect();
  const Pair host = Connect();
  connections_.NoteToken(host.name);
  ASSERT_EQ(write(stranger.client, "x", 1), 1);
  char byte = 0;
  ASSERT_EQ(read(stranger.server, &byte, 1), 1);
  EXPECT_EQ(connections_.BytesReceived(stranger.name), 1);
  ASSERT_EQ(dup2(host.server, stranger.server), stranger.server);
  EXPECT_EQ(connections_.BytesReceived(stranger.name), std::nullopt);
  connections_.CloseStrangers(kStart + absl::Hours(1), false);
  EXPECT_TRUE(IsOpen(host));
  EXPECT_EQ(connections_.strangers(), 0);
}

}  // namespace
}  // namespace gfxdepot::server
