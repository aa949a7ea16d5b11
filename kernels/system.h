// All that the checker needs from the operating system.

#ifndef GFXDEPOT_KERNELS_SYSTEM_H_
#define GFXDEPOT_KERNELS_SYSTEM_H_

#include <cstdio>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace gfxdepot::kernels {

// A library that stays loaded until the process ends.
class SharedLibrary {
 public:
  struct Error {
    enum class Cause { kAbsent, kDenied, kOther };

    Cause cause = Cause::kAbsent;
    std::string message;
  };

  // A name without a slash is searched for as a program's dependency is.
  static std::optional<SharedLibrary> Load(const std::string& name,
                                           Error& error);

  // Null if it does not export the symbol. On Linux, a dependency may.
  void* Find(const char* symbol) const;

  // Whether the text is among its constants, or the names that it links.
  bool Mentions(std::string_view text) const;

  // With links resolved.
  std::string Path() const;

  // Where the loader put the table that points at its GPU code. Empty if it has
  // none.
  std::span<const char> BundleWrappers() const;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

struct CxxLibrary {
  std::string version;
  std::string path;
};

// The system's C++ library, which the libraries under test would load.
std::optional<CxxLibrary> FindCxxLibrary();

// Returns standard output, and points the old descriptor at standard error.
std::FILE* TakeStandardOutput();

// A crash is an ordinary outcome here, so it leaves no core file and shows no
// message. Standard input is read as bytes.
void PrepareProcess();

// With no library's last words, which may hang or crash.
[[noreturn]] void EndProcess();

// With links resolved, as gfxdepot spells a path. Empty if nothing is there.
std::string RealName(const std::string& path);

// The files that this process has mapped, and on Linux those that it has open.
std::set<std::string> FilesInUse();

// Leads the calls of the libraries that are loaded by now through watch.h.
void ComeBetweenLibrariesAndHip();

struct DriverFault {
  bool denied;
  std::string message;
};

// What keeps this process from the driver, or from the GPU at that address.
std::optional<DriverFault> FindDriverFault(const std::string& pci_address);

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_SYSTEM_H_
