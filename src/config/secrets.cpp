#include "config/secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/suggest.hpp"
#include "base/text.hpp"

namespace berth::config {
namespace {

constexpr auto secret_words = std::to_array<std::string_view>(
    {"token", "encrypt", "secret", "password", "auth", "credentials", "authorization"});

bool is_key_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 ||
         std::string_view("_-.").find(character) != std::string_view::npos;
}

size_t skip(std::string_view line, size_t from, std::string_view characters) {
  return std::min(line.find_first_not_of(characters, from), line.size());
}

// Masks the value that starts at `at`, and returns where it ends.
size_t mask_value(std::string& line, size_t at) {
  const bool quoted = at < line.size() && line[at] == '"';
  const std::string_view terminators = quoted ? "\"" : " \t\",{}";
  if (quoted) ++at;
  while (at < line.size() && terminators.find(line[at]) == std::string_view::npos) {
    if (line[at] == '\\' && at + 1 < line.size()) line[at++] = '*';
    line[at++] = '*';
  }
  return at;
}

}  // namespace

bool suggests_secret(std::string_view key) {
  const std::string words = replace_all(replace_all(to_lower(key), "-", "_"), ".", "_");
  if (words.find("secret") != std::string::npos || words.ends_with("submission_url")) return true;
  // Only the last word says what a value is: "token_ttl" is no token.
  return !nearest_name(split(words, '_').back(), secret_words).empty();
}

std::string mask_secrets(std::string_view line) {
  std::string masked(line);
  size_t at = 0;
  while (at < line.size()) {
    const size_t key_start = at;
    while (at < line.size() && is_key_character(line[at])) {
      ++at;
    }
    if (at == key_start) {
      ++at;
      continue;
    }
    const bool quoted_key = key_start > 0 && line[key_start - 1] == '"' && line.substr(at).starts_with('"');
    const size_t after_key = quoted_key ? at + 1 : at;
    const size_t value = skip(line, after_key, " \t=:[");
    if (value > after_key && suggests_secret(line.substr(key_start, at - key_start))) {
      at = mask_value(masked, value);
    }
  }
  return masked;
}

}  // namespace berth::config
