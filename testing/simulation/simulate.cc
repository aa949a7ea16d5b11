// Makes simulated hosts and test libraries for shell scripts.

#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "base/status.h"
#include "testing/simulation/simulated_host.h"
#include "testing/simulation/test_library.h"

namespace gfxdepot::simulation {
namespace {

constexpr char kUsage[] = R"(usage:
  simulate host FOLDER PROCESSOR... [FAULT]
      Prints NAME=VALUE lines for env(1). The sysfs root is FOLDER/sys.
      FAULT is wrong, crash, hang, out-of-memory, no-driver or no-permission.
  simulate library FOLDER RELEASE [FLAW [PROCESSOR [FAMILY]]]
      FLAW is wrong, crash, hang or unloadable. FAMILY is SS, HH_HPA, BB_HPA,
      HS_HPA, BS_HPA, HH, DD, CC, ZZ or I8I_HPA.)";

absl::Status MakeHost(const Path& folder, std::vector<std::string> words) {
  const std::map<std::string, Fault> faults = {
      {"wrong", Fault::kWrongResults}, {"crash", Fault::kCrash},
      {"hang", Fault::kHang},          {"out-of-memory", Fault::kOutOfMemory},
      {"no-driver", Fault::kNoDriver}, {"no-permission", Fault::kNoPermission}};
  Fault fault = Fault::kNone;
  if (faults.contains(words.back())) {
    fault = faults.at(words.back());
    words.pop_back();
  }
  ASSIGN_OR_RETURN(const auto host, SimulatedHost::CreateIn(folder, words));
  for (const auto& [name, value] : host.environment()) {
    std::cout << name << "=" << *value << "\n";
  }
  return host.SetFault(fault);
}

absl::Status MakeLibrary(const Path& folder, std::vector<std::string> words) {
  const std::map<std::string, Flaw> flaws = {{"", Flaw::kNone},
                                             {"wrong", Flaw::kWrongResults},
                                             {"crash", Flaw::kCrash},
                                             {"hang", Flaw::kHang},
                                             {"unloadable", Flaw::kUnloadable}};
  words.resize(4);
  int release = 0;
  if (!absl::SimpleAtoi(words[0], &release) || !flaws.contains(words[1])) {
    return absl::InvalidArgumentError(kUsage);
  }
  return WriteTestLibrary(folder, {.release = release,
                                   .flaw = flaws.at(words[1]),
                                   .flawed_processor = words[2],
                                   .flawed_family = words[3]});
}

absl::Status Run(const std::vector<std::string>& words) {
  if (words.size() >= 4) {
    const std::vector<std::string> rest(words.begin() + 3, words.end());
    if (words[1] == "host") return MakeHost(words[2], rest);
    if (words[1] == "library") return MakeLibrary(words[2], rest);
  }
  return absl::InvalidArgumentError(kUsage);
}

}  // namespace
}  // namespace gfxdepot::simulation

int main(int count, char** words) {
  gfxdepot::ShareNewFiles();
  const absl::Status status = gfxdepot::simulation::Run({words, words + count});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
