#include "tests/harness/program.h"

#include <google/protobuf/util/json_util.h>

namespace gfxdepot {

void PrintTo(const ProcessResult& result, std::ostream* out) {
  *out << DescribeEnding(result) << "\n" << result.output << result.errors;
}

namespace tests {
namespace {

Arguments ProgramFor(const Arguments& arguments) {
  const bool is_servers = !arguments.empty() && (arguments[0] == "serve" ||
                                                 arguments[0] == "certificate");
  if (is_servers || !GetVariable("TEST_THE_WINDOWS_CLIENT")) {
    return {std::filesystem::absolute("cli/gfxdepot")};
  }
  return {std::filesystem::absolute("tools/windows/wine"),
          std::filesystem::absolute("cli/for-windows/gfxdepot.exe")};
}

}  // namespace

ProcessOptions Gfxdepot(const Arguments& arguments,
                        const EnvironmentChanges& environment) {
  static const absl::StatusOr<TempFolder> home = TempFolder::Create();
  ProcessOptions options{.arguments = arguments, .environment = environment};
  const Arguments program = ProgramFor(arguments);
  options.arguments.insert(options.arguments.begin(), program.begin(),
                           program.end());
  options.environment.insert({{"HOME", home.value().path()},
                              {"XDG_CONFIG_HOME", std::nullopt},
                              {"XDG_DATA_HOME", std::nullopt},
                              {"GFXDEPOT_CONFIG", "/dev/null"},
                              {"GFXDEPOT_SERVER", "port.zero.is.refused:0"},
                              {"GFXDEPOT_TOKEN_FILE", std::nullopt}});
  return options;
}

ProcessResult RunGfxdepot(const Arguments& arguments,
                          const EnvironmentChanges& environment) {
  const absl::StatusOr<ProcessResult> result =
      RunProcess(Gfxdepot(arguments, environment), absl::Minutes(5));
  EXPECT_OK(result);
  return result.value_or(ProcessResult());
}

void ParseOutput(const ProcessResult& result,
                 google::protobuf::Message& message) {
  const auto parsed =
      google::protobuf::util::JsonStringToMessage(result.output, &message);
  EXPECT_TRUE(parsed.ok()) << parsed.ToString() << "\n"
                           << ::testing::PrintToString(result);
}

}  // namespace tests
}  // namespace gfxdepot
