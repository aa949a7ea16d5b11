// transfers ARCHIVE ARCH NGINX: measures upload, fetch, an update and a sync
// with nothing to do, beside what an admin would do in their place.
// docs/performance.md has the method.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "bench/file_server.h"
#include "bench/measure.h"
#include "bench/next_version.h"
#include "proto/sync.pb.h"
#include "proto/transfer.pb.h"
#include "testing/simulation/simulated_host.h"
#include "testing/simulation/test_library.h"
#include "tests/client/relay.h"
#include "tests/harness/test_server.h"

namespace gfxdepot::bench {
namespace {

using cli::Output;
using tests::Arguments;

constexpr int kSlowRuns = 3;
constexpr int kQuickRuns = 9;

class Transfers {
 public:
  Transfers(Path archive, std::string arch, Path work)
      : archive_(std::move(archive)),
        arch_(std::move(arch)),
        work_(std::move(work)) {}

  absl::Status Run(const Path& nginx) {
    RETURN_IF_ERROR(FirstUpload());
    RETURN_IF_ERROR(ColdFetch(nginx));
    RETURN_IF_ERROR(Update());
    RETURN_IF_ERROR(IdleSync());
    scorecard_.Print();
    return absl::OkStatus();
  }

 private:
  // The cost of a command, and its bytes on the wire in both directions.
  struct Traffic {
    Cost cost;
    uint64_t bytes;
  };

  std::string At(const char* name) const { return work_ / name; }

  // Unpacks $1 into the folder $2.
  std::string Unpacker() const {
    return archive_.extension() == ".deb"
               ? R"(dpkg -x "$1" "$2")"
               : R"(mkdir "$2"; bsdtar -xf "$1" -C "$2")";
  }

  Arguments FetchInto(const char* folder) const {
    return {"fetch", "--device", arch_, "--output", At(folder)};
  }

  absl::Status NewServer() {
    server_.reset();
    ASSIGN_OR_RETURN(server_, tests::TestServer::Start());
    return absl::OkStatus();
  }

  absl::StatusOr<Cost> Ours(const Arguments& command,
                            const EnvironmentChanges& environment = {}) {
    return Measure(tests::Gfxdepot(command, server_->environment(environment)),
                   server_->process().id());
  }

  absl::StatusOr<Traffic> Counted(const Arguments& command,
                                  EnvironmentChanges environment = {}) {
    ASSIGN_OR_RETURN(const auto relay, tests::Relay::Start(server_->address()));
    environment["GFXDEPOT_SERVER"] = relay->address();
    ASSIGN_OR_RETURN(Cost cost, Ours(command, environment));
    return Traffic{std::move(cost), relay->bytes()};
  }

  absl::Status FirstUpload() {
    Output::Note("Uploading and unpacking, in turns");
    std::vector<Cost> ours;
    std::vector<Cost> peer;
    for (int run = 0; run < kSlowRuns; ++run) {
      RETURN_IF_ERROR(NewServer());
      ASSIGN_OR_RETURN(ours.emplace_back(),
                       Ours({"upload", archive_, "--json"}));
      RETURN_IF_ERROR(RemoveTree(At("whole")));
      ASSIGN_OR_RETURN(
          peer.emplace_back(),
          Measure(Script(Unpacker() + "; sync", {archive_, At("whole")})));
    }
    const auto report = tests::OutputOf<v1::UploadReport>(
        {.output = ours[0].output, .errors = ""});
    // Those are expanded, and compressed again for each processor.
    const bool has_compressed_bundles =
        std::ranges::any_of(report.artifact().targets(),
                            &v1::TargetCode::compressed_bundle_version);
    scorecard_.AddTime("first upload, beside unpacking", Typical(ours),
                       Typical(peer), has_compressed_bundles ? 1.5 : 1.25);
    scorecard_.AddMemory("first upload", Typical(ours));
    RETURN_IF_ERROR(NewServer());
    ASSIGN_OR_RETURN(const Traffic first, Counted({"upload", archive_}));
    first_upload_bytes_ = first.bytes;
    return absl::OkStatus();
  }

  absl::Status ColdFetch(const Path& nginx) {
    Output::Note("Fetching and downloading, in turns");
    ASSIGN_OR_RETURN(const Traffic first, Counted(FetchInto("cut")));
    first_fetch_bytes_ = first.bytes;
    RETURN_IF_ERROR(Measure(Script(R"(mkdir "$1"; cp "$2" "$1/package"
                          tar -C "$3" --sparse -c . | zstd -q -o "$1/cut")",
                                   {At("web"), archive_, At("cut")}))
                        .status());
    ASSIGN_OR_RETURN(const WebServer web, WebServer::Start(nginx, At("web")));
    const auto download = [&](const std::string& script, const char* name) {
      return Measure(Script("get() { curl -qfsS --noproxy '*' \"$@\"; }; " +
                                script + "; sync",
                            {At("out.package"), At("out"), web.url + name}),
                     web.process.id());
    };
    std::vector<Cost> ours;
    std::vector<Cost> tarball;
    std::vector<Cost> package;
    for (int run = 0; run < kQuickRuns; ++run) {
      ASSIGN_OR_RETURN(ours.emplace_back(), Ours(FetchInto("out")));
      RETURN_IF_ERROR(RemoveTree(At("out")));
      ASSIGN_OR_RETURN(
          tarball.emplace_back(),
          download(R"(mkdir "$2"; get "$3" | zstd -d | tar -x -C "$2")",
                   "cut"));
      RETURN_IF_ERROR(RemoveTree(At("out")));
    }
    for (int run = 0; run < kSlowRuns; ++run) {
      ASSIGN_OR_RETURN(
          package.emplace_back(),
          download(R"(get "$3" -o "$1"; )" + Unpacker(), "package"));
      RETURN_IF_ERROR(RemoveTree(At("out")));
      RETURN_IF_ERROR(RemoveTree(At("out.package")));
    }
    scorecard_.AddTime("cold fetch, beside the cut as a tar.zst", Typical(ours),
                       Typical(tarball), 0.8);
    scorecard_.AddTime("cold fetch, beside the package", Typical(ours),
                       Typical(package), 0.04);
    scorecard_.AddBytes("cold fetch: bytes, beside the tar.zst", first.bytes,
                        std::filesystem::file_size(At("web/cut")), 1.04);
    scorecard_.AddMemory("cold fetch", Typical(ours));
    return absl::OkStatus();
  }

  absl::Status Update() {
    ASSIGN_OR_RETURN(const Changes changes, MakeNextVersion(At("whole")));
    Output::Note(absl::StrFormat(
        "Updating to a version with %s of %s changed, in %s, and %s shifted",
        FormatBytes(changes.changed_bytes), FormatBytes(changes.total_bytes),
        Count(changes.changed_code_objects, "code object"),
        Count(changes.shifted_bundles, "bundle")));
    ASSIGN_OR_RETURN(const Traffic up,
                     Counted({"upload", At("whole"), "--version", "9999"}));
    Arguments fetch = FetchInto("out");
    fetch.insert(fetch.end(), {"--reuse", At("cut")});
    ASSIGN_OR_RETURN(const Traffic down, Counted(fetch));
    scorecard_.AddBytes("update: bytes up, beside the first upload", up.bytes,
                        first_upload_bytes_, 0.05);
    scorecard_.AddBytes("update: bytes down, beside the first fetch",
                        down.bytes, first_fetch_bytes_, 0.05);
    scorecard_.AddMemory("update, up", up.cost);
    scorecard_.AddMemory("update, down", down.cost);
    return absl::OkStatus();
  }

  // With the test library, which a simulated host can validate.
  absl::Status IdleSync() {
    Output::Note("Syncing a simulated host twice");
    RETURN_IF_ERROR(NewServer());
    RETURN_IF_ERROR(simulation::WriteTestLibrary(At("library")));
    RETURN_IF_ERROR(Ours({"upload", At("library")}).status());
    ASSIGN_OR_RETURN(const auto host,
                     simulation::SimulatedHost::Create({"gfx1030"}));
    const Arguments sync = {"sync",
                            "--root",
                            host.sysfs_root().parent_path() / "root",
                            "--sysfs-root",
                            host.sysfs_root(),
                            "--json"};
    RETURN_IF_ERROR(Ours(sync, host.environment()).status());
    const size_t kernels_before = host.LaunchedKernels().size();
    ASSIGN_OR_RETURN(const Traffic idle, Counted(sync, host.environment()));
    const size_t kernels = host.LaunchedKernels().size() - kernels_before;
    const uint64_t piece_bytes = tests::OutputOf<v1::SyncReport>(
                                     {.output = idle.cost.output, .errors = ""})
                                     .downloaded_bytes();
    scorecard_.Add(absl::StrFormat("idle sync (%.2f s, %s on the wire)",
                                   idle.cost.seconds, FormatBytes(idle.bytes)),
                   absl::StrCat(FormatBytes(piece_bytes), " of pieces, ",
                                Count(kernels, "kernel")),
                   "none",
                   kernels_before > 0 && kernels == 0 && piece_bytes == 0);
    return absl::OkStatus();
  }

  const Path archive_;
  const std::string arch_;
  const Path work_;
  std::optional<tests::TestServer> server_;
  uint64_t first_upload_bytes_ = 0;
  uint64_t first_fetch_bytes_ = 0;
  Scorecard scorecard_;
};

absl::Status Run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3) {
    return absl::InvalidArgumentError("usage: transfers ARCHIVE ARCH NGINX");
  }
  ASSIGN_OR_RETURN(const TempFolder work, TempFolder::Create());
  return Transfers(arguments[0], arguments[1], work.path()).Run(arguments[2]);
}

}  // namespace
}  // namespace gfxdepot::bench

int main(int argc, char** argv) {
  return gfxdepot::bench::Conclude(
      gfxdepot::bench::Run({argv + 1, argv + argc}));
}
