// Does what its arguments say, in turn, for tests that can rely on no shell.

#include <chrono>
#include <iostream>
#include <string>
#include <thread>

#include "os/lookup.h"
#include "os/this_process.h"

int main(int count, char** arguments) {
  const auto words = gfxdepot::StartProgram(count, arguments);
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "copy") {
      std::cout << std::cin.rdbuf();
    } else if (word == "variable") {
      std::cerr << gfxdepot::GetVariable(words[++i]).value_or("unset") << ';';
    } else if (word == "folder") {
      std::cerr << gfxdepot::RealOrSame(".").filename() << ';';
    } else if (word == "flood") {
      std::cout << std::string(1'000'000, '.');
    } else if (word == "hang") {
      std::this_thread::sleep_for(std::chrono::hours(1));
    } else if (word == "pause") {
      std::this_thread::sleep_for(
          std::chrono::milliseconds(std::stoi(words[++i])));
    } else if (word == "crash") {
      __builtin_trap();
    } else if (word == "fail") {
      return 3;
    } else {
      std::cout << word << ';';
    }
    std::cout.flush();
  }
}
