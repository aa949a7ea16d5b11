#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "agent/fix/per_system.h"
#include "agent/host/platform.h"
#include "gpu/tables.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

// `pattern` may have wildcards and braces; `base` is taken as it is.
std::vector<Path> Glob(const std::string& base, const std::string& pattern) {
  if (base.empty()) return {};
  std::string literal;
  for (const char letter : base) {
    if (letter != '/') literal += '\\';
    literal += letter;
  }
  glob_t found{};
  glob((Path(literal) / pattern).string().c_str(), GLOB_BRACE, nullptr, &found);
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

// Where the library looks, with Debian's versioned folder. Empty if none is.
Path KernelsOf(const gpu::KnownLibrary& library, const Path& folder,
               Variables variables) {
  const std::string chosen = variables[library.kernels_variable];
  const std::vector<Path> found =
      chosen.empty()
          ? Glob(folder.string(),
                 absl::StrReplaceAll("{@,@/*,../@,.}/library",
                                     {{"@", library.kernels_folder}}))
          : Glob(chosen, ".");
  return found.empty() ? Path() : found.front();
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
  if (stat(path.string().c_str(), &status) != 0 ||
      (status.st_mode & S_IWGRP) == 0 || status.st_gid == 0 ||
      group_member(status.st_gid) != 0) {
    return {path};
  }
  const group* owners = getgrgid(status.st_gid);
  DeniedDevice denied = {
      path, owners != nullptr ? owners->gr_name : absl::StrCat(status.st_gid)};
  if (const passwd* user = getpwuid(geteuid())) {
    int count = NGROUPS_MAX;
    std::vector<gid_t> groups(count);
    getgrouplist(std::string(user->pw_name).c_str(), user->pw_gid,
                 groups.data(), &count);
    groups.resize(count);
    denied.joined = std::ranges::count(groups, status.st_gid) > 0;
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
    if (eaccess(file.string().c_str(), R_OK | W_OK) != 0 && errno != ENOENT) {
      symptoms.denied.push_back(ExplainDenial(file));
    }
  }
}

}  // namespace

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
       absl::StrSplit(variables[kLibraryPath], ':')) {
    places.emplace_back(folder, ".");
  }
  return GlobAll(places);
}

RocmCopy ExamineCopy(const Path& folder, const Variables& variables) {
  RocmCopy copy = {
      .folder = folder,
      .libraries = {},
      .bundles_hip = !Glob(folder.string(), "libamdhip64.so*").empty()};
  for (const gpu::KnownLibrary& known : gpu::KnownLibraries()) {
    if (!known.examined_by_doctor) continue;
    const std::vector<Path> files =
        Glob(folder.string(), "lib" + known.name + ".so*");
    if (files.empty()) continue;
    const bool tensile = !known.kernels_folder.empty();
    const Path kernels = tensile ? KernelsOf(known, folder, variables) : Path();
    auto library = artifact::ReadInstalledLibrary(files.back(), kernels);
    if (!library.ok()) continue;
    if (tensile && kernels.empty()) {
      copy.without_kernels.push_back(known.name);
    } else if (tensile || !library->targets.empty()) {
      copy.libraries.push_back(*std::move(library));
    }
  }
  return copy;
}

void AddSystemSymptoms(const Path& sysfs_root, Symptoms& symptoms) {
  AddSettings(symptoms);
  AddAccess(AbsolutePath(sysfs_root / "../dev").value_or(Path()), symptoms);
}

absl::Status NoCopyIn(const Path& folder) {
  return absl::InvalidArgumentError(absl::StrCat(
      folder.string(),
      " holds no ROCm library for Linux; give the folder that holds the "
      "program's librocblas.so, or one above it"));
}

}  // namespace gfxdepot::agent
