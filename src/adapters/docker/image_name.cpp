#include "docker/image_name.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace berth::docker {
namespace {

// Letters and digits, and the marks in `others` after the first character.
bool is_made_of(std::string_view text, std::string_view others) {
  const auto is_alnum = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  return !text.empty() && is_alnum(text.front()) && std::ranges::all_of(text, [&](char c) {
    return is_alnum(c) || others.find(c) != std::string_view::npos;
  });
}

// The engines' rule for telling a host from the first part of a path.
bool is_host(std::string_view part) {
  return part.find_first_of(".:") != std::string_view::npos || part == "localhost" || to_lower(part) != part;
}

}  // namespace

Result<ImageName> parse_image_name(std::string_view text) {
  if (text.empty()) return invalid("no image is named");
  const auto refusal = [&](std::string_view why) {
    return invalid("{} is no image name: {}", quote(text), why);
  };
  ImageName name{.registry = std::string(docker_hub)};
  std::string_view rest = text;
  if (const size_t at = rest.find('@'); at != std::string_view::npos) {
    name.digest = rest.substr(at + 1);
    rest = rest.substr(0, at);
    if (!is_made_of(name.digest, ":") || std::ranges::count(name.digest, ':') != 1) {
      return refusal("a digest is written as in sha256:HEX");
    }
  }
  if (const size_t mark = rest.find_last_of(":/"); mark != std::string_view::npos && rest[mark] == ':') {
    name.tag = rest.substr(mark + 1);
    rest = rest.substr(0, mark);
    if (!is_made_of(name.tag, ".-")) return refusal("a tag is made of letters, digits and . - _");
  }
  name.repository = rest;
  if (const size_t slash = rest.find('/');
      slash != std::string_view::npos && is_host(rest.substr(0, slash))) {
    const std::string_view host = rest.substr(0, slash);
    if (!is_made_of(host.starts_with('[') ? "0" + std::string(host) : std::string(host), ".-:[]")) {
      return refusal("its registry is not HOST or HOST:PORT");
    }
    name.registry = registry_host(host);
    rest.remove_prefix(slash + 1);
  }
  const auto is_part = [](std::string_view part) { return is_made_of(part, ".-") && to_lower(part) == part; };
  if (rest.empty() || !std::ranges::all_of(split(rest, '/'), is_part)) {
    return refusal("a repository is made of lower-case letters, digits and . - _ /");
  }
  return name;
}

std::string registry_host(std::string_view address) {
  if (const size_t scheme = address.find("://"); scheme != std::string_view::npos)
    address.remove_prefix(scheme + 3);
  const std::string host = to_lower(address.substr(0, address.find('/')));
  return host == "index.docker.io" || host == "registry-1.docker.io" ? std::string(docker_hub) : host;
}

}  // namespace berth::docker
