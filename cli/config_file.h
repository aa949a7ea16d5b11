// The settings of a config file, and which commands they are for. All of it is
// pure. An error is kInvalidArgument, and starts with "line N: ".

#ifndef GFXDEPOT_CLI_CONFIG_FILE_H_
#define GFXDEPOT_CLI_CONFIG_FILE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gfxdepot::cli {

enum class FlagKind { kSwitch, kValue, kList };

struct CommandFlags {
  // By name: "--token-file".
  std::map<std::string, FlagKind> kinds = {};
  // This program lacks the command, and so does not know its flags.
  bool absent = false;
};

// By the command's name: "sync", "token create".
using AllFlags = std::map<std::string, CommandFlags>;

struct Setting {
  int line = 0;
  std::string flag;
  // Only a list has several.
  std::vector<std::string> values;

  friend bool operator==(const Setting&, const Setting&) = default;
};

// Those of `text` that are for `command`, in order. Any line that could take
// effect for no command is an error, whichever command asks.
absl::StatusOr<std::vector<Setting>> SettingsFor(const std::string& command,
                                                 absl::string_view text,
                                                 const AllFlags& commands);

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_CONFIG_FILE_H_
