// Does what its arguments say, in turn, for tests that can rely on no shell.

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>
#include <thread>

int main(int count, char** words) {
  for (int i = 1; i < count; ++i) {
    const std::string word = words[i];
    if (word == "copy") {
      std::cout << std::cin.rdbuf();
    } else if (word == "variable") {
      const char* value = std::getenv(words[++i]);
      std::cerr << (value != nullptr ? value : "unset") << ';';
    } else if (word == "folder") {
      std::cerr << std::filesystem::current_path().filename().string() << ';';
    } else if (word == "flood") {
      std::cout << std::string(1'000'000, '.');
    } else if (word == "hang") {
      std::this_thread::sleep_for(std::chrono::hours(1));
    } else if (word == "pause") {
      std::this_thread::sleep_for(
          std::chrono::milliseconds(std::stoi(words[++i])));
    } else if (word == "crash") {
      std::abort();
    } else if (word == "fail") {
      return 3;
    } else {
      std::cout << word << ';';
    }
    std::cout.flush();
  }
}
