#include "agent/program/place.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/host/platform.h"
#include "artifact/formats/bytes.h"
#include "base/status.h"
#include "gpu/programs.h"
#include "os/file.h"

namespace gfxdepot::agent {
namespace {

using Places = std::vector<ProgramPlace>;

Path Resolved(const Path& path) { return AbsolutePath(path).value_or(path); }

std::string ValueOf(const Variables& variables, const std::string& name) {
  return variables.contains(name) ? variables.at(name) : "";
}

bool IsPythonEnvironment(const Path& folder) {
  return Exists(folder / "pyvenv.cfg") || Exists(folder / "conda-meta");
}

// A part of a known program is judged with the rest of it.
Path TopAround(const Path& folder) {
  const std::string path = (folder / "").string();
  for (const gpu::KnownProgram& known : gpu::KnownPrograms()) {
    for (const std::string& end : known.tops) {
      const size_t start = path.rfind(absl::StrCat("/", end, "/"));
      if (start != std::string::npos) {
        return path.substr(0, start + 1 + end.size());
      }
    }
  }
  return folder;
}

// The program that its first line names. Nothing if it is no script.
std::optional<Path> InterpreterOf(const Path& script) {
  const std::optional<File> file = File::OpenRegular(Resolved(script));
  if (!file) return std::nullopt;
  artifact::FileBytes bytes(*file, file->Size().value_or(0));
  std::string interpreter;
  if (!RE2::PartialMatch(bytes.ReadUpTo(0, 4096).value_or(""),
                         R"(^#!\s*(\S+))", &interpreter)) {
    return std::nullopt;
  }
  return interpreter;
}

// Many programs keep their commands there.
bool IsSharedFolder(const Path& folder) {
  const Path home = GetVariable("HOME").value_or("/");
  return absl::c_any_of(
      std::vector<Path>{"/bin", "/usr/bin", "/usr/sbin", "/usr/local/bin",
                        "/snap/bin", home, home / "bin", home / ".local/bin"},
      [&](const Path& shared) { return Resolved(shared) == folder; });
}

Path TopOfCommand(const Path& command) {
  const Path real = Resolved(command);
  const Path folder = real.parent_path();
  std::string name = absl::AsciiStrToLower(command.filename().string());
  name = std::string(absl::StripSuffix(name, ".exe"));
  for (const gpu::KnownProgram& known : gpu::KnownPrograms()) {
    if (!absl::c_linear_search(known.commands, name)) continue;
    for (const std::string& inner : known.beside) {
      if (IsFolder(folder / inner)) return Resolved(folder / inner);
    }
  }
  // An environment's Python is a link to the system's.
  const std::optional<Path> interpreter = InterpreterOf(command);
  const bool is_python = name.starts_with("python");
  for (const Path& python : {command, real, interpreter.value_or("")}) {
    const Path prefix = python.parent_path().parent_path();
    if ((is_python || interpreter) && !prefix.empty() &&
        IsPythonEnvironment(prefix)) {
      return Resolved(prefix);
    }
  }
  // A script, and a program for Windows, start what lies around them.
  return interpreter || absl::EndsWithIgnoreCase(real.string(), ".exe")
             ? FolderAround(command)
             : Path();
}

Path FindCommand(const std::string& name, const Variables& variables) {
  const std::string path = ValueOf(variables, "PATH");
  for (const Path folder : absl::StrSplit(path, kPathSeparator)) {
    const absl::StatusOr<FileInfo> info = ExamineTarget(folder / name);
    if (folder.is_absolute() && info.ok() && info->type == FileType::kRegular) {
      return folder / name;
    }
  }
  return {};
}

bool Starts(const Service& service, const ProgramPlace& place) {
  if (Resolved(service.command) == Resolved(place.path) &&
      place.top.empty()) {
    return true;
  }
  if (place.top.empty()) return false;
  if (IsFolder(place.path) &&
      LiesIn(service.command.parent_path(), place.path)) {
    return true;
  }
  const Path top = TopOfCommand(service.command);
  return !top.empty() && (LiesIn(top, place.top) || LiesIn(place.top, top));
}

Places WithServices(const ProgramPlace& place,
                    const std::vector<Service>& services) {
  Places places;
  for (const Service& service : services) {
    if (Starts(service, place)) places.emplace_back(place).service = service;
  }
  if (places.empty()) places.push_back(place);
  return places;
}

// Its commands first, since a launcher can start those.
std::vector<Path> PathsOf(const gpu::KnownProgram& known, const Path& machine,
                          const Variables& variables) {
  std::vector<Path> paths;
  const Path home = ValueOf(variables, "HOME");
  for (const std::string& name : known.commands) {
    const Path command = FindCommand(name, variables);
    if (!command.empty()) paths.push_back(command);
  }
  for (const std::string& place : known.places) {
    const bool own = place.starts_with("~/");
    if (own && !home.is_absolute()) continue;
    std::ranges::move(PathsLike(own ? home : machine, place.substr(own ? 2 : 1)),
                      std::back_inserter(paths));
  }
  return paths;
}

Places PlacesAt(const std::vector<Path>& paths,
                const std::vector<Service>& services) {
  Places places;
  for (const Path& path : paths) {
    const absl::StatusOr<ProgramPlace> place = PlaceAt(path);
    if (!place.ok() || absl::c_any_of(places, [&](const ProgramPlace& known) {
          return known.top.empty() || place->top.empty()
                     ? LiesIn(known.path, place->path)
                     : LiesIn(known.top, place->top) ||
                           LiesIn(place->top, known.top);
        })) {
      continue;
    }
    std::ranges::move(WithServices(*place, services),
                      std::back_inserter(places));
  }
  return places;
}

// "LM Studio" is "lmstudio".
std::string Plain(std::string name) {
  std::erase_if(name, std::not_fn(absl::ascii_isalnum));
  return absl::AsciiStrToLower(name);
}

}  // namespace

absl::StatusOr<ProgramPlace> PlaceAt(const Path& path) {
  const absl::StatusOr<FileInfo> info = ExamineTarget(path);
  if (absl::IsNotFound(info.status())) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no ", path.string(),
        ". Give a program's folder, its command or its virtual environment"));
  }
  RETURN_IF_ERROR(info.status());
  ProgramPlace place = {NameOfPath(path)};
  if (info->type != FileType::kFolder) {
    place.command = place.path;
    place.top = TopOfCommand(place.path);
    return place;
  }
  place.top = TopAround(Resolved(path));
  place.is_rocm = Exists(place.top / ".info/version") ||
                  Exists(place.top / "../.info/version");
  return place;
}

absl::StatusOr<Places> LocateProgram(const std::string& name,
                                     const Variables& variables,
                                     const std::vector<Service>& services) {
  Path path = name;
  if (!Exists(path) && !path.has_parent_path()) {
    const Path command = FindCommand(name, variables);
    if (!command.empty()) path = command;
    for (const Service& service : services) {
      if (!command.empty() ||
          (service.name != name && service.name != name + ".service")) {
        continue;
      }
      ASSIGN_OR_RETURN(ProgramPlace place, PlaceAt(service.command));
      place.service = service;
      return Places{place};
    }
    for (const gpu::KnownProgram& known : gpu::KnownPrograms()) {
      if (!command.empty() || Plain(known.name) != Plain(name)) continue;
      Places places = PlacesAt(PathsOf(known, "/", variables), services);
      if (!places.empty()) return places;
    }
  }
  ASSIGN_OR_RETURN(const ProgramPlace place, PlaceAt(path));
  return WithServices(place, services);
}

Places FindPrograms(const Path& machine, const Variables& variables,
                    const std::vector<Service>& services) {
  std::vector<Path> paths;
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const Path prefix = ValueOf(variables, name);
    if (prefix.is_absolute()) paths.push_back(prefix);
  }
  for (const gpu::KnownProgram& known : gpu::KnownPrograms()) {
    std::ranges::move(PathsOf(known, machine, variables),
                      std::back_inserter(paths));
    for (const Service& service : services) {
      if (absl::c_linear_search(known.commands,
                                service.command.filename().string())) {
        paths.push_back(service.command);
      }
    }
  }
  return PlacesAt(paths, services);
}

Path FolderAround(const Path& command) {
  const Path folder = Resolved(command).parent_path();
  if (IsSharedFolder(folder)) return {};
  return folder.filename() == Path("bin") ? folder.parent_path() : folder;
}

Path NameOfPath(const Path& path) {
  Path name = path;
  while (!name.has_filename() && name.string().size() > 1) {
    name = name.string().substr(0, name.string().size() - 1);
  }
  if (!ReadLink(name).ok()) return Resolved(name);
  return Resolved(name.has_parent_path() ? name.parent_path() : Path(".")) /
         name.filename();
}

bool LiesIn(const Path& path, const Path& folder) {
  return !path.empty() && !folder.empty() &&
         (Resolved(path) / "")
             .string()
             .starts_with((Resolved(folder) / "").string());
}

std::vector<Path> PathsLike(const Path& base, const std::string& pattern) {
  std::vector<Path> paths = {base};
  for (const std::string& part :
       std::vector<std::string>(absl::StrSplit(pattern, '/'))) {
    const RE2 like(absl::StrReplaceAll(RE2::QuoteMeta(part), {{"\\*", ".*"}}));
    for (const Path& folder : std::exchange(paths, {})) {
      if (!absl::StrContains(part, '*')) {
        if (ExamineTarget(folder / part).ok()) paths.push_back(folder / part);
        continue;
      }
      for (const std::string& name : NamesIn(folder)) {
        if (RE2::FullMatch(name, like)) paths.push_back(folder / name);
      }
    }
  }
  return paths;
}

Path PythonEnvironmentOf(const Path& path) {
  for (Path folder = path; folder.has_filename();
       folder = folder.parent_path()) {
    if (IsPythonEnvironment(folder)) return folder;
  }
  return {};
}

}  // namespace gfxdepot::agent
