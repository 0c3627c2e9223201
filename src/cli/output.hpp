#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/layout.hpp"

namespace berth::cli {

enum class Tone { plain, good, warning, bad };

// What commands print through. Every method makes its text printable and ends the line, so nothing
// that a server sends can steer the terminal.
class Output {
 public:
  Output(Console& console, const Arguments& arguments);

  void say(std::string_view text, Tone tone = Tone::plain) { write(Stream::out, text, tone); }
  void show(const Report& report);
  void json(std::string_view json);

  // From now on json() prints what `shape` makes of its text, or keeps the error for shaping_fault().
  using Shape = std::function<Result<std::string>(std::string_view json)>;
  void shape_json(Shape shape) { shape_ = std::move(shape); }
  const Status& shaping_fault() const { return shaping_fault_; }

  void warn(std::string_view text) { write(Stream::err, text, Tone::warning); }
  void complain(std::string_view text) { write(Stream::err, text, Tone::bad); }
  void complain(const Error& error);

  // On a terminal, the text stays until the next call replaces it or anything else is printed.
  bool can_redraw() const { return console_.terminal(Stream::out).has_value(); }
  void redraw(std::string_view text);

  // Whether standard output has lost its reader.
  bool closed() const { return closed_; }

 private:
  void write(Stream stream, std::string_view text, Tone tone);
  void emit(Stream stream, std::string_view bytes);
  std::string erase_drawing();
  bool colored(Stream stream) const;

  Console& console_;
  bool color_forbidden_;
  bool color_forced_;
  bool closed_ = false;
  size_t drawn_lines_ = 0;
  Shape shape_;
  Status shaping_fault_;
};

}  // namespace berth::cli
