#include "hcl/source.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "hcl/limits.hpp"

namespace berth::hcl {
namespace {

// Columns are counted from the nearest milestone, so that a very long line costs no more than a short one.
constexpr size_t milestone_stride = 256;
constexpr size_t longest_line_shown = 4096;

size_t count_code_points(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

enum class Encoding { utf8, utf16_little, utf16_big };

// Without a mark, the first character gives it away: in a valid file it is ASCII.
Encoding detect_encoding(std::string_view bytes) {
  if (bytes.size() < 2) return Encoding::utf8;
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0)) return Encoding::utf16_little;
  if (bytes.starts_with("\xfe\xff") || (bytes[0] == 0 && bytes[1] != 0)) return Encoding::utf16_big;
  return Encoding::utf8;
}

// The text up to the first fault, if there is one.
struct Decoded {
  std::string text;
  std::optional<std::string> fault;
};

Decoded decode_utf8(std::string_view bytes) {
  size_t at = 0;
  while (at < bytes.size()) {
    const CodePoint point = first_code_point(bytes.substr(at));
    if (!point.valid) {
      const auto byte = static_cast<unsigned char>(bytes[at]);
      return {std::string(bytes.substr(0, at)), fmt::format("the byte 0x{:02x} is not valid UTF-8", byte)};
    }
    at += point.length;
  }
  return {std::string(bytes)};
}

Decoded decode_utf16(std::string_view bytes, Encoding encoding) {
  const size_t high = encoding == Encoding::utf16_big ? 0 : 1;
  const auto take_unit = [&] {
    const char32_t unit =
        static_cast<unsigned char>(bytes[high]) * 256U + static_cast<unsigned char>(bytes[1 - high]);
    bytes.remove_prefix(2);
    return unit;
  };
  std::string text;
  while (bytes.size() >= 2) {
    char32_t code = take_unit();
    if (code >= 0xd800 && code <= 0xdfff) {
      const char32_t low = bytes.size() >= 2 ? take_unit() : 0;
      if (code > 0xdbff || low < 0xdc00 || low > 0xdfff) return {text, "this character is not valid UTF-16"};
      code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
    }
    append_utf8(text, code);
  }
  if (!bytes.empty()) return {text, "the file ends in the middle of a UTF-16 character"};
  return {text};
}

// A lone CR ends a line only in a file with no LF, which a comment would otherwise swallow whole.
std::string with_line_feeds(std::string_view text) {
  return replace_all(text, text.find('\n') == std::string_view::npos ? "\r" : "\r\n", "\n");
}

Diagnostic too_large(std::string name) {
  return {.at = {std::move(name)},
          .problem = fmt::format("the file is larger than the limit of {} MiB", max_file_bytes >> 20)};
}

}  // namespace

Source::Source(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)), line_starts_{0}, milestones_{0} {
  for (size_t at = text_.find('\n'); at != std::string::npos; at = text_.find('\n', at + 1)) {
    line_starts_.push_back(static_cast<uint32_t>(at + 1));
  }
  for (size_t at = 0; at < text_.size(); at += milestone_stride) {
    const size_t count = count_code_points(std::string_view(text_).substr(at, milestone_stride));
    milestones_.push_back(milestones_.back() + static_cast<uint32_t>(count));
  }
}

size_t Source::code_points_before(size_t offset) const {
  const size_t beyond = offset % milestone_stride;
  return milestones_[offset / milestone_stride] +
         count_code_points(std::string_view(text_).substr(offset - beyond, beyond));
}

SourcePos Source::position(size_t offset) const {
  offset = std::min(offset, text_.size());
  const auto next_line = std::ranges::upper_bound(line_starts_, offset);
  const size_t column = code_points_before(offset) - code_points_before(*(next_line - 1)) + 1;
  return {name_, static_cast<int>(next_line - line_starts_.begin()), static_cast<int>(column)};
}

std::string_view Source::line(int number) const {
  const auto next = static_cast<size_t>(number);
  if (number < 1 || next > line_starts_.size()) return {};
  const size_t begin = line_starts_[next - 1];
  const size_t end = next < line_starts_.size() ? line_starts_[next] - 1 : text_.size();
  return std::string_view(text_).substr(begin, end - begin);
}

SourceRef load_source(std::string name, std::string_view bytes, Diagnostics& diagnostics) {
  const Encoding encoding = detect_encoding(bytes);
  if (bytes.size() > max_file_bytes * (encoding == Encoding::utf8 ? 1 : 2)) {
    report(diagnostics, too_large(std::move(name)));
    return nullptr;
  }
  const Decoded decoded = encoding == Encoding::utf8 ? decode_utf8(bytes) : decode_utf16(bytes, encoding);
  std::string_view text = decoded.text;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  while (text.starts_with(byte_order_mark)) {
    text.remove_prefix(byte_order_mark.size());
  }
  if (text.size() > max_file_bytes) {
    report(diagnostics, too_large(std::move(name)));
    return nullptr;
  }
  auto source = std::make_shared<const Source>(std::move(name), with_line_feeds(text));
  if (!decoded.fault) return source;
  const auto end = static_cast<uint32_t>(source->text().size());
  report(diagnostics, error_at({source, end, end}, *decoded.fault, "save the file as UTF-8"));
  return nullptr;
}

SourcePos Range::position() const {
  return source ? source->position(begin) : SourcePos{};
}

std::string_view Range::text() const {
  return source ? std::string_view(source->text()).substr(begin, end - begin) : std::string_view();
}

Diagnostic error_at(const Range& range, std::string problem, std::string hint) {
  Diagnostic diagnostic{range.position(), std::move(problem), std::move(hint)};
  const std::string_view line = range.source ? range.source->line(diagnostic.at.line) : "";
  if (line.size() <= longest_line_shown) diagnostic.source_line = line;
  return diagnostic;
}

Diagnostic warning_at(const Range& range, std::string problem, std::string hint) {
  Diagnostic diagnostic = error_at(range, std::move(problem), std::move(hint));
  diagnostic.severity = Severity::warning;
  return diagnostic;
}

void report(Diagnostics& diagnostics, Diagnostic diagnostic) {
  const auto alike = std::ranges::count(diagnostics, diagnostic.severity, &Diagnostic::severity);
  if (static_cast<size_t>(alike) >= max_diagnostics) return;
  if (std::ranges::find(diagnostics, diagnostic) == diagnostics.end()) {
    diagnostics.push_back(std::move(diagnostic));
  }
}

}  // namespace berth::hcl
