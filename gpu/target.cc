#include "gpu/target.h"

#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::gpu {
namespace {

absl::Status NotA(absl::string_view what, absl::string_view text,
                  absl::string_view example) {
  return WithReason(absl::InvalidArgumentError(absl::StrCat(
                        "\"", Printable(text.substr(0, 80)), "\" is not ", what,
                        "; write it like ", example)),
                    "BAD_TARGET");
}

bool Agree(Feature a, Feature b) {
  return a == Feature::kAny || b == Feature::kAny || a == b;
}

std::string Suffix(absl::string_view name, Feature feature) {
  if (feature == Feature::kAny) return "";
  return absl::StrCat(":", name, feature == Feature::kOn ? "+" : "-");
}

// False if the text is not a list of features, or sets one twice.
bool ReadFeatures(re2::StringPiece text, Feature& sramecc, Feature& xnack) {
  static const RE2 kSigned("[:-](sramecc|xnack)([+-])");
  static const RE2 kEnabled(R"(\+(sram-?ecc|xnack))");
  while (!text.empty()) {
    std::string name;
    std::string sign = "+";
    if (!RE2::Consume(&text, kSigned, &name, &sign) &&
        !RE2::Consume(&text, kEnabled, &name)) {
      return false;
    }
    Feature& feature = name == "xnack" ? xnack : sramecc;
    if (feature != Feature::kAny) return false;
    feature = sign == "+" ? Feature::kOn : Feature::kOff;
  }
  return true;
}

}  // namespace

absl::StatusOr<Processor> Processor::Parse(absl::string_view text) {
  static const RE2 kConcrete(R"(gfx([6-9]|[1-5]\d)(\d)([0-9a-f])(?:-strict)?)");
  static const RE2 kGeneric(R"(gfx([6-9]|[1-5]\d)(?:-(\d))?-generic)");
  std::string name = absl::AsciiStrToLower(text);
  int major = kNone;
  int minor = kNone;
  int stepping = kNone;
  std::string generic_minor;
  if (RE2::FullMatch(name, kGeneric, &major, &generic_minor)) {
    if (!generic_minor.empty()) minor = generic_minor[0] - '0';
  } else if (name != "amdgcnspirv" &&
             !RE2::FullMatch(name, kConcrete, &major, &minor,
                             RE2::Hex(&stepping))) {
    return NotA("a processor", text, "gfx1030 or gfx11-generic");
  }
  return Processor(major, minor, stepping, std::move(name));
}

absl::StatusOr<Processor> Processor::FromKfdVersion(uint64_t version) {
  const uint64_t minor = version / 100 % 100;
  const uint64_t stepping = version % 100;
  if (version < 60000 || minor > 9 || stepping > 15) {
    return NotA("a KFD version", absl::StrCat(version), "100301");
  }
  return Parse(absl::StrFormat("gfx%d%d%x", version / 10000, minor, stepping));
}

absl::StatusOr<Processor> Processor::FromOverride(absl::string_view value) {
  static const RE2 kValue(R"((\d\d?)\.(\d\d?)\.(\d\d?))");
  int major = 0;
  int minor = 0;
  int stepping = 0;
  if (RE2::FullMatch(std::string(value), kValue, &major, &minor, &stepping)) {
    auto processor = FromKfdVersion(major * 10000 + minor * 100 + stepping);
    if (processor.ok()) return processor;
  }
  return NotA("a processor's version", value, "10.3.0");
}

uint32_t Processor::KfdVersion() const {
  return generic() ? 0 : major_ * 10000 + minor_ * 100 + stepping_;
}

std::string Processor::OverrideValue() const {
  return generic() ? "" : absl::StrCat(major_, ".", minor_, ".", stepping_);
}

absl::StatusOr<Target> Target::Parse(absl::string_view text) {
  static const RE2 kParts(
      R"((?:(?:[a-z0-9]+-)?[a-z0-9.]+-amd-amdhsa-(?:unknown)?-?)?)"
      R"(([a-z0-9-]+?)(?:v\d)?((?:[:+]|-xnack|-sramecc).*)?)");
  std::string name;
  std::string features;
  Feature sramecc = Feature::kAny;
  Feature xnack = Feature::kAny;
  if (RE2::FullMatch(absl::AsciiStrToLower(text), kParts, &name, &features) &&
      ReadFeatures(features, sramecc, xnack)) {
    auto processor = Processor::Parse(name);
    if (processor.ok()) return Target(*std::move(processor), sramecc, xnack);
  }
  return NotA("a target", text, "gfx1030 or gfx90a:xnack-");
}

std::string Target::id() const {
  return absl::StrCat(processor_.name(), Suffix("sramecc", sramecc_),
                      Suffix("xnack", xnack_));
}

bool Target::FeaturesAgree(const Target& other) const {
  return Agree(sramecc_, other.sramecc_) && Agree(xnack_, other.xnack_);
}

std::string ProcessorNameOf(absl::string_view target_id) {
  return std::string(target_id.substr(0, target_id.find(':')));
}

std::optional<Target> ConsumeTarget(absl::string_view& text) {
  static const RE2 kWord(
      R"((?i)(?:^|[^a-z0-9])(gfx\d+(?:-\d)?-generic|gfx[a-z0-9]+(?:-strict)?))"
      R"(((?:[:-](?:sramecc|xnack)[+-]|\+xnack|\+sram-?ecc)*))",
      RE2::Latin1);
  re2::StringPiece rest(text.data(), text.size());
  std::string name;
  std::string features;
  while (RE2::FindAndConsume(&rest, kWord, &name, &features)) {
    auto target = Target::Parse(name + features);
    // Only a folder is named after a revision.
    if (!target.ok() || !Processor::Parse(name).ok()) continue;
    text = absl::string_view(rest.data(), rest.size());
    return *std::move(target);
  }
  return std::nullopt;
}

std::optional<Target> FindTarget(absl::string_view text) {
  return ConsumeTarget(text);
}

}  // namespace gfxdepot::gpu
