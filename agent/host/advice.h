// The next steps that differ between systems. Each has one source for them.

#ifndef GFXDEPOT_AGENT_HOST_ADVICE_H_
#define GFXDEPOT_AGENT_HOST_ADVICE_H_

#include <string>

#include "base/path.h"

namespace gfxdepot::agent {

struct Advice {
  // Each ends a sentence that starts with "look": for a fault of a GPU or its
  // driver, and for one that has taken the machine down.
  const char* drivers_log;
  const char* earlier_log;
  // Sentences.
  const char* on_denial;
  const char* on_no_runtime;
  const char* on_impostor;
  const char* on_unfit_path;
  const char* on_closed_folder;
  // The flag under which checks keep an administrator's rights.
  const char* keep_rights;
  // The variable that names it.
  const char* temporary_place;
  // The format of `env` for the shell in which commands are given.
  const char* shell;
  // What it wants before a command whose name is in quotes.
  const char* call;
};
extern const Advice kAdvice;

// As one word for that shell.
std::string CommandWord(const Path& path);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_ADVICE_H_
