// "Which download do I need?", and the zips that it leads to.

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "client/fetch.h"
#include "db/hosts.h"
#include "gpu/identify.h"
#include "gpu/releases.h"
#include "policy/channel/public_view.h"
#include "policy/resolve.h"
#include "server/backend/request.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

class StoreSource final : public client::ArtifactSource {
 public:
  explicit StoreSource(Blobs blobs) : pieces_(std::move(blobs)) {}

  absl::StatusOr<artifact::SignedManifest> GetManifest(
      const Digest& id) override {
    ASSIGN_OR_RETURN(auto manifest, pieces_.LoadManifest(id.hex()));
    return artifact::SignedManifest{std::move(manifest), {}};
  }
  artifact::PieceSource& pieces() override { return pieces_; }

 private:
  Blobs pieces_;
};

std::vector<std::string> ChannelsFor(const Call& call) {
  std::vector<std::string> names;
  for (const auto& [name, channel] : call.listing().channels) {
    if (call.caller->role() != v1::ROLE_UNSPECIFIED ||
        channel.settings.public_downloads()) {
      names.push_back(name);
    }
  }
  return names;
}

std::string ChannelOf(const Call& call, const Request& request) {
  const std::vector<std::string> names = ChannelsFor(call);
  const bool stable = names.empty() || std::ranges::count(names, "stable") > 0;
  return request.Field("channel", stable ? "stable" : names[0]);
}

// A link to a zip names the GPUs, not the files: "gfx1031@1,gfx1036@2", each
// with its node. So it can ask for nothing that the channel would not give.
std::string WriteGpus(const v1::Profile& profile) {
  return absl::StrJoin(profile.devices(), ",",
                       [](std::string* out, const v1::Profile::Gpu& gpu) {
                         absl::StrAppend(out, gpu.target(), "@", gpu.node());
                       });
}

absl::StatusOr<v1::DeviceList> ReadGpus(const std::string& text,
                                        const gpu::Tables& tables) {
  v1::DeviceList list;
  for (const absl::string_view gpu : absl::StrSplit(text, ',')) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(gpu, '@');
    v1::Device& device = *list.add_devices();
    uint32_t node = 0;
    if (absl::SimpleAtoi(parts.second, &node)) device.set_node(node);
    if (parts.first.empty()) continue;
    ASSIGN_OR_RETURN(const auto target, gpu::Target::Parse(parts.first));
    tables.Describe(target, device);
  }
  return list;
}

absl::StatusOr<v1::DeviceList> Identify(const std::string& text,
                                        const gpu::Tables& tables) {
  ASSIGN_OR_RETURN(v1::DeviceList list, gpu::IdentifyReport(text, tables));
  // What is wrong with a name differs from what is wrong with a report.
  if (list.devices().empty() && !absl::StrContains(text, '\n')) {
    return gpu::IdentifyName(text, tables);
  }
  return list;
}

absl::StatusOr<client::Order> OrderOf(const Visit& visit,
                                      const v1::DeviceList& gpus) {
  static const RE2 kVersion(
      R"((?i)(?:(?:rocm|hip|sdk|v) ?)*(\d+(?:\.\d+)*)\S*)");
  v1::Profile profile = policy::ProfileOf(gpus);
  profile.set_os(visit.request.Field("os", "windows"));
  if (profile.os() != "linux" && profile.os() != "windows") {
    return absl::InvalidArgumentError("the OS must be linux or windows");
  }
  const std::string rocm = visit.request.Field("rocm");
  if (!rocm.empty()) {
    std::string release;
    if (!RE2::FullMatch(rocm, kVersion, &release)) {
      return absl::InvalidArgumentError(
          "write the ROCm version like 6.2, or leave it empty");
    }
    profile.add_hip_versions(gpu::HipOfRocm(release).version);
  }
  RETURN_IF_ERROR(CheckCount("devices", profile.devices_size(), kMaxDevices));
  return client::Order{profile};
}

absl::StatusOr<policy::Stock> StockOf(const Visit& visit) {
  const Call& call = visit.call;
  ASSIGN_OR_RETURN(const std::string channel,
                   ChannelName(ChannelOf(call, visit.request)));
  if (MayRead(*call.caller)) {
    return policy::ChannelStock(call.listing(), channel);
  }
  std::vector<v1::Rollout> rollouts;
  for (const auto& [place, rollout] : call.snapshot->rollouts) {
    if (place.first == channel) rollouts.push_back(rollout);
  }
  std::vector<v1::Cohort> cohorts;
  if (!rollouts.empty()) {
    ASSIGN_OR_RETURN(cohorts,
                     call.backend.catalog().Read(db::LoadCohorts, channel));
  }
  return policy::PublicStock(call.listing(), channel, rollouts, cohorts);
}

// With an `id`, the only build of that name is that one.
absl::StatusOr<client::VettedOffer> OfferOf(const Visit& visit,
                                            StoreSource& source,
                                            const std::string& name = "",
                                            const std::string& id = "") {
  ASSIGN_OR_RETURN(policy::Stock stock, StockOf(visit));
  for (policy::Contender& build : stock.builds) {
    if (!id.empty() && build.artifact->name() == name &&
        build.artifact->id() != id) {
      build.exclusions.push_back({"the link names another build"});
    }
  }
  return client::VettedOffer(policy::OfferOf(stock.builds, stock.rules), source,
                             {});
}

bool IsWithheld(absl::string_view reason) {
  return absl::EndsWith(reason, policy::kWithheld);
}

std::vector<std::string> ZipNotes(const v1::Resolution& resolution) {
  std::vector<std::string> notes = Variables(resolution);
  for (auto& note : notes) {
    note = absl::StrCat("Set ", note, " for the program.");
  }
  return notes;
}

// Stands for all that decides a zip's bytes, on any replica and at any time.
std::string CutOf(const Visit& visit, const v1::Resolution& resolution,
                  const v1::Choice& choice) {
  const std::string layout = visit.request.Field("layout", "plain");
  // A plain zip has no note, and is the same for any OS.
  const std::string notes =
      layout == "plain"
          ? ""
          : absl::StrCat(visit.request.Field("os", "windows"), " ",
                         absl::StrJoin(ZipNotes(resolution), " "));
  constexpr size_t kDigits = 32;
  return Digest::Of(absl::StrCat(choice.artifact_id(), " ", layout, " ",
                                 absl::StrJoin(choice.cut_processors(), ","),
                                 " ", notes, " ", artifact::ZipWriterVersion()))
      .hex()
      .substr(0, kDigits);
}

void ShowDevices(const v1::DeviceList& list, Section body) {
  for (const v1::Device& device : list.devices()) {
    body.Add("DEVICE")
        .Set("NAME", device.name().empty() ? "AMD GPU" : device.name())
        .SetIf("PROCESSOR", device.processor())
        .Set("FAMILY", device.family())
        .AddEach("CANDIDATE", device.candidates())
        .AddEach("HINT", device.notes());
  }
  body.AddEach("UNKNOWN", list.notes());
}

void ShowChoice(const Visit& visit, const v1::Resolution& resolution,
                v1::Choice choice, Section card) {
  card.Set("NAME", choice.name()).SetIf("VERSION", choice.version());
  const auto& artifacts = visit.call.listing().artifacts;
  if (const auto artifact = artifacts.find(choice.artifact_id());
      artifact != artifacts.end()) {
    card.Add("ZIP")
        .Set("PLATFORM", PlatformOf(*artifact->second.summary))
        .Set("ID", choice.artifact_id())
        .Set("CUT", CutOf(visit, resolution, choice));
  }
  for (v1::DeviceFit& device : *choice.mutable_devices()) {
    if (IsWithheld(device.reason())) {
      device.set_reason(absl::StrCat("it is ", policy::kWithheld));
    }
  }
  ShowFits(choice, card);
}

absl::Status ShowVerdict(const Visit& visit, Section body) {
  ASSIGN_OR_RETURN(const auto tables,
                   gpu::Tables::With(visit.call.listing().rules));
  ASSIGN_OR_RETURN(const v1::DeviceList list,
                   Identify(visit.request.Field("gpu"), tables));
  ShowDevices(list, body);
  if (std::ranges::all_of(list.devices(), &std::string::empty,
                          &v1::Device::processor)) {
    return absl::OkStatus();
  }
  StoreSource source(visit.site.backend.blobs());
  ASSIGN_OR_RETURN(const client::Order order, OrderOf(visit, list));
  ASSIGN_OR_RETURN(const auto offer, OfferOf(visit, source));
  ASSIGN_OR_RETURN(const auto resolution, client::Choose(offer, order));
  for (const bool fits : {true, false}) {
    for (const v1::Choice& choice : resolution.choices()) {
      if (policy::Served(choice) != fits) continue;
      ShowChoice(visit, resolution, choice, body.Add("CHOICE"));
    }
  }
  body.Set("GPUS", WriteGpus(order.profile))
      .Show("NOTHING",
            std::ranges::none_of(resolution.choices(), policy::Served))
      .AddEach("SETTING", Variables(resolution))
      .AddEach("NOTE", resolution.notes());
  return absl::OkStatus();
}

// Names and versions are safe as file names, yet may hold what a header cannot.
std::string FileNameOf(const v1::Choice& choice) {
  static const RE2 kUnsafe("[^A-Za-z0-9.+~-]");
  const auto& processors = choice.cut_processors();
  std::string name = absl::StrCat(
      choice.name(), "-", choice.version(), "-",
      processors.size() <= 4 ? absl::StrJoin(processors, "-") : "several");
  RE2::GlobalReplace(&name, kUnsafe, "_");
  return name + ".zip";
}

// For a link that leads to no build. `id` may be empty.
absl::Status NoSuchZip(const v1::Choice& choice, const std::string& id) {
  const bool withheld =
      std::ranges::any_of(choice.refusals(), [&](const v1::Refusal& refusal) {
        return (id.empty() || refusal.artifact_id() == id) &&
               absl::StrContains(refusal.reason(), policy::kWithheld);
      });
  return absl::NotFoundError(absl::StrCat(
      withheld ? absl::StrCat("this download is ", policy::kWithheld)
               : "the channel has no such download now",
      "; ask the download page again"));
}

}  // namespace

bool AsksForPublicChannel(const Call& call, const Request& request) {
  const auto channel = call.listing().channels.find(ChannelOf(call, request));
  return channel != call.listing().channels.end() &&
         channel->second.settings.public_downloads();
}

absl::StatusOr<Response> DownloadPage(const Visit& visit) {
  const Request& request = visit.request;
  const std::string channel = ChannelOf(visit.call, request);
  const std::string os = request.Field("os", "windows");
  const std::string layout = request.Field("layout", "plain");
  Options channels;
  for (const std::string& name : ChannelsFor(visit.call)) {
    channels.emplace_back(name, name);
  }
  const Page page("download", "Which download do I need?", *visit.call.caller);
  page.body()
      .SetLines("GPU", request.Field("gpu"))
      .Show("BLANK", request.Field("gpu").empty())
      .Set("CHANNEL", channel)
      .Set("OS", os)
      .Set("ROCM", request.Field("rocm"))
      .Set("LAYOUT", layout)
      .Show("SEVERAL_CHANNELS", channels.size() > 1)
      .SetOptions("CHANNELS", channels, channel)
      .SetOptions("SYSTEMS", {{"windows", "Windows"}, {"linux", "Linux"}}, os)
      .SetOptions("LAYOUTS",
                  {{"plain", "Other (files as uploaded)"},
                   {"hip-sdk", "HIP SDK or ZLUDA"},
                   {"ollama", "Ollama"}},
                  layout);
  const absl::Status verdict = request.Field("gpu").empty()
                                   ? absl::OkStatus()
                                   : ShowVerdict(visit, page.body());
  // A slip in one field must not cost what was pasted into another.
  if (!absl::IsInvalidArgument(verdict) && !absl::IsOutOfRange(verdict)) {
    RETURN_IF_ERROR(verdict);
  }
  page.body().SetIf("PROBLEM", Sentence(verdict.message()));
  Response response = page.Render();
  if (!verdict.ok()) response.status = 400;
  return response;
}

absl::StatusOr<Response> DownloadZip(const Visit& visit) {
  const Request& request = visit.request;
  const std::string layout = request.Field("layout", "plain");
  ASSIGN_OR_RETURN(const auto zip_layout, artifact::ParseZipLayout(layout));
  ASSIGN_OR_RETURN(const auto tables,
                   gpu::Tables::With(visit.call.listing().rules));
  ASSIGN_OR_RETURN(const auto list, ReadGpus(request.Field("gpus"), tables));
  StoreSource source(visit.site.backend.blobs());
  ASSIGN_OR_RETURN(const client::Order order, OrderOf(visit, list));
  const std::string name = request.Field("name");
  const std::string id = request.Field("artifact");
  ASSIGN_OR_RETURN(auto offer, OfferOf(visit, source, name, id));
  ASSIGN_OR_RETURN(const auto resolution, client::Choose(offer, order));
  const auto choice =
      std::ranges::find(resolution.choices(), name, &v1::Choice::name);
  if (choice == resolution.choices().end()) return NoSuchZip({}, id);
  if (!policy::Served(*choice)) return NoSuchZip(*choice, id);
  const std::string key = CutOf(visit, resolution, *choice);
  // The whole zip would not do either: wget skips as much of it as it has.
  if (request.resumes_blindly && request.Field("cut") != key) {
    return WithReason(
        absl::FailedPreconditionError(
            "this link may lead to another zip than when the download began; "
            "delete what has arrived and download it whole, with a new link "
            "from the download page"),
        "CANNOT_RESUME");
  }
  ASSIGN_OR_RETURN(const ZipCache::Zip zip,
                   visit.site.zips.Get(key, [&](const Path& file) {
                     return client::Fetch(offer, order, choice->artifact_id(),
                                          {file, zip_layout, ZipNotes})
                         .status();
                   }));
  return Response{.type = "application/zip",
                  .headers = {{"Content-Disposition",
                               absl::StrCat("attachment; filename=\"",
                                            FileNameOf(*choice), "\"")},
                              {"ETag", absl::StrCat("\"", zip.tag, "\"")}},
                  .file = zip.file};
}

}  // namespace gfxdepot::server::web
