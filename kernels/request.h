// The checker's side of what protocol.h lets it be asked.

#ifndef GFXDEPOT_KERNELS_REQUEST_H_
#define GFXDEPOT_KERNELS_REQUEST_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gfxdepot::kernels {

class CheckRequest {
 public:
  explicit CheckRequest(std::span<char*> words);

  // Takes the words that standard input starts with.
  void AddStandardInput();

  std::vector<std::string> All(const char* key) const;
  // The first, or empty.
  std::string One(const char* key) const;
  bool Has(const char* key) const { return values_.contains(key); }

 private:
  void Add(const std::string& word);

  std::map<std::string, std::vector<std::string>> values_;
};

struct KpackEntry {
  std::string target;
  std::vector<char> code;
};

// The next of those that follow the words on standard input.
std::optional<KpackEntry> ReadKpackEntry();

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_REQUEST_H_
