#include "tmpl/toml.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include <fmt/core.h>

#include "tmpl/json.hpp"
#include "tmpl/print.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

bool is_table(const Value& value) {
  return value.kind() == Kind::map ||
         (value.kind() == Kind::record && std::ranges::any_of(value.type().fields, is_exported));
}

class TomlEncoder {
 public:
  explicit TomlEncoder(Heap& heap) : heap_(heap), out_(heap) {}

  Value encode(const Value& value) {
    is_table(value) ? write_table(value, "", 0) : write_inline(value, 0);
    return out_.finish();
  }

 private:
  using Entries = std::vector<std::pair<std::string_view, Value>>;

  bool is_table_list(const Value& value) {
    if (value.kind() != Kind::list) return false;
    heap_.spend(value.size());
    return value.size() > 0 && std::ranges::all_of(value.items(), is_table);
  }

  // Tables come last.
  Entries entries_of(const Value& table) {
    Entries entries;
    Entries tables;
    const auto add = [&](const Value& key, const Value& member) {
      heap_.allocate(sizeof(entries[0]));
      if (!member.is_nil())
        (is_table(member) || is_table_list(member) ? tables : entries).emplace_back(spelled_key(key), member);
    };
    for (const Field& field : table.type().fields) {
      if (is_exported(field)) add(Value::view(field.name), table.field(field.name));
    }
    if (table.kind() == Kind::map) {
      for (const auto& [key, member] : table.members()) {
        add(to_text(heap_, key), member);
      }
    }
    entries.insert(entries.end(), tables.begin(), tables.end());
    return entries;
  }

  std::string_view spelled_key(const Value& key) {
    heap_.spend_on_text(key.size());
    const auto is_bare = [](char c) { return is_word_byte(c) || c == '-'; };
    return (key.size() > 0 && std::ranges::all_of(key.as_string(), is_bare) ? key : quoted(key)).as_string();
  }

  // JSON's escapes are TOML's too.
  Value quoted(const Value& text) { return encode_json(heap_, text, {.escapes_html = false}); }

  void write_heading(std::string_view path, bool is_item, int depth) {
    if ((is_item || depth == 0) && !out_.text().empty()) out_.add('\n');
    out_.repeat("  ", static_cast<uint64_t>(depth));
    out_.add(is_item ? "[[" : "[");
    out_.add(path);
    out_.add(is_item ? "]]\n" : "]\n");
  }

  void write_table(const Value& table, std::string_view path, int depth) {
    heap_.visit(depth);
    for (const auto& [key, member] : entries_of(table)) {
      if (!is_table(member) && !is_table_list(member)) {
        out_.repeat("  ", static_cast<uint64_t>(depth));
        write_pair(key, member, depth);
        out_.add('\n');
        continue;
      }
      const Value inner = heap_.string(std::string(path) + (depth == 0 ? "" : ".") + std::string(key));
      for (const Value& item : is_table(member) ? std::span(&member, 1) : member.items()) {
        write_heading(inner.as_string(), !is_table(member), depth);
        write_table(item, inner.as_string(), depth + 1);
      }
    }
  }

  void write_pair(std::string_view key, const Value& value, int depth) {
    out_.add(key);
    out_.add(" = ");
    write_inline(value, depth + 1);
  }

  void write_inline(const Value& value, int depth) {
    heap_.visit(depth);
    if (is_table(value)) {
      const Entries entries = entries_of(value);
      out_.add('{');
      for (const auto& [key, member] : entries) {
        if (&key != &entries.front().first) out_.add(", ");
        write_pair(key, member, depth);
      }
      out_.add('}');
    } else if (value.kind() == Kind::list) {
      out_.add('[');
      for (const Value& item : value.items()) {
        if (&item != value.items().data()) out_.add(", ");
        write_inline(item, depth + 1);
      }
      out_.add(']');
    } else {
      write_scalar(value);
    }
  }

  void write_scalar(const Value& value) {
    if (value.is_none() || value.kind() == Kind::complex || value.kind() == Kind::channel) {
      fail(fmt::format("a value of type {} cannot be written as TOML", value.type().name));
    }
    if (value.kind() != Kind::floating) return out_.add(quoted(value).as_string());
    heap_.spend(4);
    const std::string number = shortest_float(value.as_float(), INT_MIN, INT_MAX);
    out_.add(number);
    if (std::isfinite(value.as_float()) && number.find('.') == std::string::npos) out_.add(".0");
  }

  Heap& heap_;
  Buffer out_;
};

}  // namespace

Value encode_toml(Heap& heap, const Value& value) {
  return TomlEncoder(heap).encode(value);
}

}  // namespace berth::tmpl
