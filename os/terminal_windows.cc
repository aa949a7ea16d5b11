#include <windows.h>

#include <cstdio>
#include <iostream>

#include "os/calls_windows.h"
#include "os/terminal.h"

namespace gfxdepot {

bool CanAsk() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode);
}

std::string Ask(absl::string_view question) {
  std::fflush(stdout);
  std::cerr << question << std::flush;
  std::wstring answer(4096, L'\0');
  DWORD length = 0;
  ReadConsoleW(GetStdHandle(STD_INPUT_HANDLE), answer.data(), answer.size(),
               &length, nullptr);
  answer.resize(length);
  return Narrow(answer.substr(0, answer.find_first_of(L"\r\n")));
}

}  // namespace gfxdepot
