#include <fcntl.h>
#include <io.h>
#include <windows.h>
// It needs that one first.
#include <psapi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <vector>

#include "kernels/system.h"
#include "kernels/watch.h"

namespace gfxdepot::kernels {
namespace {

// The manifest makes UTF-8 this process's code page, so narrow text is that.
std::wstring Wide(const std::string& text) {
  return std::filesystem::path(std::u8string(text.begin(), text.end()))
      .make_preferred();
}

std::string Narrow(const std::wstring& text) {
  return std::filesystem::path(text).string();
}

std::string FileOf(HMODULE module) {
  std::wstring name(32768, L'\0');
  name.resize(GetModuleFileNameW(module, name.data(), name.size()));
  return RealName(Narrow(name));
}

template <typename T>
T* At(HMODULE module, size_t offset) {
  return reinterpret_cast<T*>(reinterpret_cast<char*>(module) + offset);
}

IMAGE_NT_HEADERS* HeadersOf(HMODULE module) {
  return At<IMAGE_NT_HEADERS>(module,
                              At<IMAGE_DOS_HEADER>(module, 0)->e_lfanew);
}

// Empty if there is none. A DLL keeps only 8 letters of a section's name.
std::span<const char> LoadedSection(HMODULE module, const char* name) {
  IMAGE_NT_HEADERS* headers = HeadersOf(module);
  for (const IMAGE_SECTION_HEADER& section :
       std::span(IMAGE_FIRST_SECTION(headers),
                 headers->FileHeader.NumberOfSections)) {
    if (std::strncmp(reinterpret_cast<const char*>(section.Name), name,
                     IMAGE_SIZEOF_SHORT_NAME) == 0) {
      return {At<char>(module, section.VirtualAddress),
              section.Misc.VirtualSize};
    }
  }
  return {};
}

// `addresses` are those that the module calls in that DLL, up to a null one.
void ForEachImport(
    HMODULE module,
    const std::function<void(const char* dll, void** addresses)>& visit) {
  const DWORD start =
      HeadersOf(module)
          ->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT]
          .VirtualAddress;
  if (start == 0) return;
  for (auto* row = At<IMAGE_IMPORT_DESCRIPTOR>(module, start); row->Name != 0;
       ++row) {
    visit(At<char>(module, row->Name), At<void*>(module, row->FirstThunk));
  }
}

std::vector<HMODULE> LoadedModules() {
  std::vector<HMODULE> modules(4096);
  DWORD size = 0;
  EnumProcessModules(GetCurrentProcess(), modules.data(),
                     modules.size() * sizeof(HMODULE), &size);
  modules.resize(std::min(modules.size(), size / sizeof(HMODULE)));
  return modules;
}

// As a program would find it that has no such file beside itself, since what
// lies beside the checker is no program's. Empty if it is nowhere.
std::wstring Locate(const std::string& name) {
  if (name.find('/') != std::string::npos) return Wide(RealName(name));
  std::wstring folders(32768, L'\0');
  folders.resize(GetSystemDirectoryW(folders.data(), folders.size()));
  if (const wchar_t* path = _wgetenv(L"PATH")) {
    folders += L';' + std::wstring(path);
  }
  std::wstring file(32768, L'\0');
  file.resize(SearchPathW(folders.c_str(), Wide(name).c_str(), nullptr,
                          file.size(), file.data(), nullptr));
  return file;
}

// Windows says that a DLL is missing, and not which.
std::string MissingImports(const std::wstring& file) {
  std::string names;
  HMODULE module =
      LoadLibraryExW(file.c_str(), nullptr, DONT_RESOLVE_DLL_REFERENCES);
  if (module == nullptr) return names;
  ForEachImport(module, [&](const char* dll, void** /*addresses*/) {
    const std::wstring beside =
        std::filesystem::path(file).replace_filename(Wide(dll));
    if (LoadLibraryW(Wide(dll).c_str()) == nullptr &&
        LoadLibraryExW(beside.c_str(), nullptr,
                       LOAD_WITH_ALTERED_SEARCH_PATH) == nullptr) {
      names += (names.empty() ? "" : ", ") + std::string(dll);
    }
  });
  FreeLibrary(module);
  return names;
}

// If `address` holds HIP's function of that name, puts in its place one that
// gives it and its arguments to `Watcher`.
template <auto Watcher, typename... Arguments>
void Divert(HMODULE hip, const char* name, void*& address) {
  static int (*real)(Arguments...) = nullptr;
  if (address != reinterpret_cast<void*>(GetProcAddress(hip, name))) return;
  real = reinterpret_cast<decltype(real)>(address);
  const decltype(real) watched = [](Arguments... arguments) {
    return Watcher(real, arguments...);
  };
  DWORD protection = 0;
  void* const place = static_cast<void*>(&address);
  if (VirtualProtect(place, sizeof address, PAGE_READWRITE, &protection)) {
    address = reinterpret_cast<void*>(watched);
    VirtualProtect(place, sizeof address, protection, &protection);
  }
}

void DivertCallsInto(const char* dll, void** addresses) {
  if (_strnicmp(dll, "amdhip64", 8) != 0) return;
  HMODULE hip = GetModuleHandleA(dll);
  for (; *addresses != nullptr; ++addresses) {
    Divert<LoadModule, void**, const char*>(hip, "hipModuleLoad", *addresses);
    Divert<GetKernel, void**, void*, const char*>(hip, "hipModuleGetFunction",
                                                  *addresses);
  }
}

}  // namespace

std::optional<SharedLibrary> SharedLibrary::Load(const std::string& name,
                                                 Error& error) {
  const std::wstring file = Locate(name);
  if (file.empty()) {
    error = {Error::Cause::kAbsent, name + " is not there"};
    return std::nullopt;
  }
  // What it needs is then looked for beside it, and not beside the checker.
  if (HMODULE module = LoadLibraryExW(file.c_str(), nullptr,
                                      LOAD_WITH_ALTERED_SEARCH_PATH)) {
    return SharedLibrary(module);
  }
  const DWORD code = GetLastError();
  const std::string missing =
      code == ERROR_MOD_NOT_FOUND ? MissingImports(file) : "";
  error = {
      code == ERROR_ACCESS_DENIED ? Error::Cause::kDenied
                                  : Error::Cause::kOther,
      name + (missing.empty()
                  ? " cannot be loaded: Windows error " + std::to_string(code)
                  : " needs " + missing + ", which cannot be loaded")};
  return std::nullopt;
}

void* SharedLibrary::Find(const char* symbol) const {
  return reinterpret_cast<void*>(
      GetProcAddress(static_cast<HMODULE>(handle_), symbol));
}

bool SharedLibrary::Mentions(std::string_view text) const {
  return std::ranges::any_of(std::array{".idata", ".rdata"}, [&](auto name) {
    const std::span<const char> section =
        LoadedSection(static_cast<HMODULE>(handle_), name);
    return std::string_view(section.data(), section.size()).find(text) !=
           std::string_view::npos;
  });
}

std::string SharedLibrary::Path() const {
  return FileOf(static_cast<HMODULE>(handle_));
}

std::span<const char> SharedLibrary::BundleWrappers() const {
  return LoadedSection(static_cast<HMODULE>(handle_), ".hipFatBinSegment");
}

// Each DLL names the release of Visual C++'s that it needs.
std::optional<CxxLibrary> FindCxxLibrary() { return std::nullopt; }

std::FILE* TakeStandardOutput() {
  const int output = _dup(1);
  _setmode(output, _O_BINARY);
  _dup2(2, 1);
  // The libraries have a C runtime of their own, which starts from this.
  SetStdHandle(STD_OUTPUT_HANDLE, GetStdHandle(STD_ERROR_HANDLE));
  return _fdopen(output, "wb");
}

void PrepareProcess() {
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  _setmode(0, _O_BINARY);
  // The working folder must not decide what is loaded.
  SetDllDirectoryW(L"");
}

void EndProcess() {
  TerminateProcess(GetCurrentProcess(), 0);
  std::abort();
}

std::string RealName(const std::string& path) {
  HANDLE file =
      CreateFileW(Wide(path).c_str(), 0, 0, nullptr, OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return "";
  std::wstring real(32768, L'\0');
  real.resize(GetFinalPathNameByHandleW(file, real.data(), real.size(), 0));
  CloseHandle(file);
  std::string name = real.empty() ? path : Narrow(real);
  std::ranges::replace(name, '\\', '/');
  if (name.starts_with("//?/UNC/")) name.erase(2, 6);
  if (name.starts_with("//?/")) name.erase(0, 4);
  return name;
}

std::set<std::string> FilesInUse() {
  std::set<std::string> paths;
  for (HMODULE module : LoadedModules()) paths.insert(FileOf(module));
  paths.erase("");
  return paths;
}

void ComeBetweenLibrariesAndHip() {
  for (HMODULE module : LoadedModules()) ForEachImport(module, DivertCallsInto);
}

// No file stands between a process and the driver.
std::optional<DriverFault> FindDriverFault(const std::string& /*pci_address*/) {
  return std::nullopt;
}

}  // namespace gfxdepot::kernels
