// Callers that would fill a server's memory, or its table of open files.

#include <arpa/inet.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <list>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tests/harness/test_server.h"
#include "tests/server/raw_call.h"

namespace gfxdepot::tests {
namespace {

constexpr int64_t kMiB = 1 << 20;
constexpr char kReflection[] =
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";

std::string BigEndian(uint64_t number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

uint32_t NumberOf(absl::string_view bytes) {
  uint32_t number = 0;
  for (const uint8_t byte : bytes) number = number << 8 | byte;
  return number;
}

// As much of HTTP/2 as it takes to leave requests unfinished, which no gRPC
// library will do.
class BareClient {
 public:
  explicit BareClient(const std::string& server) {
    sockaddr_in address = {};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(std::stoi(server.substr(server.rfind(':') + 1)));
    EXPECT_EQ(
        connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address),
        0);
    const timeval patience = {.tv_sec = 20, .tv_usec = 0};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    Write("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    Send(kSettings, 0, 0, "");
  }
  ~BareClient() { close(socket_); }

  // Sends all but the last byte of each, as fast as the server allows. Returns
  // how many bytes it took before it had ended them all; -1 if it keeps any.
  int64_t Offer(const std::string& path, int calls, int64_t size,
                const std::string& token = "") {
    const std::string headers = HeadersOf(path, token);
    for (int stream = 1; stream < 2 * calls; stream += 2) {
      Send(kHeaders, /*flags=*/4, stream, headers);
      Send(kData, 0, stream, BigEndian(size, 5));
      window_ -= 5;
      streams_[stream] = {kFirstWindow - 5, size - 1};
    }
    int64_t sent = 0;
    while (!streams_.empty()) {
      for (auto& [id, stream] : streams_) sent += Fill(id, stream);
      if (!Receive()) return errno == EAGAIN ? -1 : sent;
    }
    return sent;
  }

  // Whole calls, whose answers it gives the server no room to send.
  void CallAndNeverListen(const std::string& path, int calls) {
    Send(kSettings, 0, 0,
         BigEndian(/*INITIAL_WINDOW_SIZE*/ 4, 2) + BigEndian(0, 4));
    for (int stream = 1; stream < 2 * calls; stream += 2) {
      Send(kHeaders, /*flags=*/4, stream, HeadersOf(path, ""));
      Send(kData, /*flags=*/1, stream, BigEndian(0, 5));
    }
  }

  // The start of a header that is said to be 256 MiB long.
  void SendEndlessHeader(int64_t size) {
    Send(kHeaders, 0, 1, BigEndian(1, 2) + "x\x7f\xff\xff\xff\x7f");
    for (; size > 0; size -= 16'384) {
      Send(kContinuation, 0, 1, std::string(16'384, 'x'));
    }
  }

  // False if the server leaves the connection open.
  bool AwaitClose() const {
    char byte = 0;
    ssize_t size = 1;
    while (size > 0) size = recv(socket_, &byte, 1, 0);
    return size == 0 || errno == ECONNRESET;
  }

 private:
  enum Type {
    kData,
    kHeaders,
    kReset = 3,
    kSettings,
    kPing = 6,
    kWindow = 8,
    kContinuation
  };
  static constexpr int64_t kFirstWindow = 65'535;
  struct Stream {
    int64_t window;
    int64_t left;
  };

  static std::string HeadersOf(const std::string& path,
                               const std::string& token) {
    std::string headers;
    for (const auto& [name, value] :
         std::vector<std::pair<std::string, std::string>>{
             {":method", "POST"},
             {":scheme", "http"},
             {":path", path},
             {":authority", "depot"},
             {"te", "trailers"},
             {"content-type", "application/grpc"},
             {"authorization", "Bearer " + token}}) {
      absl::StrAppend(&headers, BigEndian(name.size(), 2), name,
                      BigEndian(value.size(), 1), value);
    }
    return headers;
  }

  void Write(const std::string& bytes) const {
    send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  void Send(Type type, int flags, int stream, const std::string& payload) {
    Write(BigEndian(payload.size(), 3) + BigEndian(type << 8 | flags, 2) +
          BigEndian(stream, 4) + payload);
  }

  int64_t Fill(int id, Stream& stream) {
    int64_t sent = 0;
    while (true) {
      const int64_t size =
          std::min({window_, stream.window, stream.left, int64_t{16'384}});
      if (size <= 0) return sent;
      Send(kData, 0, id, std::string(size, 'x'));
      for (int64_t* rest : {&window_, &stream.window, &stream.left}) {
        *rest -= size;
      }
      sent += size;
    }
  }

  bool Read(std::string& bytes) const {
    return bytes.empty() || recv(socket_, bytes.data(), bytes.size(),
                                 MSG_WAITALL) == std::ssize(bytes);
  }

  bool Receive() {
    errno = 0;
    std::string head(9, 0);
    if (!Read(head)) return false;
    std::string payload(NumberOf(head.substr(0, 3)), 0);
    if (!Read(payload)) return false;
    const int id = NumberOf(head.substr(5));
    const auto type = static_cast<Type>(head[3]);
    const bool first_flag = (head[4] & 1) != 0;
    if (type == kReset || (type == kHeaders && first_flag)) streams_.erase(id);
    if (type == kPing && !first_flag) Send(kPing, 1, 0, payload);
    if (type == kSettings && !first_flag) Send(kSettings, 1, 0, "");
    if (type == kWindow && id == 0) window_ += NumberOf(payload);
    if (type == kWindow && streams_.contains(id)) {
      streams_[id].window += NumberOf(payload);
    }
    return true;
  }

  const int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int64_t window_ = kFirstWindow;
  std::map<int, Stream> streams_;
};

class Load : public ::testing::Test {
 protected:
  int64_t Offer(const std::string& path, int calls, int64_t size,
                const std::string& token = "") {
    return BareClient(server_.address()).Offer(path, calls, size, token);
  }

  TestServer server_ = TestServer::Start().value();
};

TEST_F(Load, WithNoTokenARequestIsRefusedBeforeItIsRead) {
  for (const char* path :
       {"/gfxdepot.v1.Hosts/CheckIn", "/gfxdepot.v1.Pieces/PutPieces",
        "/gfxdepot.v1.Artifacts/CommitArtifact", "/no.such.Service/Method"}) {
    const int64_t taken = Offer(path, 60, 15 * kMiB);
    EXPECT_TRUE(taken >= 0 && taken < 4 * kMiB) << path << ": " << taken;
  }
  EXPECT_THAT(server_.Run({"coverage"}), ExitsWith(0));
}

TEST_F(Load, ARequestThatIsReadIsEndedAtItsLimit) {
  const std::string admin(
      absl::StripAsciiWhitespace(ReadFile(server_.admin_token_file()).value()));
  for (const char* path :
       {"/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch",
        kReflection, "/gfxdepot.v1.Pieces/PutPieces"}) {
    EXPECT_GT(Offer(path, 1, 1024 * kMiB, admin), 0) << path;
    EXPECT_GT(Offer(path, 60, 15 * kMiB, admin), 0) << path;
  }
  EXPECT_THAT(server_.Run({"coverage"}), ExitsWith(0));
  EXPECT_THAT(RawCall(server_.address(), "/grpc.health.v1.Health/Check", ""),
              IsOkAndHolds(kServing));
}

TEST_F(Load, AStrangerThatHoldsMemoryInOtherWaysIsCutOff) {
  for (const char* path : {"/grpc.health.v1.Health/Check", kReflection}) {
    BareClient deaf(server_.address());
    deaf.CallAndNeverListen(path, 1000);
    EXPECT_TRUE(deaf.AwaitClose()) << path;
  }
  BareClient endless(server_.address());
  endless.SendEndlessHeader(16 * kMiB);
  EXPECT_TRUE(endless.AwaitClose());
  EXPECT_THAT(server_.Run({"coverage"}), ExitsWith(0));
}

TEST_F(Load, ItServesAgainAfterRunningOutOfFiles) {
  const rlimit few = {200, 200};
  ASSERT_EQ(prlimit(server_.process().id(), RLIMIT_NOFILE, &few, nullptr), 0);
  // They stay open, and it is the server that closes them.
  std::list<BareClient> idle;
  for (int i = 0; i < 300; ++i) idle.emplace_back(server_.address());
  ASSERT_OK(server_.process().AwaitLine("open files"));
  for (BareClient& client : idle) ASSERT_TRUE(client.AwaitClose());
  EXPECT_OK(AwaitHealth(server_.address(), true));
  EXPECT_THAT(server_.Run({"coverage"}), ExitsWith(0));
}

}  // namespace
}  // namespace gfxdepot::tests
