// systemd's units, read from their files: no manager need be running, and one
// that is may not have loaded them yet.

#include <re2/re2.h>

#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/program/place.h"
#include "agent/program/script.h"
#include "agent/program/service.h"
#include "agent/root/environment.h"
#include "base/text.h"
#include "os/file.h"

namespace gfxdepot::agent {
namespace {

using Words = std::vector<std::string>;
using Pair = std::pair<std::string, std::string>;

// Drop-ins apply in the order of their names, and ours must come last.
constexpr char kOwnEnding[] = "z-gfxdepot.conf";
constexpr char kOwnVariables[] = "zz-gfxdepot.env";

// Without comments, and with continued lines joined.
Words LinesOf(const Path& file) {
  const std::string text = ReadSavedText(file, 1 << 20).value_or("");
  Words lines;
  bool continues = false;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (absl::StartsWith(line, "#") || absl::StartsWith(line, ";")) continue;
    if (!std::exchange(continues, absl::EndsWith(line, "\\"))) {
      lines.emplace_back();
    }
    absl::StrAppend(&lines.back(), line);
    if (continues) lines.back().back() = ' ';
  }
  return lines;
}

Pair Assignment(absl::string_view line) {
  Pair pair = absl::StrSplit(line, absl::MaxSplits('=', 1));
  absl::StripAsciiWhitespace(&pair.first);
  absl::StripAsciiWhitespace(&pair.second);
  return pair;
}

class UnitReader {
 public:
  UnitReader(Service service, Path home)
      : service_(std::move(service)), home_(std::move(home)) {}

  void ReadVariables(const Path& file) {
    for (const std::string& line : LinesOf(file)) {
      const auto [name, value] = Assignment(line);
      if (!absl::StrContains(line, '=') || absl::StrContains(name, ' ')) {
        continue;
      }
      const Words words = Unquoted(value, /*splits=*/false);
      Set(name, words.empty() ? "" : words[0], file);
    }
  }

  void Read(const Path& file) {
    bool in_service = false;
    for (const std::string& line : LinesOf(file)) {
      if (line.starts_with('[')) in_service = line == "[Service]";
      if (!in_service) continue;
      const auto [key, text] = Assignment(line);
      Apply(key,
            absl::StrReplaceAll(text, {{"%%", "%"}, {"%h", home_.string()}}),
            file);
    }
  }

  Service Finish() && {
    for (const auto& [word, file] : stated_) SetWord(word, file);
    for (const Path& file : files_) ReadVariables(file);
    service_.reads_files = !files_.empty();
    for (const std::string& word : unset_) {
      const auto [name, value] = Assignment(word);
      if (word == name || service_.variables[name] == value) {
        service_.variables.erase(name);
      }
    }
    SetCommand();
    return std::move(service_);
  }

 private:
  void Set(const std::string& name, const std::string& value,
           const Path& file) {
    service_.variables[name] = value;
    service_.origins[name] = file;
  }

  void SetWord(const std::string& word, const Path& file) {
    const Pair pair = absl::StrSplit(word, absl::MaxSplits('=', 1));
    if (pair.first != word) Set(pair.first, pair.second, file);
  }

  // An empty value starts a list anew.
  void Apply(const std::string& key, const std::string& value,
             const Path& file) {
    const Words words = Unquoted(value);
    const auto extend = [&](Words& list) {
      if (words.empty()) list.clear();
      list.insert(list.end(), words.begin(), words.end());
    };
    if (key == "Environment") {
      if (words.empty()) stated_.clear();
      for (const std::string& word : words) stated_.emplace_back(word, file);
    } else if (key == "EnvironmentFile") {
      if (words.empty()) files_.clear();
      if (!words.empty()) files_.emplace_back(absl::StripPrefix(value, "-"));
    } else if (key == "UnsetEnvironment") {
      extend(unset_);
    } else if (key == "ExecStart") {
      start_ = words;
      start_file_ = file;
    } else if (key == "User") {
      service_.user = value;
    } else if (key == "Group" || key == "SupplementaryGroups") {
      extend(service_.groups);
    } else if (key == "PrivateDevices") {
      service_.private_devices = RE2::FullMatch(value, "(?i)1|yes|true|on");
    }
  }

  void SetCommand() {
    if (start_.empty()) return;
    start_[0].erase(0, start_[0].find_first_not_of("@-:+!|"));
    const Script script = ReadCommandLine(start_);
    service_.forced = script.variables;
    for (const auto& [name, value] : script.variables) {
      Set(name, value, start_file_);
    }
    if (script.command.empty()) return;
    service_.command = script.command;
    const std::string path = absl::StrCat(
        service_.variables.contains("PATH") ? service_.variables["PATH"] : "",
        ":/usr/local/bin:/usr/bin");
    for (const Path folder : absl::StrSplit(path, ':', absl::SkipEmpty())) {
      if (service_.command.is_absolute()) break;
      if (Exists(folder / script.command)) {
        service_.command = folder / script.command;
      }
    }
  }

  Service service_;
  const Path home_;
  std::vector<std::pair<std::string, Path>> stated_;
  std::vector<Path> files_;
  Words unset_;
  Words start_;
  Path start_file_;
};

// Of each name, the one in the first of `folders` counts.
std::map<std::string, Path> FilesIn(const std::vector<Path>& folders,
                                    const std::string& pattern) {
  std::map<std::string, Path> files;
  for (const Path& folder : folders) {
    for (const Path& file : PathsLike(folder, pattern)) {
      files.emplace(file.filename(), file);
    }
  }
  return files;
}

// `folders` are in the order of precedence, and ours go into the first.
void AddServices(const std::vector<Path>& folders, const Path& machine,
                 const Path& home, std::vector<Service>& services) {
  for (const auto& [name, file] : FilesIn(folders, "*.service")) {
    // Another name for a unit is a link to it.
    if (RealPath(file).value_or("").filename().string() != name) continue;
    UnitReader reader({.name = name, .machine = machine}, home);
    if (machine.empty()) {
      for (const auto& [ignored, settings] :
           FilesIn({home / ".config/environment.d"}, "*.conf")) {
        reader.ReadVariables(settings);
      }
    }
    reader.Read(file);
    std::vector<Path> drop_ins;
    for (const std::string& unit : {name, std::string("service")}) {
      for (const Path& folder : folders) {
        drop_ins.push_back(folder / absl::StrCat(unit, ".d"));
      }
    }
    std::string last = "z";
    for (const auto& [inner, drop_in] : FilesIn(drop_ins, "*.conf")) {
      if (inner.ends_with(kOwnEnding)) continue;
      reader.Read(drop_in);
      if (inner > absl::StrCat(last, kOwnEnding)) {
        last = std::string(absl::StripSuffix(inner, ".conf"));
      }
    }
    Service service = std::move(reader).Finish();
    service.drop_in = drop_ins[0] / absl::StrCat(last, kOwnEnding);
    if (service.command.is_absolute()) services.push_back(std::move(service));
  }
}

}  // namespace

std::vector<Service> ListServices(const std::vector<Path>& machines,
                                  const Path& home) {
  std::vector<Service> services;
  std::vector<Path> users = {home / ".config/systemd/user",
                             home / ".local/share/systemd/user"};
  for (const Path& machine : machines) {
    std::vector<Path> folders;
    for (const char* top : {"etc", "run", "usr/local/lib", "usr/lib", "lib"}) {
      folders.push_back(machine / top / "systemd/system");
      users.push_back(machine / top / "systemd/user");
    }
    AddServices(folders, machine, "/root", services);
  }
  if (home.is_absolute()) AddServices(users, {}, home, services);
  return services;
}

std::map<Path, std::string> DropInFiles(const Service& service,
                                        const EnvironmentChanges& changes) {
  const auto literal = [](const std::string& text) {
    return absl::StrReplaceAll(text,
                               {{"%", "%%"}, {"\\", "\\\\"}, {"\"", "\\\""}});
  };
  std::string unit = "[Service]\n";
  Variables stated;
  for (const auto& [name, value] : changes) {
    if (!value) {
      absl::StrAppend(&unit, "UnsetEnvironment=\"", literal(name), "\"\n");
      continue;
    }
    stated[name] = *value;
    absl::StrAppend(&unit, "Environment=\"", name, "=", literal(*value),
                    "\"\n");
  }
  std::map<Path, std::string> files;
  if (service.reads_files) {
    const Path own = service.drop_in.parent_path() / kOwnVariables;
    absl::StrAppend(&unit, "EnvironmentFile=-",
                    absl::StrReplaceAll(own.string(), {{"%", "%%"}}), "\n");
    std::string& text = files[own];
    for (const std::string& line : FormatVariables(stated, {}, "systemd")) {
      absl::StrAppend(&text, line, "\n");
    }
  }
  files[service.drop_in] = unit;
  return files;
}

std::string RestartCommand(const std::string& name, bool of_user) {
  const char* systemctl = of_user ? "systemctl --user" : "sudo systemctl";
  // A template stands for all its instances.
  return absl::StrCat(systemctl, " daemon-reload && ", systemctl, " restart ",
                      ShellWord(absl::StrReplaceAll(name, {{"@.", "@*."}})));
}

}  // namespace gfxdepot::agent
