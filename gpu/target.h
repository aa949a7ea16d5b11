// Processors and targets as values. They know only how names are spelled, so a
// processor that is newer than this release is as valid as any other. What is
// known about each one is in tables.h.

#ifndef GFXDEPOT_GPU_TARGET_H_
#define GFXDEPOT_GPU_TARGET_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gfxdepot::gpu {

// The variable that makes a GPU pass for another processor.
inline constexpr char kOverride[] = "HSA_OVERRIDE_GFX_VERSION";

// "gfx1031", "gfx10-3-generic", or "amdgcnspirv" for code that the runtime
// compiles when it loads it. Ordered by generation: gfx90a before gfx1010.
class Processor {
 public:
  // In any letter case. kInvalidArgument for anything else, features included.
  static absl::StatusOr<Processor> Parse(absl::string_view text);
  // From KFD's gfx_target_version: 90010 is gfx90a.
  static absl::StatusOr<Processor> FromKfdVersion(uint64_t version);
  // From a value of HSA_OVERRIDE_GFX_VERSION: "9.0.10" is gfx90a.
  static absl::StatusOr<Processor> FromOverride(absl::string_view value);

  const std::string& name() const { return name_; }
  // No device is one: a generic processor, or SPIR-V.
  bool generic() const { return stepping_ == kNone; }
  bool spirv() const { return major_ == kNone; }
  // 10 for gfx1031 and for gfx10-3-generic.
  int generation() const { return major_; }

  // The inverses of the two functions above; 0 and empty if generic().
  uint32_t KfdVersion() const;
  std::string OverrideValue() const;

  friend auto operator<=>(const Processor&, const Processor&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Processor& value) {
    return out << value.name_;
  }

 private:
  static constexpr int kNone = 100;

  Processor(int major, int minor, int stepping, std::string name)
      : major_(major),
        minor_(minor),
        stepping_(stepping),
        name_(std::move(name)) {}

  int major_;
  int minor_;
  int stepping_;
  std::string name_;
};

// For code, kAny runs either way. For a device, kAny is "not known".
enum class Feature { kAny, kOff, kOn };

// A processor with its features: "gfx90a:sramecc+:xnack-".
class Target {
 public:
  explicit Target(Processor processor, Feature sramecc = Feature::kAny,
                  Feature xnack = Feature::kAny)
      : processor_(std::move(processor)), sramecc_(sramecc), xnack_(xnack) {}

  // Takes a target id with its features in any order, and the spellings of
  //   ISA names and bundle entries  "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"
  //   Tensile's file names          "gfx90a-xnack-"
  //   hipBLASLt's folders           "gfx1250v0", for a revision of gfx1250
  //   code object v3                "gfx906+xnack+sram-ecc"
  // kInvalidArgument for anything else, such as a bundle's host entry.
  static absl::StatusOr<Target> Parse(absl::string_view text);

  const Processor& processor() const { return processor_; }
  Feature sramecc() const { return sramecc_; }
  Feature xnack() const { return xnack_; }

  // The canonical target id.
  std::string id() const;

  // No feature is on in one and off in the other. Tables::Loads has the whole
  // match rule.
  bool FeaturesAgree(const Target& other) const;

  friend auto operator<=>(const Target&, const Target&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Target& value) {
    return out << value.id();
  }

 private:
  Processor processor_;
  Feature sramecc_;
  Feature xnack_;
};

// "gfx90a" for "gfx90a:xnack-". For ids that were stored or reported: one that
// is empty, or that this release cannot parse, still gets an answer.
std::string ProcessorNameOf(absl::string_view target_id);

// The first target that is a whole word of `text`, such as a file's name:
// gfx90a:xnack- in "Kernels.so-000-gfx90a-xnack-.hsaco", none in "gfx110X".
std::optional<Target> FindTarget(absl::string_view text);

// As FindTarget, and moves `text` past the target.
std::optional<Target> ConsumeTarget(absl::string_view& text);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_TARGET_H_
