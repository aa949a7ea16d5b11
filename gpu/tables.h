// What is known about processors, cards and substitutions: the files in data/,
// and what an admin has added. Immutable, so thread-safe. Pointers that it
// returns live as long as it does.

#ifndef GFXDEPOT_GPU_TABLES_H_
#define GFXDEPOT_GPU_TABLES_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/name_index.h"
#include "gpu/target.h"
#include "proto/device.pb.h"

namespace gfxdepot::gpu {

inline constexpr uint32_t kAmdVendorId = 0x1002;

struct ProcessorInfo {
  Processor processor;
  std::string family = {};
  // The low byte of e_flags; 0 for a processor that an admin added.
  uint32_t mach = 0;
  bool integrated = false;
  // Whether a target may set the feature.
  bool sramecc = false;
  bool xnack = false;
  // Both 0 if not known. Registers are wave32 vector registers per SIMD.
  int wave_size = 0;
  int registers = 0;
  // The generic processor whose code it runs.
  std::optional<Processor> generic = {};
  // Of "dot", "mfma", "wmma", "bf16" and "fp8".
  std::vector<std::string> capabilities = {};
};

// What a PCI device id stands for.
struct Chip {
  Processor processor;
  // "Navi 22".
  std::string label;
};

// Whether one processor may run another's code, under an override.
struct Substitution {
  enum class Verdict {
    kSafe,
    kOptIn,
    // As kOptIn, and only for code whose kernels all fit the register file.
    kRegisters,
    kUnsafe,
    kNever,
  };
  Processor code;
  Verdict verdict;
  std::string reason;
  // It is safe, or an admin has opted in.
  bool enabled = false;
};

class Tables {
 public:
  static const Tables& Builtin();
  // kInvalidArgument names the first addition that is malformed, or the opt-in
  // that cannot be enabled and why.
  static absl::StatusOr<Tables> With(const v1::GpuRules& rules);
  // Passes over those instead, since another release may have accepted them.
  static Tables WithUsable(const v1::GpuRules& rules);

  const std::map<Processor, ProcessorInfo>& processors() const {
    return processors_;
  }
  const NameIndex& names() const { return names_; }

  // Null if not known.
  const ProcessorInfo* Find(const Processor& processor) const;
  const Chip* FindByPciId(uint32_t device_id) const;

  // False if not known.
  bool IsIntegrated(const Processor& processor) const;

  // The target of a code object, from e_ident[EI_ABIVERSION] and e_flags.
  // kNotFound for a processor that is not known (its metadata names it), and
  // kUnimplemented for code object v2.
  absl::StatusOr<Target> TargetOfElf(uint8_t abi_version, uint32_t flags) const;

  // The match rule: whether the runtime loads `code` on `device` with no
  // override. A processor that is not known loads its own code, and SPIR-V.
  bool Loads(const Target& device, const Target& code) const;

  // The rules for a device, the preferred code first.
  const std::vector<Substitution>& SubstitutionsFor(
      const Processor& device) const;
  // The rule for any pair of different processors.
  Substitution Judge(const Processor& device, const Processor& code) const;

  // Sets the device's processor, target, family, integrated and capabilities,
  // and clears its candidates.
  void Describe(const Target& target, v1::Device& device) const;

 private:
  Tables() = default;

  void LoadProcessors();
  void LoadProducts();
  void LoadSubstitutions();
  // Adds all that it can, and gives the first refusal.
  absl::Status AddAll(const v1::GpuRules& rules);
  absl::Status Add(const v1::AddedProcessor& added);
  absl::Status Add(const v1::AddedProduct& added);
  absl::Status Add(const v1::SubstitutionOptIn& opt_in);

  std::map<Processor, ProcessorInfo> processors_;
  std::map<uint32_t, Chip> chips_;
  std::map<Processor, std::vector<Substitution>> substitutions_;
  NameIndex names_;
};

// What is known of one of ROCm's maths libraries: data/libraries.tsv, which
// explains the fields. Text that does not apply is empty.
struct KnownLibrary {
  std::string name;
  std::string kernels_folder;
  std::string kernels_variable;
  std::string file_variable;
  std::string file;
  std::string check;
  bool examined_by_doctor;
};

// In the table's order.
const std::vector<KnownLibrary>& KnownLibraries();

// Null for any other name.
const KnownLibrary* FindKnownLibrary(absl::string_view name);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_TABLES_H_
