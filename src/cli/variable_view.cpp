#include "cli/variable_view.hpp"

#include <algorithm>
#include <cctype>

namespace berth::cli {
namespace {

// HCL takes JSON's escapes, but would look for the end of a "${".
std::string hcl_literal(const std::string& text) {
  return replace_all(replace_all(to_json(text), "${", "\\u0024{"), "\x7f", "\\u007f");
}

}  // namespace

Report variable_report(const Variable& variable) {
  Pairs facts = {{"Namespace", variable.namespace_},
                 {"Path", variable.path},
                 {"Create Time", format_time(variable.create_time)}};
  if (variable.modify_time != variable.create_time)
    facts.emplace_back("Modify Time", format_time(variable.modify_time));
  facts.emplace_back("Check Index", std::to_string(variable.modify_index));
  if (variable.lock) facts.emplace_back("Lock TTL", format_duration(variable.lock->ttl.length));
  return {{.body = key_values(facts)},
          {"Items", key_values(Pairs(variable.items.begin(), variable.items.end()))}};
}

std::string variable_hcl(const Variable& variable) {
  std::string text = fmt::format(
      "namespace    = {}\npath         = {}\ncreate_index = {}\nmodify_index = {} # A write from this file "
      "expects it.\n"
      "create_time  = {}\nmodify_time  = {}\n\nitems = {{\n",
      hcl_literal(variable.namespace_), hcl_literal(variable.path), variable.create_index,
      variable.modify_index, variable.create_time.time_since_epoch().count(),
      variable.modify_time.time_since_epoch().count());
  for (const auto& [key, value] : variable.items) {
    text += fmt::format("  {} = {}\n", hcl_literal(key), hcl_literal(value));
  }
  return text + "}";
}

std::string variable_table(std::span<const VariableStub> variables) {
  if (variables.empty()) return "No matching variables found";
  std::vector<Row> rows = {{"Namespace", "Path", "Last Updated"}};
  for (const VariableStub& variable : variables) {
    rows.push_back({variable.namespace_, variable.path, format_time(variable.modify_time)});
  }
  return table(rows);
}

std::string variable_paths(std::span<const VariableStub> variables, bool with_namespaces) {
  std::vector<Row> rows;
  for (const VariableStub& variable : variables) {
    rows.push_back(with_namespaces ? Row{variable.namespace_, variable.path} : Row{variable.path});
  }
  return rows.empty() ? "" : table(rows);
}

bool is_plain_item_key(std::string_view key) {
  return std::ranges::all_of(key,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; });
}

}  // namespace berth::cli
