#include "server/secrets/jwt.hpp"

#include <algorithm>

namespace berth::server {
namespace {

constexpr std::string_view token_algorithm = "RS256";

struct TokenHeader {
  std::string alg;
  std::string kid;
};
BOOST_DESCRIBE_STRUCT(TokenHeader, (), (alg, kid))

std::string to_base64url(std::string_view bytes) {
  std::string text = base64_encode(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

// Takes only the one spelling, so that a token has no variants.
std::optional<std::string> from_base64url(std::string_view encoded) {
  std::string text(encoded);
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.append((4 - text.size() % 4) % 4, '=');
  const std::optional<std::string> bytes = base64_decode(text);
  return bytes && to_base64url(*bytes) == encoded ? bytes : std::nullopt;
}

}  // namespace

Result<std::string> sign_token(const Crypto& crypto, const RootKey& key, std::string_view claims) {
  const std::string header =
      fmt::format(R"({{"alg":"{}","kid":"{}","typ":"JWT"}})", token_algorithm, key.key_id);
  const std::string text = to_base64url(header) + '.' + to_base64url(claims);
  const Result<std::string> signature = crypto.sign(key.private_key.data, text);
  if (!signature) return signature.error();
  return text + '.' + to_base64url(*signature);
}

std::optional<TokenParts> split_token(std::string_view token) {
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 3) return std::nullopt;
  const Result<TokenHeader> header = from_json<TokenHeader>(from_base64url(parts[0]).value_or(""));
  const std::optional<std::string> claims = from_base64url(parts[1]);
  const std::optional<std::string> signature = from_base64url(parts[2]);
  if (!header || header->alg != token_algorithm || !claims || !signature) return std::nullopt;
  return TokenParts{header->kid, *claims, std::string(token.substr(0, token.rfind('.'))), *signature};
}

void write_public_key(JsonWriter& out, const RootKey& key) {
  out.begin_object();
  write_json_member(out, "use", std::string_view("sig"));
  write_json_member(out, "kty", std::string_view("RSA"));
  write_json_member(out, "kid", key.key_id);
  write_json_member(out, "alg", token_algorithm);
  write_json_member(out, "n", to_base64url(key.modulus.data));
  write_json_member(out, "e", to_base64url(key.exponent.data));
  out.end_object();
}

}  // namespace berth::server
