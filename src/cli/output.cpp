#include "cli/output.hpp"

#include <algorithm>
#include <utility>

#include "base/json_writer.hpp"
#include "base/text.hpp"

namespace berth::cli {
namespace {

std::string_view color_of(Tone tone) {
  switch (tone) {
    case Tone::good:
      return "\x1b[32m";
    case Tone::warning:
      return "\x1b[33m";
    case Tone::bad:
      return "\x1b[31m";
    case Tone::plain:
      break;
  }
  return "";
}

}  // namespace

Output::Output(Console& console, const Arguments& arguments)
    : console_(console),
      color_forbidden_(arguments.on("no-color") || !setting(console, "CLI_NO_COLOR").empty() ||
                       (!console.variable("NO_COLOR").empty() && !arguments.on("force-color"))),
      color_forced_(arguments.on("force-color") || !setting(console, "CLI_FORCE_COLOR").empty()) {}

void Output::show(const Report& report) {
  emit(Stream::out, to_text(report, colored(Stream::out)) + "\n");
}

void Output::json(std::string_view json) {
  if (shape_) {
    const Result<std::string> text = shape_(json);
    if (text) return say(*text + "\n");
    shaping_fault_ = text.error();
    return;
  }
  // DEL is the one control character that JSON leaves bare and printable() spells in a way that JSON lacks.
  say(replace_all(indent_json(trim(json)), "\x7f", "\\u007f"));
}

void Output::complain(const Error& error) {
  complain("Error: " + error.message);
}

void Output::redraw(std::string_view text) {
  const TerminalSize size = console_.terminal(Stream::out).value_or(TerminalSize{});
  const std::string safe = printable(text);
  // What wraps or scrolls away could not be erased again.
  std::vector<std::string_view> lines = split(safe, '\n');
  lines.resize(std::min(lines.size(), std::max<size_t>(size.rows, 2) - 1));
  for (std::string_view& line : lines) {
    line = clip(line, size.columns - 1);
  }
  emit(Stream::out, join(lines, "\n") + "\n");
  drawn_lines_ = lines.size();
}

void Output::write(Stream stream, std::string_view text, Tone tone) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  const std::string_view color = colored(stream) ? color_of(tone) : "";
  emit(stream, fmt::format("{}{}{}\n", color, printable(text), color.empty() ? "" : "\x1b[0m"));
}

void Output::emit(Stream stream, std::string_view bytes) {
  std::string for_out = erase_drawing();
  if (stream == Stream::out) for_out += bytes;
  if (!for_out.empty() && !console_.write(Stream::out, for_out)) closed_ = true;
  if (stream == Stream::err) console_.write(Stream::err, bytes);
}

std::string Output::erase_drawing() {
  const size_t lines = std::exchange(drawn_lines_, 0);
  return lines == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", lines);
}

bool Output::colored(Stream stream) const {
  return !color_forbidden_ && (color_forced_ || console_.terminal(stream).has_value());
}

}  // namespace berth::cli
