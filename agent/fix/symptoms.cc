#include "agent/fix/symptoms.h"

#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "os/process.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

using Variables = std::map<std::string, std::string>;

// From the top of a Python environment to its torch/lib, and one more.
constexpr int kSearchDepth = 6;

// `pattern` may have wildcards and braces; `base` is taken as it is.
std::vector<Path> Glob(const std::string& base, const std::string& pattern) {
  if (base.empty()) return {};
  std::string literal;
  for (const char letter : base) {
    if (letter != '/') literal += '\\';
    literal += letter;
  }
  glob_t found{};
  glob((Path(literal) / pattern).c_str(), GLOB_BRACE, nullptr, &found);
  std::vector<Path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

using Places = std::vector<std::pair<std::string, std::string>>;

std::vector<Path> GlobAll(const Places& places) {
  std::vector<Path> paths;
  for (const auto& [base, pattern] : places) {
    std::ranges::move(Glob(base, pattern), std::back_inserter(paths));
  }
  return paths;
}

std::vector<Path> UsualFolders(Variables variables) {
  const std::string wheels =
      "lib/python3*/{site,dist}-packages/{torch,_rocm_sdk_libraries*}/lib";
  Places places = {
      {"/", "opt/rocm*/lib"},
      {"/", "usr/{lib/*-linux-gnu,lib64,lib64/rocm/*/lib,lib}"},
      {"/", "usr/{local/,}lib/ollama{,/rocm*}"},
      {"/usr/local", wheels},
      {variables["ROCM_PATH"], "lib"},
      {variables["VIRTUAL_ENV"], wheels},
      {variables["CONDA_PREFIX"], wheels},
      {variables["HOME"], ".local/" + wheels},
      {variables["HOME"],
       "{.lmstudio,.cache/lm-studio}/extensions/backends/vendor/*rocm*"}};
  for (const absl::string_view folder :
       absl::StrSplit(variables["LD_LIBRARY_PATH"], ':')) {
    places.emplace_back(folder, ".");
  }
  return GlobAll(places);
}

std::vector<Path> FoldersWithin(const Path& top) {
  std::vector<Path> folders = {top};
  std::error_code error;
  std::filesystem::recursive_directory_iterator entry(
      top, std::filesystem::directory_options::skip_permission_denied, error);
  for (; !error && entry != end(entry); entry.increment(error)) {
    // A hidden folder may hold the files that a swap has replaced.
    const bool hidden = entry->path().filename().native().starts_with(".gfx");
    std::error_code ignored;
    if (!hidden && entry->is_directory(ignored)) folders.push_back(*entry);
    if (hidden || entry.depth() >= kSearchDepth) {
      entry.disable_recursion_pending();
    }
  }
  std::ranges::sort(folders);
  return folders;
}

// Where the library looks, with Debian's versioned folder. Empty if none is.
Path KernelsOf(const std::string& name, const Path& folder,
               Variables variables) {
  const std::string chosen =
      variables[absl::AsciiStrToUpper(name) + "_TENSILE_LIBPATH"];
  const std::vector<Path> found =
      chosen.empty()
          ? Glob(folder,
                 absl::StrReplaceAll("{@,@/*,../@,.}/library", {{"@", name}}))
          : Glob(chosen, ".");
  return found.empty() ? Path() : found.front();
}

RocmCopy Examine(const Path& folder, const Variables& variables) {
  RocmCopy copy = {.folder = folder,
                   .libraries = {},
                   .bundles_hip = !Glob(folder, "libamdhip64.so*").empty()};
  for (const std::string name :
       {"rocblas", "hipblaslt", "rocrand", "rocsolver", "rocsparse"}) {
    const std::vector<Path> files = Glob(folder, "lib" + name + ".so*");
    if (files.empty()) continue;
    const bool tensile = name == "rocblas" || name == "hipblaslt";
    const Path kernels = tensile ? KernelsOf(name, folder, variables) : Path();
    auto library = artifact::ReadInstalledLibrary(files.back(), kernels);
    if (!library.ok()) continue;
    if (tensile && kernels.empty()) {
      copy.without_kernels.push_back(name);
    } else if (tensile || !library->targets.empty()) {
      copy.libraries.push_back(*std::move(library));
    }
  }
  return copy;
}

// Whether there was any.
bool AddCopies(const std::vector<Path>& folders, Symptoms& symptoms) {
  bool found = false;
  for (const Path& folder : folders) {
    std::error_code error;
    const Path real = std::filesystem::canonical(folder, error);
    if (error) continue;
    if (std::ranges::count(symptoms.copies, real, &RocmCopy::folder) == 0) {
      RocmCopy copy = Examine(real, symptoms.variables);
      if (copy.libraries.empty() && copy.without_kernels.empty()) continue;
      symptoms.copies.push_back(std::move(copy));
    }
    found = true;
  }
  return found;
}

void AddSettings(Symptoms& symptoms) {
  static const RE2 setting(
      R"((?m)^[^#\n]*?\b(HSA_OVERRIDE_GFX_VERSION\w*|\w+_VISIBLE_DEVICES)[= ])");
  for (const Path& file : GlobAll(
           {{Variables(symptoms.variables)["HOME"],
             "{.profile,.bash_profile,.bashrc,.zshenv,.zprofile,.zshrc,"
             ".config/fish/config.fish,.config/environment.d/*.conf}"},
            {"/etc", "{environment,profile,bash.bashrc,profile.d/*.sh}"}})) {
    const std::string text = ReadFile(file, 1 << 20).value_or("");
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, setting, &name);) {
      std::vector<Path>& files = symptoms.settings[name];
      if (files.empty() || files.back() != file) files.push_back(file);
    }
  }
}

DeniedDevice ExplainDenial(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || (status.st_mode & S_IWGRP) == 0 ||
      status.st_gid == 0 || group_member(status.st_gid) != 0) {
    return {path};
  }
  const group* owners = getgrgid(status.st_gid);
  DeniedDevice denied = {
      path, owners != nullptr ? owners->gr_name : absl::StrCat(status.st_gid)};
  if (const passwd* user = getpwuid(geteuid())) {
    const absl::StatusOr<Account> account =
        FindAccount(std::string(user->pw_name));
    denied.joined = account.ok() && std::ranges::count(account->other_groups,
                                                       status.st_gid) > 0;
  }
  return denied;
}

// `dev` stands for /dev.
void AddAccess(const Path& dev, Symptoms& symptoms) {
  if (!Exists(dev)) return;
  std::vector<Path> files;
  for (const v1::Device& device : symptoms.host.usable_devices) {
    if (device.render_minor() == 0) continue;
    if (files.empty()) files.push_back(dev / "kfd");
    files.push_back(dev / absl::StrCat("dri/renderD", device.render_minor()));
  }
  const bool hip_works = std::ranges::any_of(
      symptoms.host.runtimes,
      [](const v1::HipRuntime& runtime) { return runtime.failure().empty(); });
  symptoms.kfd_missing = !files.empty() && !Exists(files[0]) && !hip_works;
  for (const Path& file : files) {
    if (eaccess(file.c_str(), R_OK | W_OK) != 0 && errno != ENOENT) {
      symptoms.denied.push_back(ExplainDenial(file));
    }
  }
}

}  // namespace

absl::StatusOr<Symptoms> GatherSymptoms(const ProbeOptions& options,
                                        const std::vector<Path>& folders) {
  Symptoms symptoms;
  ASSIGN_OR_RETURN(symptoms.host, Probe(options));
  symptoms.variables = ChangedEnvironment(options.checker.environment);
  AddSettings(symptoms);
  AddAccess((options.sysfs_root / "../dev").lexically_normal(), symptoms);
  if (folders.empty()) AddCopies(UsualFolders(symptoms.variables), symptoms);
  for (const Path& folder : folders) {
    if (AddCopies(FoldersWithin(folder), symptoms)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        folder.native(),
        " holds no ROCm library for Linux; give the folder that holds the "
        "program's librocblas.so, or one above it"));
  }
  return symptoms;
}

}  // namespace gfxdepot::agent
