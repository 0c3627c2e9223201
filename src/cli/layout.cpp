#include "cli/layout.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>

#include <fmt/core.h>

#include "base/random.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace berth::cli {
namespace {

bool is_control(char32_t code) {
  const bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < ' ' || (code >= 0x7f && code <= 0x9f) || reorders_text;
}

std::string cell_text(std::string_view text) {
  return text.empty() ? "<none>" : single_line(text);
}

std::string padded(std::string text, size_t width) {
  text.append(width - std::min(width, width_of(text)), ' ');
  return text;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const auto [code, length, valid] = first_code_point(text);
    if (valid && (!is_control(code) || code == '\n' || code == '\t')) {
      safe += text.substr(0, length);
    } else if (length == 1) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      safe += fmt::format("\\u{:04x}", static_cast<uint32_t>(code));
    }
    text.remove_prefix(length);
  }
  return safe;
}

std::string single_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  std::ranges::replace(line, '\t', ' ');
  return line;
}

size_t width_of(std::string_view text) {
  size_t width = 0;
  for (; !text.empty(); ++width) {
    text.remove_prefix(first_code_point(text).length);
  }
  return width;
}

std::string_view clip(std::string_view text, size_t width) {
  size_t end = 0;
  for (; end < text.size() && width > 0; --width) {
    end += first_code_point(text.substr(end)).length;
  }
  return text.substr(0, end);
}

std::string table(const std::vector<Row>& rows) {
  std::vector<Row> cells;
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    Row& shown = cells.emplace_back();
    for (size_t column = 0; column < row.size(); ++column) {
      shown.push_back(cell_text(row[column]));
      widths[column] = std::max(widths[column], width_of(shown.back()));
    }
  }
  std::vector<std::string> lines;
  for (Row& row : cells) {
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      row[column] = padded(std::move(row[column]), widths[column]);
    }
    lines.push_back(join(row, "  "));
  }
  return join(lines, "\n");
}

std::string table_of_records(const std::vector<Pairs>& records) {
  std::vector<Row> rows(records.size() + 1);
  for (size_t i = 0; i < records.size(); ++i) {
    for (const auto& [title, value] : records[i]) {
      if (i == 0) rows.front().push_back(title);
      rows[i + 1].push_back(value);
    }
  }
  return table(rows);
}

std::string key_values(const Pairs& pairs) {
  size_t width = 0;
  for (const auto& [key, value] : pairs) {
    width = std::max(width, width_of(single_line(key)));
  }
  std::vector<std::string> lines;
  for (const auto& [key, value] : pairs) {
    lines.push_back(fmt::format("{} = {}", padded(single_line(key), width), cell_text(value)));
  }
  return join(lines, "\n");
}

std::string wrap(std::string_view text, size_t indent, size_t width) {
  std::vector<std::string> lines;
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    if (lines.empty() || lines.back().size() + 1 + word.size() > width) {
      lines.emplace_back(indent, ' ');
    } else {
      lines.back() += ' ';
    }
    lines.back() += word;
  }
  return join(lines, "\n");
}

std::string to_text(const Report& report, bool bold_titles) {
  std::vector<std::string> parts;
  for (const Section& section : report) {
    std::string title = single_line(section.title);
    if (!title.empty()) title = bold_titles ? fmt::format("\x1b[1m{}\x1b[0m\n", title) : title + "\n";
    parts.push_back(title + printable(section.body));
  }
  return join(parts, "\n\n");
}

std::string true_or_false(bool value) {
  return value ? "true" : "false";
}

std::string format_bytes(int64_t bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) {
    amount /= 1024;
  }
  return fmt::format("{:.{}f} {}", amount, unit > 0 && amount < 9.95 ? 1 : 0, units[unit]);
}

std::string format_megabytes(int64_t megabytes) {
  return format_bytes(std::clamp<int64_t>(megabytes, 0, INT64_MAX >> 20) << 20);
}

std::string format_time(Timestamp time) {
  if (time <= Timestamp{}) return "N/A";
  const std::time_t seconds = unix_seconds(time);
  std::tm local{};
  ::localtime_r(&seconds, &local);
  const std::string clock =
      fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}", local.tm_year + 1900, local.tm_mon + 1, local.tm_mday,
                  local.tm_hour, local.tm_min, local.tm_sec);
  if (local.tm_gmtoff == 0) return clock + "Z";
  const long minutes = std::labs(local.tm_gmtoff) / 60;
  return fmt::format("{}{}{:02}:{:02}", clock, local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

std::string format_relative(Timestamp time, Timestamp now) {
  if (time <= Timestamp{}) return "N/A";
  constexpr std::array<std::pair<int64_t, char>, 4> units = {
      {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}}};
  const int64_t elapsed = std::chrono::duration_cast<std::chrono::seconds>(now - time).count();
  int64_t rest = std::abs(elapsed);
  std::string text;
  int units_left = 2;
  for (const auto& [length, letter] : units) {
    if (rest >= length) text += fmt::format("{}{}", rest / length, letter);
    rest %= length;
    if (!text.empty() && --units_left == 0) break;
  }
  return (text.empty() ? "0s" : text) + (elapsed < 0 ? " from now" : " ago");
}

std::string View::id(const std::string& full) const {
  return verbose ? full : short_id(full);
}

std::string View::when(Timestamp time) const {
  return verbose ? format_time(time) : format_relative(time, now);
}

}  // namespace berth::cli
