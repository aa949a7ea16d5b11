#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>
#include <string>

#include "base/text.h"

namespace gfxdepot {
namespace {

void Log(spdlog::level::level_enum level, absl::string_view message) {
  static spdlog::logger& logger = *[] {
    auto* made = new spdlog::logger(
        "gfxdepot", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                      spdlog::pattern_time_type::utc);
    return made;
  }();
  const std::string line = Printable(message);
  logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

void LogInfo(absl::string_view message) { Log(spdlog::level::info, message); }

void LogWarning(absl::string_view message) {
  Log(spdlog::level::warn, message);
}

}  // namespace gfxdepot
