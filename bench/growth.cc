// What ten times the files, pieces and artifacts cost. docs/performance.md has
// the method.

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "bench/measure.h"
#include "testing/packs/library_writer.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::bench {
namespace {

// For work that must grow tenfold, with room for sorting and for noise.
constexpr double kLinear = 13;

using Costs = std::vector<std::pair<std::string, Cost>>;

class Site {
 public:
  absl::Status Time(const std::string& name, const tests::Arguments& command,
                    Costs& costs) {
    ASSIGN_OR_RETURN(Cost cost,
                     Measure(tests::Gfxdepot(command, server_.environment()),
                             server_.process().id()));
    costs.emplace_back(name, std::move(cost));
    return absl::OkStatus();
  }

  absl::StatusOr<Costs> WithFiles(int count) {
    RETURN_IF_ERROR(fixtures::WriteLibrary(pack_));
    for (int i = 0; i < count; ++i) {
      const std::string name = absl::StrCat("share/", i / 500, "/", i);
      RETURN_IF_ERROR(
          fixtures::Put(pack_ / name, fixtures::RandomBytes(2000, name)));
    }
    Costs costs;
    RETURN_IF_ERROR(Time("upload", {"upload", pack_}, costs));
    RETURN_IF_ERROR(Time("fetch", Fetch(), costs));
    RETURN_IF_ERROR(Time("fsck", {"fsck"}, costs));
    RETURN_IF_ERROR(Time("gc", {"gc"}, costs));
    return costs;
  }

  absl::StatusOr<Costs> WithArtifacts(int count) {
    RETURN_IF_ERROR(fixtures::WriteLibrary(pack_));
    Costs costs;
    for (int i = 1; i <= count; ++i) {
      costs.clear();
      RETURN_IF_ERROR(Time("one more upload",
                           {"upload", pack_, "--version", absl::StrCat(i)},
                           costs));
    }
    RETURN_IF_ERROR(Time("fetch", Fetch(), costs));
    RETURN_IF_ERROR(Time("coverage", {"coverage"}, costs));
    RETURN_IF_ERROR(Time("gc", {"gc"}, costs));
    return costs;
  }

 private:
  tests::Arguments Fetch() const {
    return {"fetch",   "demo",     "--device",
            "gfx1030", "--output", work_.path() / "out"};
  }

  const TempFolder work_ = TempFolder::Create().value();
  const Path pack_ = work_.path() / "pack";
  tests::TestServer server_ = tests::TestServer::Start().value();
};

absl::Status Run() {
  Scorecard card;
  ASSIGN_OR_RETURN(const Costs few_files, Site().WithFiles(10'000));
  ASSIGN_OR_RETURN(const Costs many_files, Site().WithFiles(100'000));
  for (size_t i = 0; i < many_files.size(); ++i) {
    const auto& [work, cost] = many_files[i];
    card.AddTime(work + ", 100,000 files and pieces beside 10,000", cost,
                 few_files[i].second, kLinear);
    card.AddMemory(work + ", 100,000 files", cost);
  }
  ASSIGN_OR_RETURN(const Costs few, Site().WithArtifacts(50));
  ASSIGN_OR_RETURN(const Costs many, Site().WithArtifacts(500));
  for (size_t i = 0; i < many.size(); ++i) {
    card.AddTime(many[i].first + ", 500 artifacts beside 50", many[i].second,
                 few[i].second, kLinear);
  }
  card.Print();
  return absl::OkStatus();
}

}  // namespace
}  // namespace gfxdepot::bench

int main() { return gfxdepot::bench::Conclude(gfxdepot::bench::Run()); }
