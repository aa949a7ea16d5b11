#ifndef GFXDEPOT_CLI_STOP_SIGNALS_H_
#define GFXDEPOT_CLI_STOP_SIGNALS_H_

#include <stop_token>
#include <thread>

namespace gfxdepot::cli {

// Turns SIGTERM and SIGINT into a stop request, for the rest of the process.
// Create it before any other thread, so that all inherit its signal mask. Stop
// callbacks run on an ordinary thread of its own.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::thread listener_;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_STOP_SIGNALS_H_
