#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/base64.hpp"
#include "tmpl/function.hpp"
#include "tmpl/json.hpp"
#include "tmpl/strings.hpp"
#include "tmpl/toml.hpp"
#include "tmpl/yaml.hpp"

namespace berth::tmpl {
namespace {

constexpr uint64_t steps_to_set_up_digest = 50;
constexpr std::string_view base32_alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

// Turns either base64 alphabet into the other.
std::string with_other_alphabet(std::string text) {
  for (char& symbol : text) {
    const size_t special = std::string_view("+/-_").find(symbol);
    if (special != std::string_view::npos) symbol = "-_+/"[special];
  }
  return text;
}

Value from_base64(Call& call) {
  const std::string text(call.text(0));
  std::optional<std::string> bytes =
      base64_decode(call.name() == "base64URLDecode" ? with_other_alphabet(text) : text);
  if (!bytes) call.refuse(0, "is not base64");
  return call.string(*std::move(bytes));
}

Value to_base32(Call& call) {
  Buffer out(call.heap());
  uint32_t pending = 0;
  int bits = 0;
  for (const char byte : call.text(0)) {
    pending = (pending << 8) | static_cast<uint8_t>(byte);
    for (bits += 8; bits >= 5; bits -= 5) {
      out.add(base32_alphabet[(pending >> (bits - 5)) & 31]);
    }
  }
  if (bits > 0) out.add(base32_alphabet[(pending << (5 - bits)) & 31]);
  out.repeat("=", (8 - out.text().size() % 8) % 8);
  return out.finish();
}

Value from_base32(Call& call) {
  std::string symbols(call.text(0));
  std::erase_if(symbols, [](char symbol) { return symbol == '\n' || symbol == '\r'; });
  if (symbols.size() % 8 != 0) call.refuse(0, "is not base32");
  symbols.erase(symbols.find_last_not_of('=') + 1);
  Buffer out(call.heap());
  uint32_t pending = 0;
  int bits = 0;
  for (const char symbol : symbols) {
    const size_t value = base32_alphabet.find(symbol);
    if (value == std::string_view::npos) call.refuse(0, "is not base32");
    pending = (pending << 5) | static_cast<uint32_t>(value);
    bits += 5;
    if (bits >= 8) out.add(static_cast<char>(pending >> (bits -= 8)));
  }
  return out.finish();
}

// With a second argument, an HMAC under that key.
Value digest_in_hex(Call& call, const EVP_MD* algorithm) {
  call.heap().spend(steps_to_set_up_digest);
  const std::string_view text = call.text(0);
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned length = 0;
  const bool done = call.size() == 1
                        ? EVP_Digest(text.data(), text.size(), bytes.data(), &length, algorithm, nullptr) == 1
                        : HMAC(algorithm, call.text(1).data(), static_cast<int>(call[1].size()),
                               reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data(),
                               &length) != nullptr;
  if (!done) {
    ERR_clear_error();  // Left behind, it would be blamed on a TLS connection of this thread.
    fail(fmt::format("{}: this system does not offer the algorithm", call.name()));
  }
  return call.string(hex_of({reinterpret_cast<const char*>(bytes.data()), length}));
}

Value adler_checksum(Call& call) {
  constexpr uint32_t modulus = 65521;
  uint32_t low = 1;
  uint32_t high = 0;
  for (const char byte : call.text(0)) {
    low = (low + static_cast<uint8_t>(byte)) % modulus;
    high = (high + low) % modulus;
  }
  return call.string(std::to_string((high << 16) | low));
}

Value require_json(Call& call) {
  const std::optional<Value> value = decode_json(call.heap(), call.text(0));
  if (!value) call.refuse(0, "is not JSON");
  return *value;
}

Value require_yaml(Call& call) {
  const std::optional<Value> value = decode_yaml(call.heap(), call.text(0));
  if (!value) call.refuse(0, "is not YAML");
  return *value;
}

Value trimmed(const Value& text) {
  return Value::view(trim_space(text.as_string()));
}

constexpr auto encoding_table = std::to_array<Function>({
    {"base64Encode sprig_b64enc", "s", [](Call& call) { return call.string(base64_encode(call.text(0))); }},
    {"base64URLEncode", "s",
     [](Call& call) { return call.string(with_other_alphabet(base64_encode(call.text(0)))); }},
    {"base64Decode base64URLDecode sprig_b64dec", "s", from_base64},
    {"sprig_b32enc", "s", to_base32},
    {"sprig_b32dec", "s", from_base32},
    {"md5sum", "s", [](Call& call) { return digest_in_hex(call, EVP_md5()); }},
    {"sprig_sha1sum", "s", [](Call& call) { return digest_in_hex(call, EVP_sha1()); }},
    {"sha256Hex sprig_sha256sum", "s", [](Call& call) { return digest_in_hex(call, EVP_sha256()); }},
    {"sprig_sha512sum", "s", [](Call& call) { return digest_in_hex(call, EVP_sha512()); }},
    {"hmacSHA256Hex", "ss", [](Call& call) { return digest_in_hex(call, EVP_sha256()); }},
    {"sprig_adler32sum", "s", adler_checksum},
    {"parseJSON", "s",
     [](Call& call) { return call.text(0).empty() ? call.heap().map() : require_json(call); }},
    {"sprig_mustFromJson", "s", require_json},
    {"sprig_fromJson", "s",
     [](Call& call) { return decode_json(call.heap(), call.text(0)).value_or(Value()); }},
    {"toJSON sprig_toJson sprig_mustToJson", "a",
     [](Call& call) { return encode_json(call.heap(), call[0]); }},
    {"toJSONPretty sprig_toPrettyJson sprig_mustToPrettyJson", "a",
     [](Call& call) { return encode_json(call.heap(), call[0], {.indented = true}); }},
    {"toUnescapedJSON sprig_toRawJson sprig_mustToRawJson", "a",
     [](Call& call) { return encode_json(call.heap(), call[0], {.escapes_html = false}); }},
    {"toUnescapedJSONPretty", "a",
     [](Call& call) { return encode_json(call.heap(), call[0], {.indented = true, .escapes_html = false}); }},
    {"parseYAML", "s",
     [](Call& call) { return call.text(0).empty() ? call.heap().map() : require_yaml(call); }},
    {"toYAML", "a", [](Call& call) { return trimmed(encode_yaml(call.heap(), call[0])); }},
    {"toTOML", "a", [](Call& call) { return trimmed(encode_toml(call.heap(), call[0])); }},
});

}  // namespace

std::span<const Function> encoding_functions() {
  return encoding_table;
}

}  // namespace berth::tmpl
