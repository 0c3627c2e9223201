#include "shim/engine_syntax.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "shim/fields.hpp"

namespace berth::shim {
namespace {

constexpr size_t max_line_bytes = size_t{16} << 10;
constexpr size_t frame_header_bytes = 8;
constexpr std::string_view blanks = " \t\r\n";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view take(std::string_view& rest, size_t count) {
  const std::string_view piece = rest.substr(0, count);
  rest.remove_prefix(piece.size());
  return piece;
}

bool is_named(std::string_view given, std::string_view lower) {
  return std::ranges::equal(given, lower, [](char one, char other) { return (one | ' ') == other; });
}

std::optional<size_t> to_size(std::string_view text, int base) {
  size_t size = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), size, base).ec != std::errc()) return {};
  return size;
}

// Takes one name or value of an object, and the mark that follows it.
std::string_view take_json(std::string_view& rest) {
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < rest.size(); ++at) {
    const char mark = rest[at];
    if (mark == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (mark == '\\') ++at;
    } else if (depth == 0 && (mark == ':' || mark == ',' || mark == '}')) {
      return trimmed(take(rest, at + 1).substr(0, at));
    } else if (mark == '{' || mark == '[') {
      ++depth;
    } else if (mark == '}' || mark == ']') {
      --depth;
    }
  }
  return rest = {};
}

}  // namespace

bool ReplyReader::feed(std::string_view bytes, const Sink& sink) {
  while (!bytes.empty() && part_ != Part::done) {
    if (part_ == Part::rest) {
      sink(take(bytes, bytes.size()), false);
    } else if (part_ == Part::sized || part_ == Part::chunk) {
      const std::string_view piece = take(bytes, *left_);
      *left_ -= piece.size();
      if (*left_ == 0) part_ = chunked_ ? Part::chunk_size : Part::done;
      sink(piece, *left_ == 0);
    } else {
      line_ += take(bytes, std::min(bytes.find('\n'), bytes.size()) + 1);
      if (line_.size() > max_line_bytes) return false;
      if (!line_.ends_with('\n')) break;
      if (!take_line(trimmed(line_))) return false;
      line_.clear();
    }
  }
  return true;
}

bool ReplyReader::take_line(std::string_view line) {
  if (part_ == Part::head) return take_head_line(line);
  if (line.empty()) return true;  // The end of the last chunk.
  left_ = to_size(line, 16);
  part_ = left_.value_or(0) > 0 ? Part::chunk : Part::done;
  return left_.has_value();
}

bool ReplyReader::take_head_line(std::string_view line) {
  if (status_ == 0) {
    if (!take_until(line, ' ').starts_with("HTTP/1.")) return false;
    status_ = static_cast<int>(to_number(take_until(line, ' ')).value_or(0));
    return status_ != 0;
  }
  if (!line.empty()) {
    const std::string_view name = take_until(line, ':');
    if (is_named(name, "transfer-encoding")) chunked_ = true;
    if (is_named(name, "content-length")) left_ = to_size(trimmed(line), 10);
  } else if (status_ == 101 || (!chunked_ && !left_)) {
    part_ = status_ == 204 || status_ == 304 ? Part::done : Part::rest;
  } else if (chunked_) {
    part_ = Part::chunk_size;
  } else {
    part_ = *left_ > 0 ? Part::sized : Part::done;
  }
  return true;
}

void FrameReader::feed(std::string_view bytes, const Sink& sink) {
  while (!bytes.empty()) {
    if (left_ > 0) {
      const std::string_view piece = take(bytes, left_);
      left_ -= piece.size();
      // A frame of kind 3 is the engine's own complaint.
      if (kind_ == 1 || kind_ == 2) sink(kind_ == 1 ? Stream::out : Stream::err, piece, left_ == 0);
      continue;
    }
    header_ += take(bytes, frame_header_bytes - header_.size());
    if (header_.size() < frame_header_bytes) return;
    kind_ = header_[0];
    for (const char byte : std::string_view(header_).substr(4)) {
      left_ = (left_ << 8) | static_cast<unsigned char>(byte);
    }
    header_.clear();
  }
}

std::string_view json_member(std::string_view object, std::string_view name) {
  object = trimmed(object);
  if (take(object, 1) != "{") return {};
  while (!object.empty()) {
    const std::string_view key = take_json(object);
    const std::string_view value = take_json(object);
    if (key.size() == name.size() + 2 && key.substr(1, name.size()) == name) return value;
  }
  return {};
}

std::optional<int64_t> parse_time(std::string_view text) {
  using namespace std::chrono;
  bool sound = true;
  const auto number = [&](size_t digits, std::string_view then) {
    const std::optional<int64_t> value = to_number(take(text, digits));
    if (!value || *value < 0 || take(text, then.size()) != then) sound = false;
    return static_cast<int>(value.value_or(0));
  };
  const year_month_day date{year(number(4, "-")), month(number(2, "-")), day(number(2, "T"))};
  if (!sound || !date.ok() || date.year() < year(1970) || date.year() > year(2200)) return std::nullopt;

  nanoseconds time = sys_days(date).time_since_epoch();
  time += hours(number(2, ":"));
  time += minutes(number(2, ":"));
  time += seconds(number(2, ""));
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    nanoseconds unit = seconds(1);
    for (const char digit : take(text, text.find_first_not_of("0123456789"))) {
      unit /= 10;
      time += unit * (digit - '0');
    }
  }
  const std::string_view zone = take(text, 1);
  if (zone == "+" || zone == "-") {
    minutes offset = hours(number(2, ":"));
    offset += minutes(number(2, ""));
    time += zone == "+" ? -offset : offset;
  } else if (zone != "Z") {
    return std::nullopt;
  }
  if (!sound || !text.empty()) return std::nullopt;
  return time.count();
}

}  // namespace berth::shim
