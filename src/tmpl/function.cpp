#include "tmpl/function.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tmpl/literals.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

// Known to the parser, as they are to Nomad's, but not built.
constexpr auto unsupported_table = std::to_array<Function>({
    {"plugin writeToFile"},
    {"caLeaf caRoots connect"},
    {"exportedServices importedServices"},
    {"spew_sdump spew_sprintf"},
    {"sprig_bcrypt sprig_htpasswd sprig_derivePassword sprig_encryptAES sprig_decryptAES"},
    {"sprig_genPrivateKey sprig_buildCustomCert sprig_genCA sprig_genCAWithKey"},
    {"sprig_genSelfSignedCert sprig_genSelfSignedCertWithKey sprig_genSignedCert sprig_genSignedCertWithKey"},
});

using Registry = std::map<std::string_view, const Function*>;

const Registry& registry() {
  static const Registry functions = [] {
    Registry all;
    for (const std::span<const Function> table :
         {builtin_functions(), cluster_functions(), consul_functions(), dict_functions(),
          encoding_functions(), grouping_functions(), list_functions(), math_functions(), path_functions(),
          regex_functions(), semver_functions(), surrounding_functions(), text_functions(), time_functions(),
          value_functions(), vault_functions(), word_functions(),
          std::span<const Function>(unsupported_table)}) {
      for (const Function& function : table) {
        for (const std::string_view name : split(function.names, ' ')) {
          BERTH_ASSERT(all.emplace(name, &function).second);
        }
      }
    }
    return all;
  }();
  return functions;
}

}  // namespace

void Call::add(const Value& argument, std::string_view written) {
  arguments_.push_back(argument);
  written_.push_back(written);
}

std::span<const Value> Call::list(size_t index) const {
  if (arguments_[index].kind() != Kind::list) refuse_type(index, "a list");
  return arguments_[index].items();
}

std::string Call::written(size_t index) const {
  constexpr size_t longest = 200;
  std::string shown;
  std::string_view rest = written_[index];
  for (size_t count = 0; !rest.empty() && count < longest; ++count) {
    const char32_t code = take_code(rest);
    if (is_printable(code) && code != ' ') {
      append_utf8(shown, code);
    } else if (!shown.ends_with(' ')) {
      shown += ' ';
    }
  }
  return rest.empty() ? shown : shown + "...";
}

bool Call::is_literal(size_t index) const {
  const std::string_view text = written_[index];
  const bool is_quoted =
      text.size() > 1 && (text.front() == '"' || text.front() == '`') && text.back() == text.front();
  return is_quoted && arguments_[index].is(types::string) && read_string_literal(text) == this->text(index);
}

void Call::refuse(size_t index, std::string_view problem, std::string_view hint) const {
  fail(fmt::format("{}: {} {}", name_, written(index), problem), hint);
}

void Call::refuse_type(size_t index, std::string_view wanted) const {
  const Value& given = arguments_[index];
  if (given.is_none()) refuse(index, fmt::format("has no value, and must be {}", wanted));
  std::string_view hint;
  if (wanted == types::string.name) hint = "convert it with print";
  if (wanted == types::int_.name) hint = "convert it with sprig_int";
  if (given.type().name.ends_with("NomadVarItem")) hint = "add .Value";
  refuse(index, fmt::format("has the type {}, and must be {}", given.type().name, wanted), hint);
}

void Call::expect_at_most(size_t count) const {
  if (size() <= count) return;
  fail(fmt::format("{} takes at most {}, not {}", name_, count_of(static_cast<int64_t>(count), "argument"),
                   size()));
}

const Function* find_function(std::string_view name) {
  const auto found = registry().find(name);
  return found == registry().end() ? nullptr : found->second;
}

std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, function] : registry()) {
    names.push_back(name);
  }
  return names;
}

std::string suggest_function(std::string_view unknown) {
  const std::string_view bare = without_prefix(unknown, "sprig_");
  if (bare == "now" || bare == "date") return "use timestamp";
  for (const auto& [name, function] : registry()) {
    if (equal_ignoring_case(name, unknown)) return fmt::format("did you mean \"{}\"?", name);
  }
  const std::string other = fmt::format("{}{}", bare == unknown ? "sprig_" : "", bare);
  if (find_function(other) != nullptr) return fmt::format("did you mean \"{}\"?", other);
  const std::string nearest = did_you_mean(unknown, function_names());
  return nearest.empty() ? "if this text is meant for another program, set left_delimiter and right_delimiter"
                         : nearest;
}

bool is_builtin(const Function& function) {
  const std::span<const Function> table = builtin_functions();
  return std::less_equal()(table.data(), &function) && std::less_equal()(&function, &table.back());
}

Failure not_supported(std::string_view name) {
  return {fmt::format("function {} is not supported", quote(name))};
}

}  // namespace berth::tmpl
