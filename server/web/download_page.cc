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
#include "gpu/identify.h"
#include "policy/resolve.h"
#include "server/backend/request.h"
#include "server/backend/stored.h"
#include "server/publish/publish_handlers.h"
#include "server/web/page.h"
#include "server/web/routes.h"

namespace gfxdepot::server::web {
namespace {

class StoreSource final : public client::ArtifactSource {
 public:
  explicit StoreSource(store::Store& store) : store_(store), pieces_(store) {}

  absl::StatusOr<artifact::SignedManifest> GetManifest(
      const Digest& id) override {
    ASSIGN_OR_RETURN(auto manifest, LoadManifest(store_, id.hex()));
    return artifact::SignedManifest{std::move(manifest), {}};
  }
  artifact::PieceSource& pieces() override { return pieces_; }

 private:
  store::Store& store_;
  StoredPieces pieces_;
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
  if (!rocm.empty() &&
      !RE2::FullMatch(rocm, kVersion, profile.add_hip_versions())) {
    return absl::InvalidArgumentError(
        "write the ROCm version like 6.2, or leave it empty");
  }
  RETURN_IF_ERROR(CheckCount("devices", profile.devices_size(), kMaxDevices));
  return client::Order{profile};
}

absl::StatusOr<client::VettedOffer> OfferOf(const Visit& visit,
                                            StoreSource& source) {
  v1::GetOfferRequest request;
  request.set_channel(ChannelOf(visit.call, visit.request));
  ASSIGN_OR_RETURN(const v1::Offer offer, GetOffer(visit.call, request));
  return client::VettedOffer(offer, source, {});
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

void ShowChoice(const Call& call, const v1::Choice& choice, Section card) {
  card.Set("NAME", choice.name()).SetIf("VERSION", choice.version());
  const auto artifact = call.listing().artifacts.find(choice.artifact_id());
  if (artifact != call.listing().artifacts.end()) {
    card.Add("ZIP").Set("PLATFORM", PlatformOf(*artifact->second.summary));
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
  StoreSource source(visit.site.backend.store());
  ASSIGN_OR_RETURN(const client::Order order, OrderOf(visit, list));
  ASSIGN_OR_RETURN(const auto offer, OfferOf(visit, source));
  ASSIGN_OR_RETURN(const auto resolution, client::Choose(offer, order));
  for (const bool fits : {true, false}) {
    for (const v1::Choice& choice : resolution.choices()) {
      if (policy::Served(choice) != fits) continue;
      ShowChoice(visit.call, choice, body.Add("CHOICE"));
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

std::vector<std::string> ZipNotes(const v1::Resolution& resolution) {
  std::vector<std::string> notes = Variables(resolution);
  for (auto& note : notes) {
    note = absl::StrCat("Set ", note, " for the program.");
  }
  return notes;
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
  StoreSource source(visit.site.backend.store());
  ASSIGN_OR_RETURN(const client::Order order, OrderOf(visit, list));
  ASSIGN_OR_RETURN(auto offer, OfferOf(visit, source));
  ASSIGN_OR_RETURN(const auto resolution, client::Choose(offer, order));
  const auto choice = std::ranges::find(
      resolution.choices(), request.Field("name"), &v1::Choice::name);
  if (choice == resolution.choices().end() || choice->artifact_id().empty()) {
    return absl::NotFoundError(
        "the channel has no such download now; ask the download page again");
  }
  const std::string key =
      absl::StrCat(choice->artifact_id(), " ", layout, " ",
                   absl::StrJoin(choice->cut_processors(), ","), " ",
                   absl::StrJoin(ZipNotes(resolution), " "));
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
