#include "cli/command.h"

#include <algorithm>
#include <array>

namespace gfxdepot::cli {

bool Flag::IsPath() const {
  return std::ranges::any_of(
      std::array{"DIR", "FILE", "PATH", "PEM", "PLACE"},
      [this](const char* word) { return value_name.starts_with(word); });
}

Flag& Flags::Add(std::string name, Flag::Target target, std::string help,
                 std::string value_name, std::string variable) {
  return all_.emplace_back(Flag{std::move(name), target, std::move(help),
                                std::move(value_name), std::move(variable)});
}

Flag& Flags::Require(std::string name, Flag::Target target, std::string help,
                     std::string value_name) {
  Add(std::move(name), target, std::move(help), std::move(value_name))
      .required = true;
  return all_.back();
}

Flag& Flags::AddChoice(std::string name, std::string* target, std::string help,
                       std::vector<std::string> choices) {
  Add(std::move(name), target, std::move(help)).choices = std::move(choices);
  return all_.back();
}

absl::Status Flags::Parse() {
  Add("--json", &json_, "Print one JSON message");
  Add("--config", &config_file_, "Read flags that are not given from this file",
      "FILE", "GFXDEPOT_CONFIG");
  return reader_(all_);
}

void DescribeFlags(const Command& command,
                   const std::function<void(const Flag&)>& look) {
  Flags flags([&](const std::vector<Flag>& all) {
    for (const Flag& flag : all) look(flag);
    return absl::CancelledError();
  });
  Output unused(/*json=*/false);
  command.run(flags, unused).IgnoreError();
}

std::vector<Command>& RegisteredCommands() {
  static auto& commands = *new std::vector<Command>;
  return commands;
}

Registration::Registration(std::initializer_list<Command> commands) {
  RegisteredCommands().insert(RegisteredCommands().end(), commands);
}

}  // namespace gfxdepot::cli
