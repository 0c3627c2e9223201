#include "tmpl/print.hpp"

#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

class ValuePrinter {
 public:
  ValuePrinter(Buffer& out, const Format& format) : out_(out), format_(format) {}

  void print(const Value& value, int depth) {
    out_.heap().visit(depth);
    const Type& type = value.type();
    if (value.is_none() && depth > 0) return out_.add(format_.as_source ? "interface {}(nil)" : "<nil>");
    if (value.is_nil() && !value.is_none() && format_.as_source) return print_nil_source(type);
    if (value.is_nil() && type.pointer) return print_leaf(value);
    if (type.text != nullptr && wants_text()) return print_as_text(value);
    if (type.kind != Kind::list && type.kind != Kind::map && type.kind != Kind::record)
      return print_leaf(value);
    // Go prints the address of a pointer that is inside something else. The content is of more use.
    if (type.pointer) out_.add('&');
    print_content(value, depth);
  }

  void print_content(const Value& value, int depth) {
    const bool has_braces = format_.as_source || value.kind() == Kind::record;
    if (format_.as_source) {
      out_.add(without_prefix(value.type().name, "*"));
    } else if (value.kind() == Kind::map) {
      out_.add("map");
    }
    out_.add(has_braces ? '{' : '[');
    if (value.kind() == Kind::map) {
      print_members(value.members(), depth + 1);
    } else {
      print_items(value, depth + 1);
    }
    out_.add(has_braces ? '}' : ']');
  }

 private:
  bool wants_text() const {
    return !format_.as_source &&
           std::u32string_view(U"vsqxX").find(format_.verb) != std::u32string_view::npos;
  }

  void print_as_text(const Value& value) {
    const std::string text = value.type().text(value);
    out_.heap().spend(4 + text.size() / bytes_per_step);
    print_scalar(out_, Value::view(text), format_);
  }

  void print_nil_source(const Type& type) {
    out_.add(type.pointer ? fmt::format("({})(nil)", type.name) : fmt::format("{}(nil)", type.name));
  }

  void print_leaf(const Value& value) {
    if (value.kind() == Kind::string) out_.heap().spend_on_text(value.size());
    if (print_scalar(out_, value, format_)) return;
    out_.add("%!");
    out_.add_code(format_.verb);
    out_.add(value.is_none() ? "(" : fmt::format("({}=", value.type().name));
    Format plain = format_;
    plain.verb = 'v';
    print_scalar(out_, value, value.is_none() ? Format{} : plain);
    out_.add(')');
  }

  void separate() { out_.add(format_.as_source ? ", " : " "); }

  void print_members(const Members& members, int depth) {
    for (const auto& [key, member] : members) {
      if (&key != &members.begin()->first) separate();
      print(key, depth);
      out_.add(':');
      print(member, depth);
    }
  }

  void print_items(const Value& value, int depth) {
    const bool is_record = value.kind() == Kind::record;
    const std::span<const Field> fields = value.type().fields;
    for (size_t index = 0; index < (is_record ? fields.size() : value.size()); ++index) {
      // Hidden fields come last, and may lead back to the record.
      if (is_record && !is_exported(fields[index])) break;
      if (index > 0) separate();
      if (is_record && (format_.names_fields || format_.as_source)) {
        out_.add(fields[index].name);
        out_.add(':');
      }
      print(is_record ? value.field(index) : value.items()[index], depth);
    }
  }

  Buffer& out_;
  const Format& format_;
};

// Reads printf's directives. As in Go, a mistake shows in the output and is no fault.
class DirectiveReader {
 public:
  DirectiveReader(Buffer& out, std::string_view format, std::span<const Value> arguments)
      : out_(out), rest_(format), arguments_(arguments) {}

  void run() {
    while (!rest_.empty()) {
      const std::string_view text = rest_.substr(0, rest_.find('%'));
      out_.add(text);
      rest_.remove_prefix(text.size());
      if (accept('%')) print_directive();
    }
    if (!reordered_ && next_ < arguments_.size()) print_extra();
  }

 private:
  static constexpr int64_t largest_number = 1'000'000;

  bool accept(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void read_flags(Format& format) {
    for (; !rest_.empty() && std::string_view("#0+- ").find(rest_.front()) != std::string_view::npos;
         rest_.remove_prefix(1)) {
      format.sharp |= rest_.front() == '#';
      format.zero |= rest_.front() == '0';
      format.plus |= rest_.front() == '+';
      format.minus |= rest_.front() == '-';
      format.space |= rest_.front() == ' ';
    }
  }

  std::optional<size_t> read_digits() {
    std::optional<size_t> number;
    for (; !rest_.empty() && is_ascii_digit(rest_.front()); rest_.remove_prefix(1)) {
      if (number > size_t{largest_number}) {
        rest_ = "";
        return std::nullopt;
      }
      number = number.value_or(0) * 10 + static_cast<size_t>(rest_.front() - '0');
    }
    return number;
  }

  // "[2]" chooses the next argument. Returns whether there was such a number.
  bool read_index() {
    if (!accept('[')) return false;
    reordered_ = true;
    const size_t end = rest_.find(']');
    out_.heap().spend_on_text(std::min(end, rest_.size()));
    const auto number = end == std::string_view::npos ? std::nullopt : read_unsigned(rest_.substr(0, end));
    if (end != std::string_view::npos) rest_.remove_prefix(end + 1);
    if (number && *number >= 1 && *number <= arguments_.size()) {
      next_ = *number - 1;
    } else {
      bad_index_ = true;
    }
    return number.has_value();
  }

  // The argument that a "*" stands for.
  std::optional<int64_t> take_number() {
    if (next_ >= arguments_.size()) return std::nullopt;
    const Value& value = arguments_[next_++];
    if (!value.is_whole() || std::abs(value.as_float()) > largest_number) return std::nullopt;
    return value.as_integer();
  }

  void read_sizes(Format& format) {
    bool after_index = read_index();
    if (accept('*')) {
      const std::optional<int64_t> width = take_number();
      if (!width) out_.add("%!(BADWIDTH)");
      format.minus |= width.value_or(0) < 0;
      format.width = static_cast<size_t>(std::abs(width.value_or(0)));
      after_index = false;
    } else if (const std::optional<size_t> width = read_digits()) {
      format.width = *width;
      bad_index_ |= after_index;
    }
    if (rest_.size() > 1 && accept('.')) {
      bad_index_ |= after_index;
      after_index = read_index();
      if (accept('*')) {
        const int64_t precision = take_number().value_or(-1);
        precision < 0 ? out_.add("%!(BADPREC)") : void(format.precision = precision);
        after_index = false;
      } else {
        format.precision = read_digits().value_or(0);
      }
    }
    if (!after_index) read_index();
  }

  void print_directive() {
    out_.heap().spend(1);
    Format format;
    bad_index_ = false;
    read_flags(format);
    read_sizes(format);
    if (rest_.empty()) return out_.add("%!(NOVERB)");
    format.verb = take_code(rest_);
    if (format.verb == '%') return out_.add('%');
    if (bad_index_ || next_ >= arguments_.size()) {
      out_.add("%!");
      out_.add_code(format.verb);
      return out_.add(bad_index_ ? "(BADINDEX)" : "(MISSING)");
    }
    if (format.verb == 'v') {
      format.as_source = std::exchange(format.sharp, false);
      format.names_fields = std::exchange(format.plus, false);
    }
    Value argument = arguments_[next_++];
    if (format.verb == 'T') {
      argument = Value::view(argument.is_none() ? "<nil>" : argument.type().name);
      format.verb = 's';
      if (arguments_[next_ - 1].is_none()) format.precision.reset();
    }
    print_value(out_, argument, format);
  }

  void print_extra() {
    out_.add("%!(EXTRA ");
    for (size_t index = next_; index < arguments_.size(); ++index) {
      if (index > next_) out_.add(", ");
      if (!arguments_[index].is_none()) out_.add(fmt::format("{}=", arguments_[index].type().name));
      print_value(out_, arguments_[index]);
    }
    out_.add(')');
  }

  Buffer& out_;
  std::string_view rest_;
  std::span<const Value> arguments_;
  size_t next_ = 0;
  bool reordered_ = false;
  bool bad_index_ = false;
};

}  // namespace

void print_value(Buffer& out, const Value& value, const Format& format) {
  ValuePrinter(out, format).print(value, 0);
}

void print_action(Buffer& out, const Value& value) {
  if (value.is_none()) return out.add("<no value>");
  if (value.kind() == Kind::channel) fail("what loop gives cannot be printed", "range over it");
  const bool is_followed = value.type().pointer && !value.is_nil() && value.type().text == nullptr;
  is_followed ? ValuePrinter(out, {}).print_content(value, 0) : print_value(out, value);
}

void print_all(Buffer& out, std::span<const Value> values) {
  for (size_t index = 0; index < values.size(); ++index) {
    if (index > 0 && values[index].kind() != Kind::string && values[index - 1].kind() != Kind::string)
      out.add(' ');
    print_value(out, values[index]);
  }
}

void print_formatted(Buffer& out, std::string_view format, std::span<const Value> arguments) {
  DirectiveReader(out, format, arguments).run();
}

Value to_text(Heap& heap, const Value& value) {
  if (value.kind() == Kind::string) return value.as_type(types::string);
  Buffer out(heap);
  print_value(out, value);
  return out.finish();
}

}  // namespace berth::tmpl
