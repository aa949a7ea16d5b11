// A real server and real agents, each with HIP on a simulated driver.

#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/channels.pb.h"
#include "proto/hosts.pb.h"
#include "proto/sync.pb.h"
#include "testing/simulation/simulated_host.h"
#include "testing/simulation/test_library.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::tests {
namespace {

using simulation::Flaw;
using simulation::SimulatedHost;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::StartsWith;

struct Machine {
  Path Root() const { return host.sysfs_root().parent_path() / "root"; }

  Arguments Command(const std::string& verb) const {
    return {verb,           "--host-name",     name,    "--root", Root(),
            "--sysfs-root", host.sysfs_root(), "--json"};
  }

  // The release of the test library in the live tree; 0 if there is none.
  int Release() const {
    for (int release = 1; release <= 3; ++release) {
      const Path lib = Root() / "rocblas/current/lib";
      if (Exists(lib / absl::StrCat("librocblas.so.0.", release))) {
        return release;
      }
    }
    return 0;
  }

  std::string name;
  SimulatedHost host;
  std::optional<Process> agent = {};
};

class FleetTest : public ::testing::Test {
 protected:
  Machine& Add(const std::string& name, const std::string& processor) {
    return machines_.emplace_back(name,
                                  SimulatedHost::Create({processor}).value());
  }

  void StartAgent(Machine& machine) {
    machine.agent =
        Process::Start(
            Gfxdepot(machine.Command("agent"),
                     server_.environment(machine.host.environment())))
            .value();
  }

  void Publish(const simulation::TestLibrary& library) {
    const TempFolder folder = TempFolder::Create().value();
    ASSERT_OK(WriteTestLibrary(folder.path(), library));
    ASSERT_THAT(server_.Run({"upload", folder.path()}), ExitsWith(0));
  }

  template <typename Message>
  Message Ask(Arguments arguments) const {
    arguments.emplace_back("--json");
    return OutputOf<Message>(server_.Run(arguments));
  }

  // The stage of each processor in that version's rollout, and its counts.
  std::map<std::string, std::string> Progress(const std::string& version) {
    std::map<std::string, std::string> progress;
    const auto list = Ask<v1::ListRolloutsResponse>({"rollout", "list"});
    for (const v1::Rollout& rollout : list.rollouts()) {
      if (rollout.version() != version) continue;
      for (const v1::ProcessorRollout& one : rollout.processors()) {
        progress[one.processor()] =
            absl::StrCat(v1::ProcessorRollout::Stage_Name(one.stage()), " +",
                         one.passed(), " -", one.failed());
      }
    }
    return progress;
  }

  // The version that each host has reported as proven, by name.
  std::vector<std::string> ProvenVersions() const {
    std::vector<std::string> versions;
    const auto list = Ask<v1::ListHostsResponse>({"host", "list"});
    for (const v1::Host& host : list.hosts()) {
      for (const v1::Installation& one : host.report().installations()) {
        if (one.proven()) versions.push_back(one.version());
      }
    }
    return versions;
  }

  // The deadline only turns a hang into a failure with the agents' logs.
  template <typename Look, typename Matcher>
  void Await(Look look, const Matcher& matcher) {
    const absl::Time deadline = absl::Now() + absl::Minutes(5);
    while (!::testing::Value(look(), matcher) && absl::Now() < deadline) {
      absl::SleepFor(absl::Milliseconds(250));
    }
    std::string logs;
    for (const Machine& machine : machines_) {
      absl::StrAppend(&logs, machine.name, ":\n", machine.agent->Transcript());
    }
    ASSERT_THAT(look(), matcher) << logs;
  }

  TestServer server_ = TestServer::Start().value();
  std::list<Machine> machines_;
};

TEST_F(FleetTest, ABuildThatIsBadOnOneProcessorHaltsThereAndReachesTheRest) {
  Publish({.release = 1});
  // gfx1031 runs gfx1030's code under an override.
  for (const std::string processor : {"gfx1030", "gfx1031", "gfx906"}) {
    for (const char* suffix : {"-a", "-b", "-c"}) {
      StartAgent(Add(processor + suffix, processor));
    }
  }
  const auto versions = [&] { return ProvenVersions(); };
  ASSERT_NO_FATAL_FAILURE(Await(versions, std::vector<std::string>(9, "0.1")));

  Publish({.release = 2,
           .flaw = Flaw::kWrongResults,
           .flawed_processor = "gfx906"});
  Await([&] { return Progress("0.2"); },
        ElementsAre(Pair("gfx1030", "COMPLETE +3 -0"),
                    Pair("gfx1031", "COMPLETE +3 -0"),
                    Pair("gfx906", "HALTED +0 -1")));
  EXPECT_THAT(versions(), ElementsAre("0.2", "0.2", "0.2", "0.2", "0.2", "0.2",
                                      "0.1", "0.1", "0.1"));
  int tried = 0;
  for (const Machine& machine : machines_) {
    const bool spared = machine.name.starts_with("gfx906");
    EXPECT_EQ(machine.Release(), spared ? 1 : 2) << machine.name;
    const auto answer =
        Ask<v1::GetHostResponse>({"host", "show", machine.name});
    tried += spared && std::ranges::count(answer.history(), "0.2",
                                          &v1::ValidationResult::version) > 0;
  }
  EXPECT_EQ(tried, 1);

  // A mended build gets through on every processor.
  Publish({.release = 3});
  Await(versions, std::vector<std::string>(9, "0.3"));
  for (Machine& machine : machines_) {
    EXPECT_EQ(machine.Release(), 3) << machine.name;
    machine.agent->Signal(SIGTERM);
    EXPECT_THAT(machine.agent->Wait(), ExitsWith(0));
  }
}

TEST_F(FleetTest, ACutOfTheRealRocrandLaunchesItsKernels) {
  const Path whole =
      std::filesystem::canonical("/usr/lib/x86_64-linux-gnu/librocrand.so.1");
  ASSERT_THAT(server_.Run({"upload", whole}), ExitsWith(0));
  const Machine& machine = Add("one", "gfx1030");
  Arguments sync = machine.Command("sync");

  // Nothing executes them, so the stream that they should write stays zero.
  const ProcessResult refused = server_.Run(sync, machine.host.environment());
  EXPECT_THAT(refused, ExitsWith(4));
  const auto report = OutputOf<v1::SyncReport>(refused);
  ASSERT_EQ(report.results_size(), 1);
  const v1::ValidationResult& result = report.results(0);
  EXPECT_EQ(result.outcome(), v1::OUTCOME_WRONG_RESULT);
  EXPECT_THAT(result.evidence(), HasSubstr("philox"));
  EXPECT_THAT(result.loaded_files(),
              Contains(StartsWith((machine.Root() / "rocrand/").string())));
  EXPECT_THAT(machine.host.LaunchedKernels(), Contains(HasSubstr("rocrand")));
  EXPECT_FALSE(Exists(machine.Root() / "rocrand/current"));

  sync.insert(sync.end(), {"--no-validate", "--retry"});
  ASSERT_THAT(server_.Run(sync, machine.host.environment()), ExitsWith(0));
  struct stat cut{};
  const Path installed = machine.Root() / "rocrand/current" / whole.filename();
  ASSERT_EQ(stat(installed.c_str(), &cut), 0);
  EXPECT_EQ(cut.st_size, std::filesystem::file_size(whole));
  EXPECT_LT(cut.st_blocks * 512, cut.st_size * 0.9);
}

}  // namespace
}  // namespace gfxdepot::tests
