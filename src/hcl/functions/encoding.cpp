#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "hcl/function.hpp"
#include "hcl/unicode.hpp"
#include "hcl/value_json.hpp"

namespace berth::hcl {
namespace {

Value decode_base64(Call& call) {
  std::optional<std::string> bytes = base64_decode(call.text(0));
  if (!bytes) throw CallError{"the text is not valid base64", 0};
  if (!is_valid_utf8(*bytes)) throw CallError{"the decoded bytes are not UTF-8 text", 0};
  return Value::string(*std::move(bytes));
}

Value encode_url(Call& call) {
  constexpr std::string_view hex = "0123456789ABCDEF";
  std::string encoded;
  for (const char symbol : call.text(0)) {
    const auto byte = static_cast<unsigned char>(symbol);
    if (is_ascii_letter(symbol) || is_digit(symbol) ||
        std::string_view("-_.~").find(symbol) != std::string_view::npos) {
      encoded += symbol;
    } else if (symbol == ' ') {
      encoded += '+';
    } else {
      encoded += {'%', hex[byte / 16], hex[byte % 16]};
    }
  }
  return Value::string(std::move(encoded));
}

// RFC 4180. Leaves `rest` at the comma or the line end after the field.
std::string take_csv_field(std::string_view& rest) {
  if (!rest.starts_with('"')) {
    const std::string_view field = rest.substr(0, rest.find_first_of(",\n"));
    if (field.find('"') != std::string_view::npos)
      throw CallError{"a field with a quote in it must be quoted", 0};
    rest.remove_prefix(field.size());
    return std::string(field);
  }
  std::string field;
  while (rest.starts_with('"')) {
    const size_t closing = rest.find('"', 1);
    if (closing == std::string_view::npos) throw CallError{"a quoted field is never closed", 0};
    field += rest.substr(1, closing);
    rest.remove_prefix(closing + 1);
  }
  if (!rest.empty() && rest.front() != ',' && rest.front() != '\n')
    throw CallError{"text follows a closing quote", 0};
  field.pop_back();
  return field;
}

// Empty at the end of the text.
std::vector<std::string> take_csv_row(Call& call, std::string_view& rest) {
  rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of('\n')));
  if (rest.empty()) return {};
  std::vector<std::string> fields{take_csv_field(rest)};
  while (rest.starts_with(',')) {
    call.spend(1);
    rest.remove_prefix(1);
    fields.push_back(take_csv_field(rest));
  }
  return fields;
}

Value decode_csv(Call& call) {
  const std::string text = replace_all(call.text(0), "\r\n", "\n");
  std::string_view rest = text;
  const std::vector<std::string> header = take_csv_row(call, rest);
  if (header.empty()) throw CallError{"the text has no header line", 0};
  const size_t header_bytes = text.size() - rest.size();
  Type::Attributes columns;
  for (const std::string& name : header) {
    if (!columns.emplace(name, Type::string()).second)
      throw CallError{"two columns are named " + quote(name), 0};
  }
  Value::Items rows;
  for (auto fields = take_csv_row(call, rest); !fields.empty(); fields = take_csv_row(call, rest)) {
    if (fields.size() != header.size()) {
      throw CallError{fmt::format("row {} has {}, but the header has {}", rows.size() + 1,
                                  count_of(std::ssize(fields), "field"), header.size()),
                      0};
    }
    call.spend(4 * header.size() + header_bytes / bytes_per_work);
    Value::Members members;
    for (size_t index = 0; index < header.size(); ++index) {
      members.emplace(header[index], Value::string(std::move(fields[index])));
    }
    rows.push_back(Value::object(std::move(members)));
  }
  return Value::list(Type::object(std::move(columns)), std::move(rows));
}

Value decode_json(Call& call) {
  const std::string text = call.text(0);
  call.spend(text.size() / 2);
  return Call::take(value_from_json(text), 0);
}

constexpr std::array encoding_table{
    Function{"base64decode", 1, 1, decode_base64},
    Function{"base64encode", 1, 1, [](Call& call) { return Value::string(base64_encode(call.text(0))); }},
    Function{"csvdecode", 1, 1, decode_csv},
    Function{"jsondecode", 1, 1, decode_json},
    Function{"jsonencode", 1, 1,
             [](Call& call) { return Value::string(Call::take(value_to_json(call.nullable(0)), 0)); }},
    Function{"urlencode", 1, 1, encode_url},
    Function{"yamldecode", 1, 1, yaml_decode},
    Function{"yamlencode", 1, 1, yaml_encode},
};

}  // namespace

std::span<const Function> encoding_functions() {
  return encoding_table;
}

}  // namespace berth::hcl
