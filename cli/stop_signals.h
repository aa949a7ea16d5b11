#ifndef GFXDEPOT_CLI_STOP_SIGNALS_H_
#define GFXDEPOT_CLI_STOP_SIGNALS_H_

#include <stop_token>

namespace gfxdepot::cli {

// From now on the first SIGTERM or SIGINT requests a stop, and a second one of
// that kind ends the process. Stop callbacks run on a thread of their own.
std::stop_token StopOnSignals();

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_STOP_SIGNALS_H_
