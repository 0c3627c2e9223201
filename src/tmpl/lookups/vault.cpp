#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "tmpl/json.hpp"
#include "tmpl/lookups/asking.hpp"
#include "tmpl/strings.hpp"
#include "tmpl/times.hpp"

namespace berth::tmpl {
namespace {

constexpr auto auth_fields = std::to_array<Field>({
    {"ClientToken", &types::string, "client_token"},
    {"Accessor", &types::string, "accessor"},
    {"Policies", &types::strings, "policies"},
    {"Metadata", &types::string_map, "metadata"},
    {"LeaseDuration", &types::int_, "lease_duration"},
    {"Renewable", &types::boolean, "renewable"},
});
constexpr Type secret_auth = record_type("*dependency.SecretAuth", auth_fields);

constexpr auto wrapping_fields = std::to_array<Field>({
    {"Token", &types::string, "token"},
    {"TTL", &types::int_, "ttl"},
    {"CreationTime", &time_type, "creation_time"},
    {"WrappedAccessor", &types::string, "wrapped_accessor"},
});
constexpr Type secret_wrapping = record_type("*dependency.SecretWrapInfo", wrapping_fields);

constexpr auto secret_fields = std::to_array<Field>({
    {"RequestID", &types::string, "request_id"},
    {"LeaseID", &types::string, "lease_id"},
    {"LeaseDuration", &types::int_, "lease_duration"},
    {"Renewable", &types::boolean, "renewable"},
    {"Data", &types::dict},
    {"Warnings", &types::strings, "warnings"},
    {"Auth", &secret_auth, "auth"},
    {"WrapInfo", &secret_wrapping, "wrap_info"},
});
constexpr Type secret_record = record_type("*dependency.Secret", secret_fields);

constexpr auto pem_fields = std::to_array<Field>({
    {"Cert", &types::string},
    {"Key", &types::string},
    {"CA", &types::string},
    {"CAChain", &types::strings},
});
constexpr auto pem_methods = std::to_array<Function>({{"Data", "", [](Call& call) { return call.self(); }}});
constexpr Type pem_record = record_type("dependency.PemEncoded", pem_fields, pem_methods);

std::string_view vault_path(const Call& call) {
  const std::string_view path = trim_any(trim_space(call.text(0)), "/");
  if (path.empty()) call.refuse(0, "is an empty path");
  return path;
}

// The path may go on as a URL does, as in "?version=2".
Query query_from_url(const Call& call, Source source) {
  const auto unescaped = [&](std::string_view text) {
    std::optional<std::string> plain = unescape_url(text);
    if (!plain) call.refuse(0, "has a \"%\" that starts no escape");
    return *std::move(plain);
  };
  const auto [path, options] = cut(cut(vault_path(call), "#").first, "?");
  Query query{source, unescaped(path)};
  call.heap().allocate(options.size(), sizeof(query.parameters[0]));
  for (const std::string_view option : split(source == Source::vault_read ? options : "", '&')) {
    const auto [name, value] = cut(option, "=");
    query.parameters.emplace_back(unescaped(name), unescaped(replace_all(value, "+", " ")));
  }
  return query;
}

std::string body_from_pairs(const Call& call) {
  const Value body = call.heap().map();
  for (size_t index = 1; index < call.size(); ++index) {
    if (call.text(index).empty()) continue;
    const auto [key, value] = cut(call.text(index), "=");
    if (key.size() == call.text(index).size()) {
      fail(fmt::format("{}: argument {} is not of the form KEY=VALUE", call.name(), index + 1));
    }
    call.heap().set(body, trim_space(key), Value::view(trim_space(value)));
  }
  return std::string(encode_json(call.heap(), body).as_string());
}

Value read_secret(Call& call) {
  if (call.size() == 0) return {};
  Question question(
      call, call.size() == 1
                ? query_from_url(call, Source::vault_read)
                : Query{Source::vault_write, std::string(vault_path(call)), {}, body_from_pairs(call)});
  if (!question.is_found()) {
    question.wait();
    return {};
  }
  // Some writes are answered with no content.
  if (trim_space(question.body()).empty()) return Value::zero(secret_record);
  RecordBuilder secret(call.heap(), secret_record, question.json());
  const std::optional<Value> whole = decode_json(call.heap(), question.body(), JsonNumbers::as_written);
  const Value* data = whole && whole->is(types::dict) ? whole->find("data") : nullptr;
  if (data != nullptr && data->is(types::dict) && data->size() > 0) secret["Data"] = *data;
  return secret.finish();
}

Value list_secrets(Call& call) {
  if (call.text(0).empty()) return Value::zero(types::strings);
  Question question(call, {Source::vault_list, std::string(vault_path(call))});
  if (!question.is_found()) return Value::zero(types::strings);
  ListBuilder names(call.heap());
  names.add(decode(call.heap(), types::strings, find_path(question.json(), "data.keys")).items());
  sort_strings(call.heap(), names.items());
  return names.finish(types::strings);
}

// The PEM block of that name in `text`, which may be a bundle of several, with one line break after it.
Value pem_block(Heap& heap, std::string_view text, std::string_view name) {
  const std::string marker = fmt::format("{}-----", name);
  const size_t first = text.find(marker);
  const size_t second = first == std::string_view::npos ? first : text.find(marker, first + 1);
  const size_t begin = text.rfind("-----BEGIN", first);
  if (second == std::string_view::npos || begin == std::string_view::npos) return Value::view("");
  return heap.string(std::string(text.substr(begin, second + marker.size() - begin)) + '\n');
}

Value issue_certificate(Call& call) {
  if (call.size() == 0) return {};
  Query query = query_from_url(call, Source::vault_certificate);
  query.body = body_from_pairs(call);
  Question question(call, std::move(query));
  if (!question.is_found()) {
    question.wait();
    return {};
  }
  Heap& heap = call.heap();
  const JsonNode reply = question.json();
  const Value issuer = pem_block(heap, text_at(reply, "data.issuing_ca"), "CERTIFICATE");
  ListBuilder chain(heap);
  if (issuer.is_true()) chain.add(issuer);
  for (const JsonNode row : rows_at(reply, "data.ca_chain")) {
    const Value authority = pem_block(heap, text_at(row, ""), "CERTIFICATE");
    if (authority.as_string() != issuer.as_string()) chain.add(authority);
  }
  return heap.record(pem_record, {pem_block(heap, text_at(reply, "data.certificate"), "CERTIFICATE"),
                                  pem_block(heap, text_at(reply, "data.private_key"), "PRIVATE KEY"), issuer,
                                  chain.finish(types::strings)});
}

constexpr auto vault_table = std::to_array<Function>({
    {"secret", "s*", read_secret, true},
    {"secrets", "s", list_secrets, true},
    {"pkiCert", "s*", issue_certificate, true},
});

}  // namespace

std::span<const Function> vault_functions() {
  return vault_table;
}

}  // namespace berth::tmpl
