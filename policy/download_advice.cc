#include "policy/download_advice.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/version.h"
#include "gpu/releases.h"
#include "policy/build.h"

namespace gfxdepot::policy {
namespace {

using gpu::ProgramRelease;
using Outcome = Way::Outcome;

// One version of the program.
struct Variant {
  std::optional<ProgramRelease> release;
  std::string hip_version;
  // The question does not rule it out.
  bool allowed = true;
};

// "6.2" for 6.2.4.
std::string ShortForm(const HipVersion& hip) {
  if (!hip.major) return "";
  return hip.minor ? absl::StrCat(*hip.major, ".", *hip.minor)
                   : absl::StrCat(*hip.major);
}

HipVersion HipOf(const std::string& rocm_version) {
  return HipVersion::Parse(gpu::HipOfRocm(rocm_version).version);
}

// Those that the builds are for, and the one that was asked for. A major alone
// stands for a whole library, and comes before its minors.
std::vector<Variant> VariantsByHip(const DownloadQuestion& question,
                                   const std::optional<ProgramRelease>& release,
                                   const Shortlist& shortlist) {
  const HipVersion asked = HipVersion::Parse(question.hip_version);
  std::map<std::tuple<int, bool, int>, HipVersion, std::greater<>> versions;
  const auto add = [&](const HipVersion& hip) {
    versions[{hip.major.value_or(0), !hip.minor, hip.minor.value_or(0)}] = hip;
  };
  for (const Contender& build : shortlist) {
    const v1::ArtifactSummary& artifact = *build.artifact;
    if (!artifact.os().empty() && artifact.os() != question.profile.os()) {
      continue;
    }
    HipVersion hip = HipOf(artifact.needs().rocm_version());
    const auto linked = static_cast<int>(artifact.needs().hip_major());
    if (linked != 0 && hip.major != linked) hip = {linked};
    if (hip.major && !build.Excluded()) add(hip);
  }
  if (asked.major || versions.empty()) add(asked);
  std::vector<Variant> variants;
  variants.reserve(versions.size());
  for (const auto& [order, hip] : versions) {
    variants.push_back({release, ShortForm(hip),
                        hip.Matches(asked) && (hip.minor || !asked.minor)});
  }
  return variants;
}

// Leaves only those that `suits` allowed, unless there are none.
template <typename Predicate>
bool Narrow(std::vector<Variant>& variants, Predicate suits) {
  const auto stays = [&](const Variant& one) {
    return one.allowed && suits(one);
  };
  if (std::ranges::none_of(variants, stays)) return false;
  for (Variant& one : variants) one.allowed = stays(one);
  return true;
}

std::vector<Variant> VariantsByRelease(
    const DownloadQuestion& question,
    const std::vector<ProgramRelease>& releases,
    std::vector<std::string>& notes) {
  std::vector<Variant> variants;
  variants.reserve(releases.size());
  for (const ProgramRelease& release : releases) {
    variants.push_back({release, ShortForm(HipOf(release.rocm_version))});
  }
  std::string subject = releases[0].title;
  if (!question.release.empty()) {
    // The ".0" lets "0.30" be 0.30.0.
    const auto own = std::ranges::find_if(releases, [&](const auto& release) {
      return Version(release.first) <= Version(question.release + ".0");
    });
    if (own == releases.end()) {
      notes.push_back(absl::StrCat("Nothing is known here of ", subject,
                                   " before ", releases.back().first,
                                   ", so this answer is for later releases."));
    } else {
      absl::StrAppend(&subject, " ", question.release);
      Narrow(variants, [&](const Variant& one) {
        return one.release && one.release->first == own->first;
      });
    }
  }
  const HipVersion asked = HipVersion::Parse(question.hip_version);
  const auto has = [](const HipVersion& hip) {
    return [hip](const Variant& one) {
      return HipVersion::Parse(one.hip_version).Matches(hip);
    };
  };
  if (Narrow(variants, has(asked))) return variants;
  if (!Narrow(variants, has({asked.major}))) {
    notes.push_back(absl::StrCat(subject, " is not built for HIP ",
                                 ShortForm(asked),
                                 ", so that version was left aside."));
    return variants;
  }
  // Forks are built with another minor version.
  for (Variant& one : variants) {
    if (one.allowed) one.hip_version = ShortForm(asked);
  }
  return variants;
}

absl::StatusOr<Way> WayFor(const Variant& variant, v1::Profile profile,
                           Shortlist shortlist, const gpu::Tables& tables) {
  const HipVersion hip = HipVersion::Parse(variant.hip_version);
  if (hip.major) profile.add_hip_versions(variant.hip_version);
  for (Contender& build : shortlist) {
    const std::string& rocm = build.artifact->needs().rocm_version();
    if (!hip.minor && build.artifact->os().empty() && HipOf(rocm).minor &&
        !build.Excluded()) {
      build.exclusions.push_back({"it suits ROCm " + rocm + " alone"});
    }
  }
  return variant.release
             ? WayForProgram(*variant.release, profile, shortlist, tables)
             : WayForAnyProgram(profile, shortlist, tables);
}

// Greater is better. Between equals the newer version wins.
auto MeritOf(const Way& way, const v1::Profile& profile) {
  int cards = 0;
  for (int i = 0; i < way.resolution.devices_size(); ++i) {
    if (way.resolution.devices(i).fit() != v1::FIT_NONE &&
        !profile.devices(i).integrated()) {
      ++cards;
    }
  }
  const bool nothing = way.outcome == Outcome::kNothing;
  // Versions that only the builds suggest count for what the builds give.
  const bool by_hip = !way.release || way.release->first.empty();
  return std::tuple(cards > 0, way.Works(), !nothing, cards,
                    nothing ? 0 : -std::ssize(way.shortages),
                    by_hip && !way.resolution.choices().empty());
}

// Whether someone with either would be told to do the same.
bool AreAlike(const Way& a, const Way& b) {
  const auto essence = [](const Way& way) {
    std::vector<std::string> facts;
    for (const v1::DeviceFit& device : way.resolution.devices()) {
      facts.push_back(device.effective_processor());
    }
    for (const v1::Choice& choice : way.resolution.choices()) {
      facts.push_back(choice.artifact_id());
      if (way.release) facts.push_back(way.release->folder);
    }
    for (const Shortage& shortage : way.shortages) {
      facts.push_back(shortage.lack.library);
    }
    for (const auto& [name, value] : way.resolution.environment()) {
      if (way.release &&
          way.release->integrated_setting == absl::StrCat(name, "=", value)) {
        facts.push_back(name);
      }
    }
    return std::tuple(way.outcome, facts);
  };
  return essence(a) == essence(b);
}

}  // namespace

absl::StatusOr<DownloadAdvice> AdviseDownload(const DownloadQuestion& question,
                                              const Shortlist& shortlist,
                                              const gpu::Tables& tables) {
  DownloadAdvice advice;
  const std::vector<ProgramRelease> releases =
      gpu::ReleasesOf(question.program, question.profile.os());
  const bool by_release = !releases.empty() && !releases[0].first.empty();
  const std::vector<Variant> variants =
      by_release
          ? VariantsByRelease(question, releases, advice.notes)
          : VariantsByHip(question,
                          releases.empty() ? std::optional<ProgramRelease>()
                                           : releases[0],
                          shortlist);
  // Neighbouring releases that are alike become one run.
  std::vector<Way> runs;
  std::optional<size_t> best;
  for (const Variant& variant : variants) {
    ASSIGN_OR_RETURN(Way way,
                     WayFor(variant, question.profile, shortlist, tables));
    const bool wins = variant.allowed &&
                      (!best || MeritOf(way, question.profile) >
                                    MeritOf(advice.best, question.profile));
    if (wins) advice.best = way;
    if (by_release && !runs.empty() && AreAlike(runs.back(), way)) {
      runs.back().release->first = way.release->first;
    } else {
      runs.push_back(std::move(way));
    }
    if (wins) best = runs.size() - 1;
  }
  const size_t index = best.value_or(0);
  if (by_release) {
    advice.best.release->first = runs[index].release->first;
    advice.best.release->last = runs[index].release->last;
    advice.outdated = index > 0;
  }
  runs.erase(runs.begin() + static_cast<ptrdiff_t>(index));
  if (!by_release) {
    std::erase_if(runs, [&](const Way& way) {
      return way.outcome == Outcome::kNothing || AreAlike(way, advice.best);
    });
  }
  if (advice.best.outcome != Outcome::kNothing ||
      std::ranges::any_of(runs, [](const Way& way) {
        return way.outcome != Outcome::kNothing;
      })) {
    advice.others = std::move(runs);
  }
  return advice;
}

}  // namespace gfxdepot::policy
