#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.hpp"

// How values become text. No function here ends its text with a newline.
namespace berth::cli {

// Spells out whatever a terminal would act on. Newlines and tabs stay.
std::string printable(std::string_view text);

// The same, with newlines and tabs turned into spaces.
std::string single_line(std::string_view text);

// Both count code points.
size_t width_of(std::string_view text);
std::string_view clip(std::string_view text, size_t width);

using Row = std::vector<std::string>;
using Pairs = std::vector<std::pair<std::string, std::string>>;

// Columns two spaces apart. An empty cell shows "<none>", so that awk counts the same fields in each row.
std::string table(const std::vector<Row>& rows);

// For columns that come and go. Each record has the same keys, which become the header.
std::string table_of_records(const std::vector<Pairs>& records);

// "Key = value" lines with the signs aligned.
std::string key_values(const Pairs& pairs);

// Breaks lines between words, and starts each with `indent` spaces.
std::string wrap(std::string_view text, size_t indent, size_t width);

struct Section {
  std::string title;  // May be empty.
  std::string body;
};
using Report = std::vector<Section>;

// Printable, with a blank line between sections.
std::string to_text(const Report& report, bool bold_titles = false);

std::string true_or_false(bool value);
std::string format_bytes(int64_t bytes);
std::string format_megabytes(int64_t megabytes);

// In the local time zone, to the second. "N/A" for "never".
std::string format_time(Timestamp time);

// The two largest units, as in "3m20s ago" and "2d4h from now".
std::string format_relative(Timestamp time, Timestamp now);

// What -verbose changes everywhere.
struct View {
  bool verbose = false;
  Timestamp now;

  std::string id(const std::string& full) const;
  std::string when(Timestamp time) const;
};

}  // namespace berth::cli
