#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tmpl/json.hpp"
#include "tmpl/print.hpp"

namespace berth::tmpl {
namespace {

class JsonEncoder {
 public:
  JsonEncoder(Buffer& out, JsonLayout layout) : out_(out), layout_(layout) {}

  void write(const Value& value, int depth) {
    out_.heap().visit(depth);
    if (value.is_nil()) return out_.add("null");
    if (value.type().json_text != nullptr) return write_string(value.type().json_text(value));
    switch (value.kind()) {
      case Kind::list:
        return write_array(value.items(), depth);
      case Kind::map:
      case Kind::record:
        return write_object(members_of(value), depth);
      case Kind::string:
        return value.is(json_number) ? out_.add(value.as_string()) : write_string(value.as_string());
      case Kind::floating:
        return write_float(value.as_float());
      case Kind::complex:
      case Kind::channel:
        refuse(value);
      default:
        print_scalar(out_, value, {});
    }
  }

 private:
  using Entries = std::vector<std::pair<std::string_view, Value>>;

  [[noreturn]] static void refuse(const Value& value) {
    fail(fmt::format("a value of type {} cannot be written as JSON", value.type().name));
  }

  Entries members_of(const Value& value) const {
    Entries entries;
    for (const Field& field : value.type().fields) {
      const Value member = value.field(field.name);
      if (is_exported(field) && (!field.omit_empty || member.is_true()))
        entries.emplace_back(field.name, member);
    }
    if (value.kind() == Kind::record) return entries;
    out_.heap().allocate(sizeof(entries[0]), value.size());
    for (const auto& [key, member] : value.members()) {
      entries.emplace_back(to_text(out_.heap(), key).as_string(), member);
    }
    if (value.type().key != &types::string) std::ranges::sort(entries, {}, &Entries::value_type::first);
    return entries;
  }

  void start_line(int depth) {
    if (!layout_.indented) return;
    out_.add('\n');
    out_.repeat("  ", static_cast<uint64_t>(depth));
  }

  void write_array(std::span<const Value> items, int depth) {
    out_.add('[');
    for (const Value& item : items) {
      if (&item != items.data()) out_.add(',');
      start_line(depth + 1);
      write(item, depth + 1);
    }
    if (!items.empty()) start_line(depth);
    out_.add(']');
  }

  void write_object(const Entries& entries, int depth) {
    out_.add('{');
    for (const auto& [name, member] : entries) {
      if (&name != &entries.front().first) out_.add(',');
      start_line(depth + 1);
      write_string(name);
      out_.add(layout_.indented ? ": " : ":");
      write(member, depth + 1);
    }
    if (!entries.empty()) start_line(depth);
    out_.add('}');
  }

  void write_float(double number) {
    if (!std::isfinite(number)) fail("a number that is not finite cannot be written as JSON");
    out_.heap().spend(4);
    out_.add(replace_all(shortest_float(number, -6, 21), "e-0", "e-"));
  }

  void write_string(std::string_view text) {
    out_.heap().spend_on_text(text.size());
    out_.add('"');
    while (!text.empty()) {
      const auto [code, length, valid] = first_code_point(text);
      const size_t known = std::u32string_view(U"\"\\\b\f\n\r\t").find(code);
      const bool is_markup = layout_.escapes_html && (code == '<' || code == '>' || code == '&');
      if (known != std::u32string_view::npos) {
        out_.add(std::string{'\\', "\"\\bfnrt"[known]});
      } else if (!valid || code < ' ' || code == 0x2028 || code == 0x2029 || is_markup) {
        out_.add(fmt::format("\\u{:04x}", static_cast<uint32_t>(code)));
      } else {
        out_.add(text.substr(0, length));
      }
      text.remove_prefix(length);
    }
    out_.add('"');
  }

  Buffer& out_;
  JsonLayout layout_;
};

}  // namespace

Value encode_json(Heap& heap, const Value& value, JsonLayout layout) {
  Buffer out(heap);
  JsonEncoder(out, layout).write(value, 0);
  return out.finish();
}

}  // namespace berth::tmpl
