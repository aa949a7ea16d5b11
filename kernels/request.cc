#include "kernels/request.h"

#include <cstdio>
#include <cstdlib>

namespace gfxdepot::kernels {
namespace {

// Empty at the end.
std::string ReadWord() {
  std::string word;
  for (int c = std::getchar(); c != EOF && c != '\0'; c = std::getchar()) {
    word += static_cast<char>(c);
  }
  return word;
}

}  // namespace

CheckRequest::CheckRequest(std::span<char*> words) {
  for (const char* word : words) Add(word);
}

void CheckRequest::AddStandardInput() {
  for (std::string word = ReadWord(); !word.empty(); word = ReadWord()) {
    Add(word);
  }
}

std::vector<std::string> CheckRequest::All(const char* key) const {
  return Has(key) ? values_.at(key) : std::vector<std::string>();
}

std::string CheckRequest::One(const char* key) const {
  return Has(key) ? values_.at(key).front() : "";
}

void CheckRequest::Add(const std::string& word) {
  const size_t equals = word.find('=');
  values_[word.substr(0, equals)].push_back(word.substr(equals + 1));
}

std::optional<KpackEntry> ReadKpackEntry() {
  KpackEntry entry = {.target = ReadWord(), .code = {}};
  if (entry.target.empty()) return std::nullopt;
  entry.code.resize(std::strtoull(ReadWord().c_str(), nullptr, 10));
  entry.code.resize(std::fread(entry.code.data(), 1, entry.code.size(), stdin));
  return entry;
}

}  // namespace gfxdepot::kernels
