#include "server/web/download_zip.h"

#include <ctemplate/template_modifiers.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "client/fetch.h"
#include "policy/channel/public_view.h"
#include "policy/resolve.h"
#include "server/web/download_channel.h"
#include "server/web/download_steps.h"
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

// All that decides a zip's bytes.
struct ZipPlan {
  std::string layout;
  std::vector<v1::Choice> choices;
  artifact::ZipOptions options;
};

// The builds that a link asks for. What is empty is any.
struct Pins {
  bool Names(const v1::ArtifactSummary& build) const {
    return (name.empty() || build.name() == name) &&
           (ids.empty() || ids.contains(build.id()));
  }

  std::string name;
  std::set<std::string> ids;
};

// Stands for a zip's bytes, on any replica and at any time.
std::string FingerprintOf(const ZipPlan& plan) {
  const artifact::ZipOptions& options = plan.options;
  std::vector<std::string> facts = options.notes;
  facts.insert(facts.end(),
               {plan.layout, options.os, artifact::ZipWriterVersion(),
                options.release ? options.release->Label() : "",
                options.release ? options.release->folder : ""});
  for (const v1::Choice& choice : plan.choices) {
    facts.push_back(choice.artifact_id());
    facts.push_back(absl::StrJoin(choice.cut_processors(), ","));
    for (const auto& one : choice.libraries()) facts.push_back(one.name());
  }
  constexpr size_t kDigits = 32;
  return Digest::Of(absl::StrJoin(facts, "\n")).hex().substr(0, kDigits);
}

// Names and versions are safe as file names, yet may hold what a header cannot.
std::string FileNameOf(const ZipPlan& plan) {
  static const RE2 kUnsafe("[^A-Za-z0-9.+~-]");
  const v1::Choice& first = plan.choices.front();
  const auto& processors = first.cut_processors();
  std::string name = absl::StrCat(
      plan.layout == "plain" ? "" : plan.layout + "-", first.name(), "-",
      first.version(), plan.choices.size() > 1 ? "-and-more-" : "-",
      processors.size() <= 4 ? absl::StrJoin(processors, "-") : "several");
  RE2::GlobalReplace(&name, kUnsafe, "_");
  return name + ".zip";
}

absl::Status NoSuchZip(const Pins& pins, const policy::Shortlist& builds,
                       const v1::Profile& profile) {
  const gpu::ProcessorSet processors = policy::ProcessorsOf(profile);
  const auto withholds = [&](const policy::Exclusion& one) {
    return one.reason == policy::kWithheld &&
           (!one.processor || std::ranges::count(processors, *one.processor,
                                                 &gpu::Processor::name));
  };
  const bool withheld =
      std::ranges::any_of(builds, [&](const policy::Contender& build) {
        return pins.Names(*build.artifact) &&
               std::ranges::any_of(build.exclusions, withholds);
      });
  return absl::NotFoundError(absl::StrCat(
      withheld ? absl::StrCat("this download is ", policy::kWithheld)
               : "the channel has no such download now",
      "; ask the download page again"));
}

// One build with all its libraries, under the variables that suit the channel.
absl::StatusOr<policy::Way> WayForName(const std::string& name,
                                       const policy::DownloadQuestion& asked,
                                       const policy::Shortlist& builds,
                                       const gpu::Tables& tables) {
  v1::Profile profile = asked.profile;
  if (!asked.hip_version.empty()) profile.add_hip_versions(asked.hip_version);
  policy::Way way;
  ASSIGN_OR_RETURN(way.resolution,
                   policy::Resolve(profile, builds, {}, tables));
  auto& choices = *way.resolution.mutable_choices();
  choices.erase(std::remove_if(choices.begin(), choices.end(),
                               [&](const v1::Choice& one) {
                                 return one.name() != name ||
                                        !policy::Served(one);
                               }),
                choices.end());
  for (v1::Choice& choice : choices) choice.clear_libraries();
  return way;
}

absl::StatusOr<ZipPlan> PlanOf(const Request& link,
                               const policy::Shortlist& builds,
                               const gpu::Tables& tables) {
  ASSIGN_OR_RETURN(const auto reading, ReadGpus(link.Field("gpus"), tables));
  ASSIGN_OR_RETURN(const Question question, QuestionOf(link, reading));
  const Pins pins = {
      link.Field("name"),
      absl::StrSplit(link.Field("artifact"), ',', absl::SkipEmpty())};
  policy::Shortlist pinned = builds;
  for (policy::Contender& build : pinned) {
    if (!pins.Names(*build.artifact) &&
        (pins.name.empty() || pins.name == build.artifact->name())) {
      build.exclusions.push_back({"the link names another build"});
    }
  }
  policy::Way way;
  if (pins.name.empty()) {
    ASSIGN_OR_RETURN(auto advice,
                     policy::AdviseDownload(question.asked, pinned, tables));
    way = std::move(advice.best);
  } else {
    ASSIGN_OR_RETURN(way,
                     WayForName(pins.name, question.asked, pinned, tables));
  }
  const auto& choices = way.resolution.choices();
  if (choices.empty() || std::ssize(pins.ids) > choices.size()) {
    return NoSuchZip(pins, builds, question.asked.profile);
  }
  ZipPlan plan = {question.asked.program,
                  {choices.begin(), choices.end()},
                  {.os = question.asked.profile.os(),
                   .release = way.release,
                   .always_note = true}};
  ASSIGN_OR_RETURN(plan.options.layout, artifact::ParseZipLayout(plan.layout));
  std::vector<std::string>& notes = plan.options.notes;
  notes = Conditions(way, builds);
  for (const Step& step : SettingSteps(way.resolution, question)) {
    notes.push_back(step.text);
    notes.insert(notes.end(), step.settings.begin(), step.settings.end());
  }
  return plan;
}

}  // namespace

absl::StatusOr<std::string> LinkTo(const policy::Way& way,
                                   const Question& question,
                                   const std::string& channel,
                                   const policy::Shortlist& builds,
                                   const gpu::Tables& tables) {
  std::vector<std::string> ids;
  for (const v1::Choice& choice : way.resolution.choices()) {
    ids.push_back(choice.artifact_id());
  }
  Request link;
  link.fields = {{"channel", channel},
                 {"gpus", WriteGpus(question)},
                 {"os", question.asked.profile.os()},
                 {"layout", question.asked.program},
                 {"release", way.release ? way.release->first : ""},
                 {"rocm", way.hip_version},
                 {"artifact", absl::StrJoin(ids, ",")}};
  ASSIGN_OR_RETURN(const ZipPlan plan, PlanOf(link, builds, tables));
  std::string target = "/download.zip?";
  for (const auto& [name, value] : link.fields) {
    if (value.empty()) continue;
    absl::StrAppend(&target, name, "=", ctemplate::url_query_escape(value),
                    "&");
  }
  return absl::StrCat(target, "cut=", FingerprintOf(plan));
}

absl::StatusOr<Response> DownloadZip(const Visit& visit) {
  const Request& request = visit.request;
  ASSIGN_OR_RETURN(const policy::Stock stock, StockOf(visit));
  const auto tables = policy::TablesFor(stock.rules);
  ASSIGN_OR_RETURN(const ZipPlan plan, PlanOf(request, stock.builds, *tables));
  const std::string key = FingerprintOf(plan);
  // The whole zip would not do either: wget skips as much of it as it has.
  if (request.resumes_blindly && request.Field("cut") != key) {
    return WithReason(
        absl::FailedPreconditionError(
            "this link may lead to another zip than when the download began; "
            "delete what has arrived and download it whole, with a new link "
            "from the download page"),
        "CANNOT_RESUME");
  }
  const auto write = [&](const Path& file) {
    StoreSource source(visit.site.backend.blobs());
    client::VettedOffer offer(policy::OfferOf(stock.builds, stock.rules),
                              source, {});
    return client::FetchZip(offer, plan.choices, file, plan.options);
  };
  ASSIGN_OR_RETURN(const ZipCache::Zip zip, visit.site.zips.Get(key, write));
  return Response{.type = "application/zip",
                  .headers = {{"Content-Disposition",
                               absl::StrCat("attachment; filename=\"",
                                            FileNameOf(plan), "\"")},
                              {"ETag", absl::StrCat("\"", zip.tag, "\"")}},
                  .file = zip.file};
}

}  // namespace gfxdepot::server::web
