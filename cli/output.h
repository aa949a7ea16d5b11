// Where a command's words go: its answer to standard output, as text or as one
// JSON message, and everything else to standard error. All text is made
// printable here, so callers may pass anyone's.

#ifndef GFXDEPOT_CLI_OUTPUT_H_
#define GFXDEPOT_CLI_OUTPUT_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace gfxdepot::cli {

// The first row holds the headings.
using Table = std::vector<std::vector<std::string>>;

class Output {
 public:
  explicit Output(bool json) : json_(json) {}

  bool json() const { return json_; }
  bool answered() const { return answered_; }

  // The answer under --json; otherwise nothing. Call it once.
  void Answer(const google::protobuf::Message& message);

  // The answer for people; nothing under --json.
  void Line(absl::string_view text = "") const;
  void Print(const Table& table) const;
  // RFC 4180, with cells that a spreadsheet will not take for formulas.
  void PrintCsv(const Table& table) const;

  // One line on standard error.
  static void Note(absl::string_view text);

 private:
  bool json_;
  bool answered_ = false;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_OUTPUT_H_
