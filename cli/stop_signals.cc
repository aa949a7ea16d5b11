#include "cli/stop_signals.h"

#include <semaphore.h>

#include <csignal>
#include <thread>

namespace gfxdepot::cli {
namespace {

// Posting to it is among the few things that a signal handler may do.
sem_t signalled;

std::stop_token Listen() {
  sem_init(&signalled, 0, 0);
  std::stop_source source;
  std::thread([source]() mutable {
    while (sem_wait(&signalled) != 0) {
    }
    source.request_stop();
  }).detach();
  struct sigaction action = {};
  action.sa_handler = [](int) { sem_post(&signalled); };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);
  return source.get_token();
}

}  // namespace

std::stop_token StopOnSignals() {
  static const std::stop_token token = Listen();
  return token;
}

}  // namespace gfxdepot::cli
