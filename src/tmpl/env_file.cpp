#include "tmpl/env_file.hpp"

#include <algorithm>

#include "tmpl/json.hpp"
#include "tmpl/limits.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

Result<std::string_view> read_env_name(std::string_view name) {
  name = without_prefix(trim_space(name), "export ");
  if (name.empty()) return invalid("there is no name before the \"=\"");
  if (!is_ascii_letter(name.front()) && name.front() != '_') {
    return invalid("a name must start with a letter or \"_\"");
  }
  if (!std::ranges::all_of(name, [](char c) { return is_word_byte(c) || c == '.' || c == '/'; })) {
    return invalid(R"(a name may hold only letters, digits, "_", "." and "/")");
  }
  return name;
}

Result<std::string> read_env_value(std::string_view rest) {
  std::string value;
  size_t before_comment = 0;  // Bare spaces in front of a comment are not part of the value.
  char open_quote = 0;
  while (!rest.empty()) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (static_cast<unsigned char>(c) < ' ') {
      return invalid("the value holds a tab or another control character; write it with toJSON");
    }
    if (open_quote == 0 && c == '#') return value.substr(0, before_comment);
    if (open_quote == 0 ? c == '"' || c == '\'' : c == open_quote) {
      open_quote = open_quote == 0 ? c : '\0';
      continue;
    }
    if (open_quote != '"' || c != '\\') {
      value += c;
    } else if (!take_json_escape(rest, value, LoneSurrogate::refuse)) {
      return invalid("a backslash in double quotes does not start one of JSON's escapes");
    }
    if (open_quote != 0 || c != ' ') before_comment = value.size();
  }
  if (open_quote == 0) return value;
  return invalid("a {} quote is never closed; write the value with toJSON",
                 open_quote == '"' ? "double" : "single");
}

Status read_env_line(std::string_view line, StringMap& variables) {
  if (line.empty() || line.front() == '#') return {};
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos) {
    return invalid("there is no \"=\"; write a value of several lines with toJSON");
  }
  const Result<std::string_view> name = read_env_name(line.substr(0, equals));
  if (!name) return name.error();
  Result<std::string> value = read_env_value(trim_space(line.substr(equals + 1)));
  if (!value) return value.error();
  if (value->find('\0') != std::string::npos) return invalid("a variable cannot hold a NUL character");
  if (name->size() + value->size() > max_env_variable_bytes)
    return invalid("the variable is longer than Linux's limit of 128 KiB");
  variables[std::string(*name)] = *std::move(value);
  return {};
}

}  // namespace

Result<StringMap> parse_env_file(std::string_view text) {
  if (text.size() > max_env_file_bytes)
    return invalid("it is longer than the limit of {} MiB", max_env_file_bytes >> 20);
  StringMap variables;
  for (size_t number = 1; !text.empty(); ++number) {
    const auto [line, rest] = cut(text, "\n");
    const Status read = read_env_line(trim_space(line), variables);
    if (!read) return read.error().within(fmt::format("line {}", number));
    if (variables.size() > max_env_variables)
      return invalid("line {}: the limit is {} variables", number, max_env_variables);
    text = rest;
  }
  return variables;
}

}  // namespace berth::tmpl
