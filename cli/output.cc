#include "cli/output.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace gfxdepot::cli {
namespace {

size_t CharacterCount(absl::string_view utf8) {
  return std::ranges::count_if(utf8, [](char c) { return (c & 0xc0) != 0x80; });
}

void AppendCsvCell(std::string* line, absl::string_view text) {
  std::string cell = Printable(text);
  const absl::string_view start = absl::StripLeadingAsciiWhitespace(cell);
  if (!start.empty() && absl::StrContains("=+-@", start.front())) {
    cell.insert(0, "'");
  }
  if (cell.find_first_of(",;\"") != std::string::npos) {
    cell =
        absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
  }
  line->append(cell);
}

}  // namespace

void Output::Answer(const google::protobuf::Message& message) {
  if (!json_) return;
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string text;
  answered_ =
      google::protobuf::util::MessageToJsonString(message, &text, options).ok();
  std::cout << text << std::flush;
}

void Output::Line(absl::string_view text) const {
  if (!json_) std::cout << Printable(text) << '\n' << std::flush;
}

void Output::Print(const Table& table) const {
  // A longer cell shifts only its own row.
  constexpr size_t kWidestColumn = 64;
  std::vector<size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t width = CharacterCount(row[i]);
      if (width <= kWidestColumn) widths[i] = std::max(widths[i], width);
    }
  }
  for (const auto& row : table) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t width = std::min(CharacterCount(row[i]), widths[i]);
      line.append(row[i]).append(widths[i] - width + 2, ' ');
    }
    Line(absl::StripTrailingAsciiWhitespace(line));
  }
}

void Output::PrintCsv(const Table& table) const {
  if (json_) return;
  for (const auto& row : table) {
    std::cout << absl::StrJoin(row, ",", AppendCsvCell) << "\r\n";
  }
}

void Output::Note(absl::string_view text) {
  std::cerr << Printable(text) + "\n";
}

}  // namespace gfxdepot::cli
