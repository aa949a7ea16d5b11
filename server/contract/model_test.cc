// A small fleet under random events, with the real handlers on one side and the
// real planner on the other. The model keeps its own account of what has been
// done, and after each event holds the server to it. A failure prints the
// story.

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>

#include "absl/strings/str_cat.h"
#include "policy/channel/rollout.h"
#include "server/contract/deployment.h"
#include "server/fleet/fleet_handlers.h"
#include "server/publish/publish_handlers.h"
#include "testing/text_proto.h"

namespace gfxdepot::server {
namespace {

using Names = std::set<std::string>;
using Progress = v1::ProcessorRollout;

constexpr int kEvents = 120;
constexpr std::array kProcessors = {"gfx906", "gfx1030"};

// A build on one processor.
struct Fate {
  bool wrong = false;
  bool hangs = false;
  bool blocked = false;
  // The rest is of its present rollout.
  bool was_complete = false;
  // Hosts that have ever proven it, and those whose proof still counts.
  Names ever_proven = {};
  Names proven = {};
  // Turns that ended in a hang, by host.
  std::multiset<std::string> hung = {};
};

struct Build {
  bool listed = true;
  bool published = true;
  bool paused = false;
  std::map<std::string, Fate> on = {};
};

struct Node {
  TestHost host;
  bool broken = false;
  // Until time passes.
  bool down = false;
  int pin = 0;
  std::set<int> failed = {};
};

class Model : public Deployment, public ::testing::WithParamInterface<int> {
 protected:
  Model() {
    EXPECT_OK(UpdateChannel(
        Admin(), Text(absl::StrCat("update_mask { paths: 'soak_seconds' } "
                                   "channel { soak_seconds: ",
                                   soaks_ ? 600 : 0, " }"))));
    Publish(1);
    for (int i = 0; i < 8; ++i) {
      Node& node = nodes_.emplace_back(
          NewHost(absl::StrCat("n", i), kProcessors[i % 2]));
      node.host.report.set_skips_validation(i == 7);
      Round(node);
    }
  }

  int Below(int count) { return static_cast<int>(random_() % count); }
  Node& AnyNode() { return nodes_[Below(std::ssize(nodes_))]; }
  // Mostly one of the latest.
  int AnyVersion() { return std::max<int>(1, std::ssize(builds_) - Below(3)); }
  static std::string Named(int version) {
    return absl::StrCat("artifact: 'rocblas=", version, "' ");
  }
  static int Running(const Node& node) {
    return node.host.current ? std::stoi(node.host.running()) : 0;
  }
  Fate& FateOf(int version, const Node& node) {
    return builds_[version].on[node.host.processor()];
  }

  template <typename... Words>
  void Tell(const Words&... words) {
    absl::StrAppend(&story_, absl::StrCat(words...), "\n");
  }

  std::map<int, v1::Rollout> Rollouts() {
    std::map<int, v1::Rollout> by_version;
    const auto all = AllRollouts(Admin(), "").value();
    for (const auto& one : all) by_version[std::stoi(one.version())] = one;
    return by_version;
  }

  // The newest that the node may run. For `passed`, without a canary's turn.
  int Best(const Node& node, bool passed) {
    const auto rollouts = Rollouts();
    for (int version = std::ssize(builds_); version > 0; --version) {
      const Build& build = builds_[version];
      if (!build.published || FateOf(version, node).blocked ||
          node.failed.contains(version) ||
          (node.pin != 0 && node.pin != version)) {
        continue;
      }
      if (version == Running(node) || !rollouts.contains(version)) {
        return version;
      }
      const Progress& progress =
          policy::ProgressOf(rollouts.at(version), node.host.processor());
      if (!build.paused && progress.halt_reason().empty() &&
          (!passed || progress.passed_canary())) {
        return version;
      }
    }
    return 0;
  }

  // Events.

  void Publish(int version) {
    Build& build = builds_[version];
    Tell("publish ", version);
    if (build.listed && !build.on.empty()) {
      ASSERT_OK(Promote(Admin(), Text(Named(version))));
    } else {
      Upload(absl::StrCat(version), {kProcessors.begin(), kProcessors.end()});
    }
    build = {.on = build.on};
    for (const char* processor : kProcessors) {
      Fate& fate = build.on[processor];
      fate = {fate.wrong, fate.hangs, fate.blocked, false, fate.ever_proven};
    }
  }

  void UploadNext() {
    const int version = std::ssize(builds_) + 1;
    Publish(version);
    for (auto& [processor, fate] : builds_[version].on) {
      const int luck = Below(7);
      fate.wrong = luck == 0;
      fate.hangs = luck == 1;
      Tell("  on ", processor,
           fate.wrong   ? " wrong"
           : fate.hangs ? " hangs"
                        : " sound");
    }
  }

  void Steer(const std::string& action) {
    const int version = AnyVersion();
    auto rollouts = Rollouts();
    if (!SteerRollout(Admin(),
                      Text(Named(version) + kForce + "action: " + action))
             .ok()) {
      return;
    }
    Tell(action, " ", version);
    Build& build = builds_[version];
    for (auto& [processor, fate] : build.on) {
      if (action == "RESUME" && !build.paused &&
          !policy::ProgressOf(rollouts[version], processor)
               .halt_reason()
               .empty()) {
        fate.hung.clear();
      }
    }
    build.paused = action == "PAUSE";
    build.published = action != "ABORT";
  }

  // Takes a build from hosts in one of three ways, or gives it back.
  v1::ChangeResponse Disturb() {
    const int version = AnyVersion();
    Build& build = builds_[version];
    const std::string processor = kProcessors[Below(2)];
    const int way = Below(5);
    if (!build.listed || (!build.published && way < 3)) {
      Publish(version);
      return Text("rollout_started: true");
    }
    if (way < 3) {
      Tell(way == 0 ? "delete " : "withdraw ", version);
      build.published = false;
      build.listed = way != 0;
      return (way == 0 ? DeleteArtifact(Admin(), Text(Named(version) + kForce))
                       : Withdraw(Admin(), Text(Named(version) + kForce)))
          .value();
    }
    const bool blocked = build.on[processor].blocked ^= true;
    Tell(blocked ? "block " : "unblock ", version, " on ", processor);
    return SetBlock(Admin(), Text(absl::StrCat(
                                 Named(version), kForce, "remove: ", !blocked,
                                 " block { reason: 'bad' processor: '",
                                 processor, "' }")))
        .value();
  }

  void Pin(Node& node) {
    const int version = node.pin == 0 ? AnyVersion() : 0;
    if (version != 0 && !builds_[version].listed) return;
    Tell("pin ", node.host.name, " to ", version);
    node.pin = version;
    ASSERT_OK(SetPin(
        Admin(),
        Text(absl::StrCat(kForce, "pin { name: 'rocblas' host: '",
                          node.host.name, "' version: '",
                          version == 0 ? "" : absl::StrCat(version), "' }"))));
  }

  void RollBackOrRelease(Node& node) {
    if (node.down || node.broken) return;
    Tell("rollback or release on ", node.host.name);
    if (const int left = Running(node); node.host.RollBack()) {
      if (left != 0) FateOf(left, node).proven.erase(node.host.name);
    } else {
      node.host.Release();
    }
    Round(node);
  }

  void Wipe(Node& node) {
    if (node.down || node.broken) return;
    Tell("wipe ", node.host.name);
    node.host.Wipe();
    node.failed.clear();
    const int passed = Best(node, /*passed=*/true);
    if (passed != 0 && node.pin == 0 && !node.host.report.skips_validation()) {
      EXPECT_EQ(Wanted(node.host), absl::StrCat(passed)) << "for a wiped host";
      v1::ResolveRequest request;
      *request.mutable_profile() = node.host.report.profile();
      EXPECT_EQ(Resolve(Admin(), request)->choices(0).version(),
                absl::StrCat(passed));
    }
    Round(node);
  }

  void SetBroken(Node& node, bool broken) {
    if (node.broken == broken || node.host.report.skips_validation()) return;
    Tell(node.host.name, broken ? " breaks" : " is mended");
    node.broken = broken;
    auto& results = *node.host.report.mutable_results();
    results.erase(std::remove_if(results.begin(), results.end(),
                                 [](const auto& one) {
                                   return one.subject() ==
                                          v1::SUBJECT_OWN_KERNELS;
                                 }),
                  results.end());
  }

  void PassTime() {
    Tell("time passes");
    Pass(settings_.turn_timeout);
    for (Node& node : nodes_) node.down = false;
  }

  // One `sync`. Returns whether the node tried anything.
  bool Round(Node& node) {
    if (node.down) return false;
    TestHost& host = node.host;
    now_ += absl::Seconds(1);
    EXPECT_OK(CheckIn(host));
    const int had = Running(node);
    host.KeepToBlocks();
    const v1::Choice choice = host.Choice();
    const int version =
        choice.version().empty() ? 0 : std::stoi(choice.version());
    const bool tries = version != 0 && version != had;
    if (tries) Try(node, choice, version);
    if (node.down) return true;
    // An agent takes a blocked build out whatever has become of its plan.
    host.KeepToBlocks();
    if (Running(node) != 0 && FateOf(Running(node), node).blocked) {
      EXPECT_TRUE(tries && Running(node) == had)
          << host.name << " stays on a blocked build";
      host.previous = std::exchange(host.current, std::nullopt);
      host.Release();
    }
    Leave(host);
    return tries || Running(node) != had;
  }

  void Try(Node& node, const v1::Choice& choice, int version) {
    TestHost& host = node.host;
    Tell(host.name, " tries ", version);
    Fate& fate = FateOf(version, node);
    const auto rollouts = Rollouts();
    const bool rolls_out = rollouts.contains(version);
    EXPECT_FALSE(fate.blocked);
    EXPECT_FALSE(builds_[version].paused) << "a host starts on a paused build";
    EXPECT_FALSE(rolls_out &&
                 !policy::ProgressOf(rollouts.at(version), host.processor())
                      .halt_reason()
                      .empty())
        << "a host starts on a halted build";
    const bool validates = !host.report.skips_validation();
    troubled_ |= validates && (fate.wrong || fate.hangs);
    if (node.broken) {
      host.Try(choice, v1::OUTCOME_WRONG_RESULT, now_, v1::SUBJECT_OWN_KERNELS);
    } else if (validates && fate.hangs) {
      node.down = true;
      if (rolls_out && node.pin == 0) fate.hung.insert(host.name);
      EXPECT_LE(fate.hung.size(), policy::kSilencesToHalt)
          << "silence halts nothing";
    } else if (validates && fate.wrong) {
      host.Try(choice, v1::OUTCOME_WRONG_RESULT, now_);
      node.failed.insert(version);
    } else {
      host.Try(choice, v1::OUTCOME_PASSED, now_);
      if (validates) fate.ever_proven.insert(host.name);
      if (validates) fate.proven.insert(host.name);
    }
  }

  // Lets all hosts sync until rollouts have come as far as they can.
  void Settle() {
    for (Node& node : nodes_) SetBroken(node, false);
    for (int quiet = 0, rounds = 0; quiet < 2 && rounds < 25; ++rounds) {
      PassTime();
      ++quiet;
      for (Node& node : nodes_) {
        if (Round(node)) quiet = 0;
      }
    }
    for (const Node& node : nodes_) {
      const int best = Best(node, /*passed=*/false);
      // Only a rollout stops a build that hangs.
      if (node.host.held || node.down || best == 0) continue;
      EXPECT_EQ(Running(node), best) << node.host.name << " is left behind";
    }
  }

  void CompareImpact() {
    Settle();
    std::vector<int> before(nodes_.size());
    std::ranges::transform(nodes_, before.begin(), Running);
    troubled_ = std::ranges::any_of(nodes_, &Node::down);
    const v1::ChangeResponse change = Disturb();
    Settle();
    if (troubled_ || change.rollout_started()) return;
    std::multiset<std::string> moved;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (Running(nodes_[i]) != before[i]) {
        moved.insert(nodes_[i].host.processor());
      }
    }
    for (const char* processor : kProcessors) {
      int64_t moves = 0;
      int64_t losses = 0;
      for (const v1::ChannelImpact& channel : change.impacts()) {
        for (const v1::Effect& effect : channel.impact().effects()) {
          if (effect.processor() != processor) continue;
          // A host that loses or gains coverage may keep what it has.
          (effect.kind() == v1::Effect::UPDATES ||
                   effect.kind() == v1::Effect::MOVES_TO_OLDER
               ? moves
               : losses) += effect.hosts();
        }
      }
      EXPECT_GE(moved.count(processor), moves) << change.DebugString();
      EXPECT_LE(moved.count(processor), moves + losses) << change.DebugString();
    }
  }

  void Happen() {
    const int event = Below(100);
    if (event < 45) {
      Round(AnyNode());
    } else if (event < 53) {
      UploadNext();
    } else if (event < 64) {
      Steer(std::array{"PAUSE", "PAUSE", "RESUME", "RESUME", "RESUME",
                       "ABORT"}[Below(6)]);
    } else if (event < 70) {
      Disturb();
    } else if (event < 72) {
      Pin(AnyNode());
    } else if (event < 80) {
      RollBackOrRelease(AnyNode());
    } else if (event < 86) {
      Wipe(AnyNode());
    } else if (event < 90) {
      SetBroken(AnyNode(), Below(2) == 0);
    } else if (event < 98) {
      PassTime();
    } else {
      CompareImpact();
    }
  }

  // Checks.

  int64_t Listed(const std::string& filters) {
    return ListHosts(Admin(), Text(filters)).value().hosts_size();
  }

  void CheckProgress(const v1::Rollout& rollout, const Progress& progress,
                     bool lists) {
    SCOPED_TRACE(rollout.DebugString());
    Fate& fate = builds_[std::stoi(rollout.version())].on[progress.processor()];
    EXPECT_LE(progress.passed(), std::ssize(fate.ever_proven))
        << "a host counts twice";
    if (!soaks_ && rollout.state() != v1::Rollout::ABORTED) {
      EXPECT_GE(progress.passed(), std::ssize(fate.proven));
    }
    if (fate.wrong || fate.hangs) EXPECT_FALSE(progress.passed_canary());
    if (!fate.wrong) {
      EXPECT_THAT(progress.halt_reason(),
                  ::testing::Not(::testing::HasSubstr("wrong")))
          << "a broken host blames a build";
    }
    if (fate.was_complete) {
      EXPECT_EQ(progress.halt_reason(), "") << "it halts after its end";
    }
    fate.was_complete |= rollout.state() == v1::Rollout::COMPLETE &&
                         progress.stage() == Progress::COMPLETE &&
                         progress.passed_canary();
    if (!lists) return;
    for (const auto& [word, hosts] :
         std::map<std::string, int64_t>{{"WAITING", progress.waiting_hosts()},
                                        {"UPDATED", progress.updated_hosts()},
                                        {"TRYING", progress.trying_size()},
                                        {"SOAKING", progress.soaking_hosts()},
                                        {"PASSED", progress.passed()},
                                        {"UNPROVEN", progress.unproven_hosts()},
                                        {"FAILED", progress.failed()},
                                        {"SILENT", progress.silent_size()}}) {
      EXPECT_EQ(Listed(absl::StrCat("rollout: '", rollout.artifact_id(),
                                    "' processor: '", progress.processor(),
                                    "' count: ", word)),
                hosts)
          << word;
    }
  }

  void CheckCoverage() {
    const v1::CoverageReport report = GetCoverage(Admin(), {}).value();
    EXPECT_EQ(Listed("gap: true"), report.gap_hosts());
    const auto states = HostsByState(Admin(), "stable").value();
    for (const auto& [state, hosts] : states) {
      EXPECT_EQ(Listed("live: true state: " + v1::Host::State_Name(state)),
                hosts);
    }
    int64_t proven = 0;
    for (const v1::CoverageRow& row : report.rows()) {
      if (row.hosts() == 0 || row.cells().empty()) continue;
      const v1::CoverageCell& cell = row.cells(0);
      proven += cell.proven_hosts();
      for (const auto& [word, hosts] :
           std::map<std::string, int64_t>{{"PROVEN", cell.proven_hosts()},
                                          {"FAILED", cell.failed_hosts()},
                                          {"UNCOVERED", cell.uncovered_hosts()},
                                          {"BROKEN", cell.broken_hosts()},
                                          {"BLOCKED", cell.blocked_hosts()},
                                          {"WAITING", cell.waiting_hosts()}}) {
        EXPECT_EQ(Listed(absl::StrCat("processor: '", row.processor(),
                                      "' count: ", word)),
                  hosts)
            << word;
      }
    }
    if (!Admin().listing().channels.at("stable").publications.empty()) {
      EXPECT_EQ(proven, states.at(v1::Host::PROVEN));
    }
  }

  static constexpr char kForce[] = "options { force: true } ";

  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
  const bool soaks_ = GetParam() % 3 == 0;
  std::string story_;
  // By version, from 1.
  std::map<int, Build> builds_;
  std::vector<Node> nodes_;
  // A build has failed or hung since this was last cleared.
  bool troubled_ = false;
};

TEST_P(Model, TheServerKeepsItsWordWhateverHappens) {
  for (int event = 1; event <= kEvents && !HasFailure(); ++event) {
    Happen();
    Pass({});
    const bool lists = event % 20 == 0;
    for (const auto& [version, rollout] : Rollouts()) {
      for (const Progress& progress : rollout.processors()) {
        CheckProgress(rollout, progress, lists);
      }
    }
    if (lists) CheckCoverage();
  }
  if (!HasFailure()) Settle();
  EXPECT_FALSE(HasFailure()) << story_;
}

INSTANTIATE_TEST_SUITE_P(Seed, Model, ::testing::Range(0, 24));

}  // namespace
}  // namespace gfxdepot::server
