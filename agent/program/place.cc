#include "agent/program/place.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "agent/program/script.h"
#include "artifact/formats/bytes.h"
#include "base/status.h"
#include "gpu/programs.h"
#include "os/file.h"
#include "os/identity.h"

namespace gfxdepot::agent {
namespace {

using Places = std::vector<ProgramPlace>;

std::string ValueOf(const Variables& variables, const std::string& name) {
  return variables.contains(name) ? variables.at(name) : "";
}

bool IsPythonEnvironment(const Path& folder) {
  // The last is a whole Python for Windows, as ComfyUI brings one.
  return Exists(folder / "pyvenv.cfg") || Exists(folder / "conda-meta") ||
         (Exists(folder / "python.exe") &&
          Exists(folder / "Lib/site-packages"));
}

bool IsWholeRocm(const Path& folder) {
  return Exists(folder / ".info/version") ||
         Exists(folder / "bin/hipInfo.exe") ||
         RE2::PartialMatch(folder.string(), R"((?i)/AMD/ROCm/[\d.]+$)");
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

// Nothing if it is no script.
std::optional<std::string> TextOfScript(const Path& script) {
  const std::optional<File> file = File::OpenRegular(AbsoluteOrSame(script));
  if (!file) return std::nullopt;
  artifact::FileBytes bytes(*file, file->Size().value_or(0));
  std::string text = bytes.ReadUpTo(0, 1 << 16).value_or("");
  if (!text.starts_with("#!")) return std::nullopt;
  return text;
}

// Many programs keep their commands there.
bool IsSharedFolder(const Path& folder) {
  const Path home = HomeFolder("");
  return absl::c_any_of(
      std::vector<Path>{"/bin", "/usr/bin", "/usr/sbin", "/usr/local/bin",
                        "/snap/bin", home, home / "bin", home / ".local/bin"},
      [&](const Path& shared) { return AbsoluteOrSame(shared) == folder; });
}

Path FindCommand(const std::string& name, const Variables& variables) {
  const std::string path = ValueOf(variables, "PATH");
  const std::string file = absl::EndsWithIgnoreCase(name, kCommandEnding)
                               ? name
                               : name + kCommandEnding;
  for (const Path folder : absl::StrSplit(path, kPathSeparator)) {
    const absl::StatusOr<FileInfo> info = ExamineTarget(folder / file);
    if (folder.is_absolute() && info.ok() && info->type == FileType::kRegular) {
      return folder / file;
    }
  }
  return {};
}

// Empty unless it is the command of a known program with a folder of its own.
Path KnownTopOf(const Path& command) {
  const std::string file = absl::AsciiStrToLower(command.filename().string());
  const std::string name(absl::StripSuffix(file, ".exe"));
  const Path home = HomeFolder("");
  for (const gpu::KnownProgram& known : gpu::KnownPrograms()) {
    if (known.beside.empty() || !absl::c_linear_search(known.commands, name)) {
      continue;
    }
    std::vector<Path> tops;
    tops.reserve(known.beside.size());
    for (const std::string& inner : known.beside) {
      tops.push_back(AbsoluteOrSame(command).parent_path() / inner);
    }
    for (const std::string& place : known.places) {
      if (place.starts_with("~/")) tops.push_back(home / place.substr(2));
    }
    const auto top = absl::c_find_if(tops, IsFolder);
    if (top != tops.end()) return AbsoluteOrSame(*top);
  }
  return {};
}

// An environment's Python is a link to the system's, so links are not followed.
Path EnvironmentOfCommand(const Path& command) {
  const Path prefix = command.parent_path().parent_path();
  return !prefix.empty() && IsPythonEnvironment(prefix) ? AbsoluteOrSame(prefix)
                                                        : Path();
}

// Sets `top`, `binary` and `forced`, through at most `scripts` scripts.
void Follow(const Path& command, int scripts, ProgramPlace& place) {
  place.binary = command;
  place.top = KnownTopOf(command);
  const std::optional<std::string> text = TextOfScript(command);
  if (place.top.empty() &&
      (text || command.filename().string().starts_with("python"))) {
    place.top = EnvironmentOfCommand(command);
  }
  // A program for Windows takes what lies around it.
  if (place.top.empty() && absl::EndsWithIgnoreCase(command.string(), ".exe")) {
    place.top = FolderAround(command);
  }
  if (!text || scripts == 0) return;
  const Variables variables = ChangedEnvironment({});
  const Path folder = AbsoluteOrSame(command).parent_path();
  // With no command, the first line names a shell.
  Script script =
      ReadCommandLine(Unquoted(text->substr(2, text->find('\n') - 2)));
  const bool is_shell = script.command.empty();
  if (is_shell) {
    script = ReadScript(*text, folder, {{"HOME", ValueOf(variables, "HOME")}});
  }
  for (const auto& [name, value] : script.variables) place.forced[name] = value;
  if (!place.top.empty()) return;
  const Path next = absl::StrContains(script.command, '/')
                        ? folder / script.command
                        : FindCommand(script.command, variables);
  const Path around = FolderAround(command);
  const bool leads_on = Exists(next) && !IsFolder(next) &&
                        !LiesIn(next, around) &&
                        (is_shell || !EnvironmentOfCommand(next).empty());
  if (leads_on) Follow(NameOfPath(next), scripts - 1, place);
  // What it starts from a shared folder may be any tool, and not the program.
  if (place.top.empty() && (!leads_on || FolderAround(next).empty())) {
    place.top = around;
  }
}

bool Starts(const Service& service, const ProgramPlace& place) {
  const absl::StatusOr<ProgramPlace> started = PlaceAt(service.command);
  if (!started.ok()) return false;
  for (const Path& file : {started->command, started->binary}) {
    if (place.top.empty()
            ? LiesIn(file, place.binary)
            : IsFolder(place.path) && LiesIn(file.parent_path(), place.path)) {
      return true;
    }
  }
  return LiesIn(started->top, place.top) || LiesIn(place.top, started->top);
}

Places WithServices(const ProgramPlace& place,
                    const std::vector<Service>& services) {
  Places places;
  for (const Service& service : services) {
    if (Starts(service, place)) places.push_back(AsService(place, service));
  }
  if (places.empty()) places.push_back(place);
  return places;
}

// Its commands first, since a launcher can start those.
std::vector<Path> PathsOf(const gpu::KnownProgram& known, const Path& machine,
                          const Variables& variables) {
  std::vector<Path> paths;
  for (const std::string& name : known.commands) {
    const Path command = FindCommand(name, variables);
    if (!command.empty()) paths.push_back(command);
  }
  std::ranges::move(InstalledPaths(known, machine, variables),
                    std::back_inserter(paths));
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
    Follow(place.path, /*scripts=*/3, place);
    return place;
  }
  place.top = TopAround(AbsoluteOrSame(path));
  place.is_rocm =
      IsWholeRocm(place.top) ||
      (RE2::FullMatch(place.top.filename().string(), "lib|lib64|bin") &&
       IsWholeRocm(place.top.parent_path()));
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
      ASSIGN_OR_RETURN(const ProgramPlace place, PlaceAt(service.command));
      return Places{AsService(place, service)};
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

ProgramPlace AsService(ProgramPlace place, const Service& service) {
  place.service = service;
  place.forced = service.forced;
  const ProgramPlace started = PlaceAt(service.command).value_or(place);
  for (const auto& [name, value] : started.forced) {
    place.forced[name] = value;
  }
  return place;
}

Path FolderAround(const Path& command) {
  const Path folder = AbsoluteOrSame(command).parent_path();
  if (IsSharedFolder(folder)) return {};
  return folder.filename() == Path("bin") ? folder.parent_path() : folder;
}

Path NameOfPath(const Path& path) {
  const Path root = path.root_path();
  Path name = AbsoluteOrSame(root.empty() ? "." : root);
  const std::string rest = path.string().substr(root.string().size());
  for (const absl::string_view part :
       absl::StrSplit(rest, '/', absl::SkipEmpty())) {
    if (part == "..") {
      name = AbsoluteOrSame(name / part);
    } else if (part != ".") {
      name /= part;
    }
  }
  return name;
}

bool LiesIn(const Path& path, const Path& folder) {
  return !path.empty() && !folder.empty() &&
         (AbsoluteOrSame(path) / "")
             .string()
             .starts_with((AbsoluteOrSame(folder) / "").string());
}

Path PythonEnvironmentOf(const Path& path) {
  for (Path folder = path; folder.has_filename();
       folder = folder.parent_path()) {
    if (IsPythonEnvironment(folder)) return folder;
  }
  return {};
}

}  // namespace gfxdepot::agent
