#include "cli/variable_input.hpp"

#include "base/utf8.hpp"
#include "cli/local_files.hpp"
#include "cli/spec_reader.hpp"

namespace berth::cli {
namespace {

struct VariableSpec {
  std::string namespace_;
  std::string path;
  StringMap items;
};
BOOST_DESCRIBE_STRUCT(VariableSpec, (), (namespace_, path, items))

// Takes out what `var get -out hcl` prints of the server's bookkeeping, and returns the modify index.
uint64_t take_modify_index(hcl::Body& body, Diagnostics& diagnostics) {
  uint64_t index = 0;
  for (const hcl::Attribute& attribute : body.attributes) {
    if (attribute.name != "modify_index") continue;
    const Result<std::string> text =
        hcl::to_text(hcl::constant_value(*attribute.expression).value_or(hcl::Value()));
    const int64_t number = text ? parse_integer(*text).value_or(-1) : -1;
    if (number < 0)
      hcl::report(diagnostics, hcl::error_at(attribute.name_range, "modify_index must be a whole number"));
    index = number;
  }
  std::erase_if(body.attributes, [](const hcl::Attribute& attribute) {
    return attribute.name == "create_time" || attribute.name == "modify_time";
  });
  return index;
}

Result<Variable> parse_hcl_variable(const std::string& name, std::string_view bytes) {
  Diagnostics diagnostics;
  const hcl::SourceRef source = hcl::load_source(name, bytes, diagnostics);
  hcl::Body body = source ? hcl::parse_hcl1(source, diagnostics) : hcl::Body();
  if (has_errors(diagnostics)) {
    // The parser's own words may quote a value that lacks its quotes.
    return invalid("{}", to_string(Diagnostic{.at = diagnostics.front().at,
                                              .problem = "this is not valid HCL",
                                              .hint = "write each item as key = \"value\""}));
  }
  const uint64_t modify_index = take_modify_index(body, diagnostics);
  VariableSpec spec;
  SpecReader(diagnostics).read(body, spec);
  if (has_errors(diagnostics)) {
    const std::string message = to_string(diagnostics.front());
    return invalid("{}", message.substr(0, message.find(", got ")));
  }
  return Variable{
      .namespace_ = spec.namespace_, .path = spec.path, .modify_index = modify_index, .items = spec.items};
}

bool names_spec(std::string_view word) {
  return word == "-" || word.starts_with('@');
}

// An empty value removes the item.
Status apply_pair(const std::string& word, size_t position, const ReadSource& read, StringMap& items) {
  const size_t equals = word.find('=');
  if (equals == std::string::npos) return invalid("argument {} must have the form KEY=VALUE", position);
  const std::string key = word.substr(0, equals);
  Result<std::string> value = word.substr(equals + 1);
  if (names_spec(*value)) {
    value = read(*value == "-" ? "-" : value->substr(1));
    if (!value) return value.error();
  } else if (value->starts_with("\\@")) {
    value->erase(0, 1);
  }
  if (!is_valid_utf8(*value))
    return invalid("the value of {} is not UTF-8 text; encode it, as with base64", quote(key));
  if (value->empty()) {
    items.erase(key);
  } else {
    items[key] = *std::move(value);
  }
  return {};
}

}  // namespace

Result<std::string> read_variable_source(const std::string& path) {
  Result<InputFile> input = read_input(path);
  if (!input) return input.error();
  return std::move(input->bytes);
}

Result<Variable> parse_variable_spec(const std::string& name, std::string_view bytes,
                                     std::string_view format) {
  if (!format.empty() && format != "hcl" && format != "json")
    return invalid("-in must be hcl or json, not {}", quote(format));
  const bool is_json =
      format.empty() ? name.ends_with(".json") || trim(bytes).starts_with('{') : format == "json";
  if (!is_json) return parse_hcl_variable(name, bytes);
  Result<Variable> variable = parse_variable(bytes);
  if (!variable) return variable.error().within(name);
  return variable;
}

Result<Variable> variable_from_words(std::span<const std::string> words, std::string_view format,
                                     const ReadSource& read) {
  bool input_used = false;
  const ReadSource read_once = [&](const std::string& path) -> Result<std::string> {
    if (path == "-" && std::exchange(input_used, true))
      return invalid("standard input can be read only once");
    return read(path);
  };
  size_t next = 0;
  const std::string path = !words.empty() && !names_spec(words[0]) ? words[next++] : "";
  Result<Variable> variable = Variable();
  if (next < words.size() && names_spec(words[next])) {
    const std::string source = words[next] == "-" ? "-" : words[next].substr(1);
    const Result<std::string> bytes = read_once(source);
    if (!bytes) return bytes.error();
    variable = parse_variable_spec(source == "-" ? "<stdin>" : source, *bytes, format);
    if (!variable) return variable;
    ++next;
  }
  for (; next < words.size(); ++next) {
    if (Status applied = apply_pair(words[next], next + 1, read_once, variable->items); !applied)
      return applied.error();
  }
  if (path.find('=') != std::string::npos) return invalid("the path must come before the KEY=VALUE pairs");
  variable->path = clean_variable_path(path.empty() ? variable->path : path);
  if (variable->path.empty())
    return invalid("the variable needs a path, as the first argument or in its specification");
  if (Status named = check_variable_path(variable->path); !named) return named.error();
  return variable;
}

std::string clean_variable_path(std::string_view path) {
  const size_t first = path.find_first_not_of(" /");
  if (first == std::string_view::npos) return "";
  return std::string(path.substr(first, path.find_last_not_of(" /") + 1 - first));
}

Target variable_target(std::string_view path) {
  Target target("/v1/var");
  for (const std::string_view segment : split(path, '/')) {
    target = target / segment;
  }
  return target;
}

}  // namespace berth::cli
