#include "cli/namespace_file.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "hcl/hcl1.hpp"

namespace berth::cli {
namespace {

// What "namespace inspect" prints, and the server decides.
constexpr std::array<std::string_view, 3> ignored_keys = {"create_index", "modify_index", "hash"};

constexpr std::array<std::string_view, 6> unsupported_keys = {
    "node_pool_config", "node_pool_configuration", "vault", "vault_configuration",
    "consul",           "consul_configuration"};

// "EnabledTaskDrivers" is the same key as "enabled_task_drivers".
bool same_key(std::string_view left, std::string_view right) {
  return equal_ignoring_case(replace_all(left, "_", ""), replace_all(right, "_", ""));
}

bool is_among(std::string_view key, std::span<const std::string_view> keys) {
  return std::ranges::any_of(keys, [&](std::string_view known) { return same_key(key, known); });
}

class Reader {
 public:
  explicit Reader(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  template <Described T>
  void read(const hcl::Body& body, T& object) {
    for (const hcl::Attribute& attribute : body.attributes) {
      const hcl::Value value = hcl::constant_value(*attribute.expression).value_or(hcl::Value());
      if (value.is_null()) continue;
      with_field(object, attribute.name, attribute.name_range, [&](auto& field) {
        const Status assigned = assign(value, field);
        if (!assigned) error(attribute.expression->range, assigned.error().within(attribute.name).message);
      });
    }
    for (const hcl::Block& block : body.blocks) {
      with_field(object, block.type, block.type_range, [&](auto& field) { read_block(block, field); });
    }
  }

 private:
  template <class T, class Visit>
  void with_field(T& object, const std::string& key, const hcl::Range& where, const Visit& visit) {
    if (is_among(key, ignored_keys)) return;
    if (is_among(key, unsupported_keys))
      return error(where, fmt::format("Berth does not support {} here", quote(key)));
    std::vector<std::string_view> names;
    for_each_field<T>([&](auto field) {
      names.push_back(field.name);
      if (same_key(key, field.name)) visit(object.*field.pointer);
    });
    if (!is_among(key, names)) error(where, "unknown argument " + quote(key), did_you_mean(key, names));
  }

  static Status assign(const hcl::Value& value, std::string& field) {
    Result<std::string> text = hcl::to_text(value);
    if (!text) return text.error();
    field = *std::move(text);
    return {};
  }

  static Status assign(const hcl::Value& value, StringList& field) {
    if (!value.is_sequence()) return invalid("expected a list, got {}", value.describe());
    for (const hcl::Value& item : value.items()) {
      if (Status assigned = assign(item, field.emplace_back()); !assigned) return assigned;
    }
    return {};
  }

  template <class T>
  static Status assign(const hcl::Value& value, T& /*field*/) {
    return invalid("expected a block, got {}", value.describe());
  }

  void read_block(const hcl::Block& block, std::optional<NamespaceCapabilities>& field) {
    read(block.body, field ? *field : field.emplace());
  }

  void read_block(const hcl::Block& block, StringMap& field) {
    for (const hcl::Attribute& attribute : block.body.attributes) {
      const hcl::Value value = hcl::constant_value(*attribute.expression).value_or(hcl::Value());
      const Status assigned = assign(value, field[attribute.name]);
      if (!assigned) error(attribute.expression->range, assigned.error().within(attribute.name).message);
    }
    for (const hcl::Block& inner : block.body.blocks) {
      error(inner.type_range, fmt::format("{} must be a string", quote(inner.type)));
    }
  }

  template <class T>
  void read_block(const hcl::Block& block, T& /*field*/) {
    error(block.type_range, fmt::format("{} is an argument, not a block", quote(block.type)));
  }

  void error(const hcl::Range& where, std::string problem, std::string hint = "") {
    hcl::report(diagnostics_, hcl::error_at(where, std::move(problem), std::move(hint)));
  }

  Diagnostics& diagnostics_;
};

}  // namespace

bool resembles_namespace_file(std::string_view bytes) {
  constexpr std::string_view key = "name";
  if (bytes.starts_with("#!")) return false;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (!equal_ignoring_case(bytes.substr(at, key.size()), key)) continue;
    if (at > 0 && std::isalnum(static_cast<unsigned char>(bytes[at - 1])) != 0) continue;
    const std::string_view rest = bytes.substr(at + key.size());
    const size_t sign = rest.find_first_not_of("\" \t");
    if (sign == std::string_view::npos) return false;
    if (rest[sign] == '=' || (rest[sign] == ':' && rest.starts_with('"'))) return true;
  }
  return false;
}

std::optional<Namespace> parse_namespace_file(const std::string& name, std::string_view bytes,
                                              bool insist_on_json, Diagnostics& diagnostics) {
  const hcl::SourceRef source = hcl::load_source(name, bytes, diagnostics);
  if (!source) return {};
  const hcl::Body body =
      insist_on_json ? hcl::parse_hcl1_json(source, diagnostics) : hcl::parse_hcl1(source, diagnostics);
  if (has_errors(diagnostics)) return {};
  Namespace space;
  Reader(diagnostics).read(body, space);
  if (space.name.empty() && !has_errors(diagnostics)) {
    diagnostics.push_back(
        {.at = {.file = name}, .problem = "the namespace has no name", .hint = "add name = \"...\""});
  }
  if (has_errors(diagnostics)) return {};
  return space;
}

}  // namespace berth::cli
