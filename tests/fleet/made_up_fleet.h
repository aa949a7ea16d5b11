// Hosts that exist only as reports. They enrol and check in through the real
// API and choose as agents do, but download and run nothing.

#ifndef GFXDEPOT_TESTS_FLEET_MADE_UP_FLEET_H_
#define GFXDEPOT_TESTS_FLEET_MADE_UP_FLEET_H_

#include <string>
#include <vector>

#include "client/connection.h"
#include "proto/catalog.pb.h"
#include "testing/packs/library_writer.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {

client::ConnectionOptions AsAdmin(const TestServer& server);

// Of a new Linux host with HIP 6.4 and GPUs of these products or processors.
v1::HostReport MadeUpReport(const std::vector<std::string>& gpus);

// Reports the choice as proven and installed. With `failure` it has given wrong
// results instead, and that is the evidence.
void AddTrial(const v1::Choice& choice, const std::string& failure,
              v1::HostReport& report);

// Failures fail the test.
class MadeUpFleet {
 public:
  struct Host {
    std::string name;
    v1::HostReport report;
  };

  explicit MadeUpFleet(const TestServer& server);

  // The secret of a new token.
  std::string Token(const std::string& name, v1::Role role);
  void Upload(const fixtures::Library& library,
              const std::string& channel = "stable");
  void Block(const std::string& artifact, const std::string& processor,
             const std::string& reason);
  void OpenToPublic(const std::string& channel);
  void SetSoak(const std::string& time);

  // Its name is also its credential.
  Host Enrol(const std::string& name, const std::vector<std::string>& gpus);
  // Reports, takes what it is offered, and reports again. `failure` is
  // AddTrial's, for what is new.
  void Sync(Host& host, const std::string& failure = "");
  // Reports that it may no longer open its GPUs.
  void Break(Host& host);

  // 300 hosts and three libraries, in the middle of a rollout that has halted
  // on gfx1031. One host is broken.
  void Populate();

 private:
  template <typename Response>
  Response Call(const google::protobuf::Message& request,
                const client::CallOptions& options = {});
  v1::Offer CheckIn(const Host& host);

  const TestServer& server_;
  client::Connection admin_;
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_FLEET_MADE_UP_FLEET_H_
