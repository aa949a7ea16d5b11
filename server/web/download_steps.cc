#include "server/web/download_steps.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gpu/target.h"
#include "policy/channel/public_view.h"

namespace gfxdepot::server::web {
namespace {

using policy::IsServed;
using policy::Shortage;
using policy::Way;
using Outcome = Way::Outcome;
using Names = std::set<std::string>;

std::string Both(const Names& names) { return absl::StrJoin(names, " and "); }

// The processors that are known, and in use or not.
Names ProcessorsOf(const v1::Resolution& resolution, bool served) {
  Names names;
  for (const v1::DeviceFit& fit : resolution.devices()) {
    if (IsServed(fit) == served && !fit.processor().empty()) {
      names.insert(fit.processor());
    }
  }
  return names;
}

// What the GPUs in use are taken for.
Names EffectiveProcessors(const v1::Resolution& resolution) {
  Names names;
  for (const v1::DeviceFit& fit : resolution.devices()) {
    if (IsServed(fit)) names.insert(fit.effective_processor());
  }
  return names;
}

bool IsOverridden(const v1::Resolution& resolution) {
  return std::ranges::count(resolution.devices(), v1::FIT_SUBSTITUTE,
                            &v1::DeviceFit::fit) > 0;
}

bool HasReleases(const Way& way) {
  return way.release && !way.release->first.empty();
}

bool IsOfEngine(const Shortage& shortage, const Way& way) {
  return way.release && shortage.lack.library == way.release->engine;
}

// Of what the way lacks, whether it cannot work without this.
bool IsInTheWay(const Shortage& shortage, const Way& way) {
  return way.outcome == Outcome::kNothing ||
         (way.outcome == Outcome::kNeedsEngine && IsOfEngine(shortage, way) &&
          EffectiveProcessors(way.resolution)
              .contains(shortage.lack.processor.name()));
}

Step StepFor(const Shortage& shortage, const Way& way) {
  const gpu::Lack& lack = shortage.lack;
  const std::string& processor = lack.processor.name();
  Step step = {.text = {}, .sources = gpu::WhereToGet(lack)};
  if (IsOfEngine(shortage, way)) {
    step.text = absl::StrCat("Get a build of ", way.release->title,
                             " whose engine, ", lack.library, ", has code for ",
                             processor, ". The released one has none, and no ",
                             "library can make up for that.");
    return step;
  }
  const std::string reason =
      absl::EndsWith(shortage.reason, policy::kWithheld)
          ? absl::StrCat("it is ", policy::kWithheld)
          : absl::StrReplaceAll(shortage.reason,
                                {{"the host has", "the program has"}});
  step.text = absl::StrCat(
      reason.empty()
          ? absl::StrCat("There is no ", lack.library, " here")
          : absl::StrCat("The ", lack.library, " here does not fit: ", reason),
      ". Ask the publisher for a ", SystemName(lack.os), " build for ",
      processor, lack.hip_version.empty() ? "" : " and HIP ", lack.hip_version,
      ", or get one elsewhere:");
  return step;
}

Step ZipStep(const Way& way) {
  const std::string how =
      way.release
          ? absl::StrCat("go to ", way.release->home, ". Keep a copy of `",
                         way.release->folder,
                         "`, unpack this zip there, and let it replace files.")
          : "keep a copy of its own libraries. Put this zip's files in their "
            "place, with the kernels in `NAME/library` beside the library.";
  return {.text = absl::StrCat(
              way.outcome == Outcome::kAsItIs
                  ? "Only if you would rather use the publisher's libraries: "
                    "close"
                  : "Close",
              " the program, and ", how),
          .downloads = true};
}

// The verdict is on releases that the visitor may not have, or has changed.
Step ReleaseStep(const policy::DownloadAdvice& advice) {
  return {absl::StrCat("Check that you have ", VersionsOf(advice.best),
                       advice.best.outcome == Outcome::kAsItIs
                           ? ", with the libraries that came with it."
                           : ".",
                       advice.outdated ? " That is not the newest." : "")};
}

// For someone who has an override set now.
std::optional<Step> OverrideStep(const gpu::Processor& in_use,
                                 const v1::Resolution& resolution) {
  if (IsOverridden(resolution) &&
      EffectiveProcessors(resolution) == Names{in_use.name()}) {
    return std::nullopt;
  }
  return Step{absl::StrCat(
      "Remove the variable `", gpu::kOverride,
      "` from wherever it is set. It makes your GPU pass for ", in_use.name(),
      ", and this answer is for ", Both(EffectiveProcessors(resolution)), ".")};
}

}  // namespace

std::string SystemName(const std::string& os) {
  return os == "linux" ? "Linux" : "Windows";
}

std::string VersionsOf(const Way& way) {
  if (HasReleases(way)) return way.release->Label();
  return way.hip_version.empty() ? "" : "HIP " + way.hip_version;
}

std::string Headline(const Way& way) {
  const std::string versions = VersionsOf(way);
  const std::string gpus =
      Both(ProcessorsOf(way.resolution, way.outcome != Outcome::kNothing));
  const std::string subject = HasReleases(way) ? versions
                              : versions.empty()
                                  ? "Your program"
                                  : "A program built for " + versions;
  switch (way.outcome) {
    case Outcome::kAsItIs:
      return absl::StrCat(subject, " can use your ", gpus, " with no download");
    case Outcome::kWithZip:
      if (way.release) {
        return absl::StrCat(subject, " can use your ", gpus, " with this zip");
      }
      return absl::StrCat(
          "This zip has ", way.shortages.empty() ? "" : "only some of the ",
          "code for your ", gpus, versions.empty() ? "" : " and ", versions);
    case Outcome::kNeedsEngine:
      return absl::StrCat(subject, " needs another engine to use your ", gpus);
    case Outcome::kNothing:
      break;
  }
  if (!HasReleases(way)) return "No download here fits your " + gpus;
  return absl::StrCat("No download here lets ", subject, " use your ", gpus);
}

Badge BadgeOf(const Way& way) {
  switch (way.outcome) {
    case Outcome::kAsItIs:
      return {"good", "✓", "no download needed"};
    case Outcome::kWithZip:
      if (way.release || way.shortages.empty()) {
        return {"good", "✓", "with a zip"};
      }
      return {"warn", "!", "in part"};
    case Outcome::kNeedsEngine:
      return {"warn", "!", "needs another engine"};
    case Outcome::kNothing:
      break;
  }
  return {"bad", "✕", "nothing fits"};
}

std::vector<Step> SettingSteps(const v1::Resolution& resolution,
                               const Question& question) {
  const bool on_linux = question.asked.profile.os() == "linux";
  v1::Resolution known = resolution;
  auto& environment = *known.mutable_environment();
  bool lacks_order = false;
  bool lacks_nodes = false;
  for (const auto& [name, value] : resolution.environment()) {
    if (absl::EndsWith(name, "_VISIBLE_DEVICES") &&
        question.numbering == Numbering::kNone) {
      lacks_order = true;
      environment.erase(name);
    } else if (absl::StartsWith(name, absl::StrCat(gpu::kOverride, "_")) &&
               question.numbering != Numbering::kOrderAndNodes) {
      environment.erase(name);
      lacks_nodes = true;
    }
  }
  // The plain override is enough if all the GPUs in sight have the same.
  if (EffectiveProcessors(resolution).size() == 1) lacks_nodes = false;
  if (lacks_nodes) environment.erase(gpu::kOverride);

  std::vector<Step> steps;
  const std::string paste =
      absl::StrCat("paste what `", on_linux ? "rocminfo" : "hipInfo",
                   "` prints into the download page");
  const Names unused = ProcessorsOf(resolution, /*served=*/false);
  const std::string others =
      unused.empty() ? "The other GPU" : "Your " + Both(unused);
  const bool hides = !std::ranges::all_of(resolution.devices(), IsServed);
  if (!environment.empty()) {
    steps.push_back(
        {absl::StrCat(
             "Set this for the program",
             on_linux
                 ? ", or for its service with `systemctl edit`."
                 : ", under “Edit environment variables for your account”.",
             hides && !lacks_order
                 ? absl::StrCat(" ", others, " is then turned off for it.")
                 : ""),
         Variables(known)});
  }
  if (lacks_order && unused.empty()) {
    steps.push_back({absl::StrCat(
        "This answer leaves out a GPU whose processor is not certain. Pick it "
        "from its list, or ",
        paste, ".")});
  } else if (lacks_order) {
    steps.push_back({absl::StrCat(
        others, " cannot be used with the rest, and must be turned off for ",
        "the program. That takes the GPUs' numbers: ", paste, ".")});
  }
  if (lacks_nodes) {
    steps.push_back({absl::StrCat(
        "Your GPUs need an override each, which takes their numbers: ", paste,
        ".")});
  }
  return steps;
}

std::vector<std::string> Conditions(const Way& way,
                                    const policy::Shortlist& builds) {
  std::vector<std::string> conditions;
  for (const v1::Choice& choice : way.resolution.choices()) {
    const v1::ArtifactSummary& build =
        *policy::FindContender(builds, choice.artifact_id())->artifact;
    const v1::RuntimeNeeds& needs = build.needs();
    if (!needs.glibc().empty()) {
      conditions.push_back(absl::StrCat(
          choice.name(), " needs glibc ", needs.glibc(), " or later",
          needs.libstdcxx().empty() ? "" : ", and a libstdc++ with GLIBCXX_",
          needs.libstdcxx(), ". `ldd --version` shows your glibc."));
    }
    for (const v1::Library& library : build.libraries()) {
      const gpu::KnownLibrary* known = gpu::FindKnownLibrary(library.name());
      if (known != nullptr && !known->kernels_folder.empty() &&
          library.kernels_path().empty()) {
        conditions.push_back(absl::StrCat(
            library.name(),
            " comes without its kernels, so the program's own `",
            known->kernels_folder, "/library` must have them for your GPU."));
      }
    }
    if (build.os().empty()) {
      conditions.push_back(absl::StrCat(
          choice.name(), " is kernels alone, so the program's own library ",
          "must have code for ",
          absl::StrJoin(choice.cut_processors(), " and "), " too."));
    }
  }
  const std::string effective = Both(EffectiveProcessors(way.resolution));
  if (way.outcome == Outcome::kNeedsEngine) {
    conditions.push_back(
        absl::StrCat("The zip is of use only with a build of ",
                     way.release->title, " for HIP ", way.hip_version,
                     " whose engine has code for ", effective, "."));
  } else if (!HasReleases(way)) {
    conditions.push_back(absl::StrCat(
        "If the program has GPU code of its own, that must be built for ",
        effective, " too."));
  }
  return conditions;
}

std::vector<Step> StepsOf(
    const policy::DownloadAdvice& advice, const Question& question,
    const std::optional<gpu::Processor>& override_in_use) {
  const Way& way = advice.best;
  std::vector<Step> steps;
  for (const Shortage& shortage : way.shortages) {
    if (IsInTheWay(shortage, way)) steps.push_back(StepFor(shortage, way));
  }
  if (way.outcome == Outcome::kNothing) {
    if (steps.empty()) {
      steps.push_back({"Ask the publisher for a build for your GPU."});
    }
    return steps;
  }
  if (HasReleases(way) &&
      (question.asked.release.empty() || way.outcome == Outcome::kAsItIs)) {
    steps.insert(steps.begin(), ReleaseStep(advice));
  }
  const bool has_zip = !way.resolution.choices().empty();
  if (has_zip && way.outcome != Outcome::kAsItIs) steps.push_back(ZipStep(way));
  if (override_in_use) {
    const auto step = OverrideStep(*override_in_use, way.resolution);
    if (step) steps.push_back(*step);
  }
  std::ranges::move(SettingSteps(way.resolution, question),
                    std::back_inserter(steps));
  if (has_zip && way.outcome == Outcome::kAsItIs) steps.push_back(ZipStep(way));
  steps.push_back(
      {"Start the program again. If it does not use the GPU, paste its log "
       "here."});
  return steps;
}

std::vector<Step> Remarks(const Way& way) {
  std::vector<Step> remarks;
  for (const Shortage& shortage : way.shortages) {
    if (!IsInTheWay(shortage, way)) remarks.push_back(StepFor(shortage, way));
  }
  return remarks;
}

}  // namespace gfxdepot::server::web
