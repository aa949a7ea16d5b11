// What must hold for any host and any channel, checked from the outside: the
// environment is read as the runtime would read it.

#include <rapidcheck.h>

#include <algorithm>

#include "absl/strings/str_join.h"
#include "policy/resolve.h"
#include "policy/test_offers.h"
#include "testing/matchers.h"

namespace gfxdepot::policy {
namespace {

using gpu::Processor;

std::string SomeOf(const std::vector<std::string>& all, int most) {
  return absl::StrJoin(
      *rc::gen::container<std::vector<std::string>>(
          *rc::gen::inRange(1, most + 1), rc::gen::elementOf(all)),
      " ");
}

std::vector<std::string> Processors() {
  return {"gfx900",  "gfx906",  "gfx90c",  "gfx1010", "gfx1012", "gfx1030",
          "gfx1031", "gfx1036", "gfx1100", "gfx1101", "gfx1102", "gfx1103"};
}

v1::Profile AnyHost() {
  return HostWith(SomeOf(Processors(), 4),
                  *rc::gen::element<std::string>("6.1", "6.3", "6.4"));
}

v1::Offer AnyOffer() {
  std::vector<std::string> targets = Processors();
  targets.insert(targets.end(), {"gfx10-3-generic", "gfx11-generic"});
  v1::Offer offer;
  for (int version = *rc::gen::inRange(1, 6); version > 0; --version) {
    Publish(offer, *rc::gen::element<std::string>("blas", "rand"),
            absl::StrCat(version), SomeOf(targets, 4));
  }
  return offer;
}

// Empty if the device is hidden.
std::string SeenAs(const v1::Profile& host, int device,
                   const v1::Resolution& resolution) {
  const auto& variables = resolution.environment();
  if (variables.contains("ROCR_VISIBLE_DEVICES") &&
      variables.at("ROCR_VISIBLE_DEVICES").find(absl::StrCat(device)) ==
          std::string::npos) {
    return "";
  }
  const std::string global = "HSA_OVERRIDE_GFX_VERSION";
  const std::string own =
      absl::StrCat(global, "_", host.devices(device).node());
  if (variables.contains(own) && host.hip_versions(0) != "6.1") {
    return Processor::FromOverride(variables.at(own))->name();
  }
  return variables.contains(global)
             ? Processor::FromOverride(variables.at(global))->name()
             : host.devices(device).target();
}

TEST(ResolveProperty, TheEnvironmentMakesEachDeviceLoadSafeCode) {
  EXPECT_TRUE(rc::check([] {
    const gpu::Tables& tables = gpu::Tables::Builtin();
    const v1::Profile host = AnyHost();
    const v1::Resolution resolution = Resolve(host, AnyOffer(), {}).value();
    const bool served = std::ranges::any_of(
        resolution.devices(),
        [](const auto& device) { return device.fit() != v1::FIT_NONE; });
    if (!served) RC_ASSERT(resolution.environment().empty());
    for (int i = 0; served && i < host.devices_size(); ++i) {
      const std::string seen = SeenAs(host, i, resolution);
      RC_ASSERT(seen.empty() == (resolution.devices(i).fit() == v1::FIT_NONE));
      if (seen.empty()) continue;
      const Processor own = *Processor::Parse(host.devices(i).target());
      const Processor effective = *Processor::Parse(seen);
      RC_ASSERT(own == effective || tables.Judge(own, effective).verdict ==
                                        gpu::Substitution::Verdict::kSafe);
      for (const v1::Choice& choice : resolution.choices()) {
        const std::string& code = choice.devices(i).code_target();
        if (code.empty()) continue;
        RC_ASSERT(
            tables.Loads(gpu::Target(effective), *gpu::Target::Parse(code)));
        RC_ASSERT(std::ranges::count(choice.cut_processors(), code) == 1);
      }
    }
  }));
}

TEST(ResolveProperty, TheOrderOfTheOfferDoesNotMatter) {
  EXPECT_TRUE(rc::check([] {
    const v1::Profile host = AnyHost();
    v1::Offer offer = AnyOffer();
    const std::string before = Resolve(host, offer, {})->DebugString();
    std::reverse(offer.mutable_candidates()->begin(),
                 offer.mutable_candidates()->end());
    RC_ASSERT(Resolve(host, offer, {})->DebugString() == before);
  }));
}

TEST(ResolveProperty, AnotherBuildNeverCostsACard) {
  EXPECT_TRUE(rc::check([] {
    const v1::Profile host = AnyHost();
    v1::Offer offer = AnyOffer();
    const auto cards = [&] {
      const v1::Resolution resolution = Resolve(host, offer, {}).value();
      int served = 0;
      for (int i = 0; i < host.devices_size(); ++i) {
        served += !host.devices(i).integrated() &&
                  resolution.devices(i).fit() != v1::FIT_NONE;
      }
      return served;
    };
    const int before = cards();
    Publish(offer, "blas", "9", SomeOf(Processors(), 2));
    RC_ASSERT(cards() >= before);
  }));
}

}  // namespace
}  // namespace gfxdepot::policy
