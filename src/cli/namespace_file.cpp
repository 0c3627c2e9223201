#include "cli/namespace_file.hpp"

#include <array>
#include <cctype>

#include "base/text.hpp"
#include "cli/spec_reader.hpp"
#include "hcl/hcl1.hpp"

namespace berth::cli {
namespace {

constexpr std::array<std::string_view, 6> unsupported_keys = {
    "node_pool_config", "node_pool_configuration", "vault", "vault_configuration",
    "consul",           "consul_configuration"};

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
  SpecReader(diagnostics, unsupported_keys).read(body, space);
  if (space.name.empty() && !has_errors(diagnostics)) {
    diagnostics.push_back(
        {.at = {.file = name}, .problem = "the namespace has no name", .hint = "add name = \"...\""});
  }
  if (has_errors(diagnostics)) return {};
  return space;
}

}  // namespace berth::cli
