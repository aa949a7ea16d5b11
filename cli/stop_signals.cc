#include "cli/stop_signals.h"

#include <pthread.h>

#include <csignal>

namespace gfxdepot::cli {

StopSignals::StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  listener_ = std::thread([this, signals] {
    int number = 0;
    sigwait(&signals, &number);
    source_.request_stop();
  });
}

StopSignals::~StopSignals() {
  pthread_kill(listener_.native_handle(), SIGINT);
  listener_.join();
}

}  // namespace gfxdepot::cli
