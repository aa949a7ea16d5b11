// The part of environment.h that writes variables for a shell or a file.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "agent/root/environment.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

std::string SystemdWord(absl::string_view text) {
  return absl::StrCat(
      "\"",
      absl::StrReplaceAll(
          text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"`", "\\`"}, {"$", "\\$"}}),
      "\"");
}

std::string Assignment(const std::string& name, const std::string& value,
                       absl::string_view format) {
  const bool extends = IsSearchPath(name);
  if (format == "sh") {
    return absl::StrCat("export ", name, "=", ShellWord(value),
                        extends ? absl::StrCat("\"${", name, ":+",
                                               kPathSeparator, "$", name, "}\"")
                                : "");
  }
  if (format == "fish") {
    // An empty element would put the working folder on the path.
    return absl::StrCat(
        "set -gx ", name, " ", FishWord(value),
        extends ? " (string match -v '' -- $" + name + ")" : "");
  }
  if (format == "powershell") {
    return absl::StrCat(
        "$env:", name, " = ",
        PowerShellWord(extends ? value + kPathSeparator : value),
        extends ? " + $env:" + name : "");
  }
  if (format == "cmd") {
    // As a batch file reads it. The quotes hold the name too.
    std::string line = "set " + BatchWord(absl::StrCat(name, "=", value));
    if (extends) {
      line.insert(line.size() - 1,
                  absl::StrCat(kPathSeparator, "%", name, "%"));
    }
    return line;
  }
  // Docker takes the rest of the line as it is.
  return absl::StrCat(name, "=",
                      format == "systemd" ? SystemdWord(value) : value);
}

// Empty for a file, which can only set.
std::string Removal(const std::string& name, absl::string_view format) {
  if (format == "sh") return "unset " + name;
  if (format == "fish") return "set -e " + name;
  if (format == "powershell") return absl::StrCat("$env:", name, " = $null");
  return format == "cmd" ? absl::StrCat("set ", name, "=") : "";
}

// No value of ours has a semicolon. An empty one is to be unset.
std::string ModuleLine(Variables ours, const Variables& inherited) {
  const std::vector<std::string> stale = StaleVariables(ours, inherited);
  std::erase_if(ours, [](const auto& one) { return one.second.empty(); });
  for (const std::string& name : stale) ours[name] = "";
  return absl::StrJoin(ours, ";", absl::PairFormatter("="));
}

}  // namespace

std::vector<std::string> FormatVariables(const Variables& ours,
                                         const Variables& inherited,
                                         absl::string_view format) {
  if (format == "module") return {ModuleLine(ours, inherited)};
  std::vector<std::string> lines;
  for (const std::string& name : StaleVariables(ours, inherited)) {
    lines.push_back(Removal(name, format));
  }
  std::erase(lines, "");
  for (const auto& [name, value] : ours) {
    if (!value.empty()) lines.push_back(Assignment(name, value, format));
  }
  return lines;
}

}  // namespace gfxdepot::agent
