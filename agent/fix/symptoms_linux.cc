#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "agent/fix/per_system.h"
#include "agent/host/platform.h"
#include "os/process.h"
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

std::string GroupName(gid_t id) {
  const group* found = getgrgid(id);
  return found != nullptr ? found->gr_name : absl::StrCat(id);
}

DeniedDevice ExplainDenial(const Path& path) {
  struct stat status{};
  if (stat(path.string().c_str(), &status) != 0 ||
      (status.st_mode & S_IWGRP) == 0 || status.st_gid == 0 ||
      group_member(status.st_gid) != 0) {
    return {path};
  }
  DeniedDevice denied = {path, GroupName(status.st_gid)};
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
std::vector<Path> DeviceFilesOf(const HostFacts& host, const Path& dev) {
  std::vector<Path> files;
  for (const v1::Device& device : host.usable_devices) {
    if (device.render_minor() == 0) continue;
    if (files.empty()) files.push_back(dev / "kfd");
    files.push_back(dev / absl::StrCat("dri/renderD", device.render_minor()));
  }
  return files;
}

Path DevBeside(const Path& sysfs_root) {
  return AbsolutePath(sysfs_root / "../dev").value_or(Path());
}

void AddAccess(const Path& dev, Symptoms& symptoms) {
  if (!Exists(dev)) return;
  const std::vector<Path> files = DeviceFilesOf(symptoms.host, dev);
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

std::vector<Path> SharedRocmFolders(Variables variables) {
  Places places = {{"/", "opt/rocm*/lib"},
                   {"/", "opt/rocm/core-*/lib"},
                   {"/", "usr/{lib/*-linux-gnu,lib64,lib64/rocm/*/lib,lib}"},
                   {variables["ROCM_PATH"], "lib"}};
  for (const absl::string_view folder :
       absl::StrSplit(variables[kLibraryPath], ':')) {
    places.emplace_back(folder, ".");
  }
  return GlobAll(places);
}

void AddSystemSymptoms(const Path& sysfs_root, Symptoms& symptoms) {
  AddSettings(symptoms);
  AddAccess(DevBeside(sysfs_root), symptoms);
}

std::vector<DeniedDevice> DeniedTo(const Service& service,
                                   const Path& sysfs_root,
                                   const HostFacts& host) {
  std::vector<DeniedDevice> denied;
  const absl::StatusOr<Account> account =
      FindAccount(service.user, service.groups);
  if (!account.ok() || account->id == 0) return denied;
  for (const Path& file : DeviceFilesOf(host, DevBeside(sysfs_root))) {
    struct stat status{};
    if (stat(file.c_str(), &status) != 0 || status.st_uid == account->id ||
        (status.st_mode & S_IWOTH) != 0) {
      continue;
    }
    const bool by_group = (status.st_mode & S_IWGRP) != 0;
    if (by_group &&
        (status.st_gid == account->group ||
         std::ranges::count(account->other_groups, status.st_gid))) {
      continue;
    }
    denied.push_back(
        {file, by_group && status.st_gid != 0 ? GroupName(status.st_gid) : ""});
  }
  return denied;
}

bool IsPackaged(const Path& file) {
  const std::string real = RealOrSame(file);
  const Path prefix = PythonEnvironmentOf(real);
  if (real.starts_with("/nix/store/") || real.starts_with("/gnu/store/") ||
      real.starts_with("/snap/") ||
      (!prefix.empty() && Exists(prefix / "conda-meta") &&
       !absl::StrContains(real, "-packages/"))) {
    return true;
  }
  // A system has one of these. dpkg takes the path for a pattern.
  const std::vector<std::string> questions[] = {
      {"dpkg-query", "--search",
       absl::StrReplaceAll(real, {{"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}})},
      {"rpm", "--query", "--file", real},
      {"pacman", "--query", "--owns", real}};
  return std::ranges::any_of(questions, [](const auto& arguments) {
    const auto answer = RunProcess({.arguments = arguments}, absl::Minutes(1));
    return answer.ok() && answer->exit_code == 0;
  });
}

}  // namespace gfxdepot::agent
