// Runs the built gfxdepot, cut off from this machine's settings and servers.

#ifndef GFXDEPOT_TESTS_HARNESS_PROGRAM_H_
#define GFXDEPOT_TESTS_HARNESS_PROGRAM_H_

#include <google/protobuf/message.h>

#include <ostream>
#include <string>
#include <vector>

#include "testing/background_process.h"
#include "testing/matchers.h"

namespace gfxdepot {

// Lets GoogleTest show how a program ended and what it wrote.
void PrintTo(const ProcessResult& result, std::ostream* out);

namespace tests {

using Arguments = std::vector<std::string>;

// For Process::Start. It has an empty config file, a home of its own, and a
// server address that it will refuse to call, unless `environment` says
// otherwise. If TEST_THE_WINDOWS_CLIENT is set, it is gfxdepot.exe under Wine,
// for every command but the server's.
ProcessOptions Gfxdepot(const Arguments& arguments,
                        const EnvironmentChanges& environment = {});

ProcessResult RunGfxdepot(const Arguments& arguments,
                          const EnvironmentChanges& environment = {});

// Fails the test unless the output is one such message.
void ParseOutput(const ProcessResult& result,
                 google::protobuf::Message& message);

template <typename Message>
Message OutputOf(const ProcessResult& result) {
  Message message;
  ParseOutput(result, message);
  return message;
}

MATCHER_P(ExitsWith, code, "") { return arg.exit_code == code; }

// `text` is part of standard output or standard error.
MATCHER_P2(ExitsWith, code, text, "") {
  return arg.exit_code == code &&
         (arg.output + arg.errors).find(text) != std::string::npos;
}

}  // namespace tests
}  // namespace gfxdepot

#endif  // GFXDEPOT_TESTS_HARNESS_PROGRAM_H_
