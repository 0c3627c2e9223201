#include "vault/replies.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "model/vault_rules.hpp"

namespace berth::vault {
namespace {

using client::LeaseKind;
using client::Term;

constexpr size_t max_reason_bytes = 600;
constexpr size_t shortest_secret = 4;
// Under a clock that is ahead, a new certificate may seem to have expired.
constexpr Duration shortest_certificate_life = 5s;

// A place in a JSON document that need not exist, nor have the type that is asked for.
class Field {
 public:
  explicit Field(const Result<JsonDocument>& document) {
    if (document) node_ = document->root();
  }

  Field operator[](std::string_view key) const { return Field(node_ ? node_->find(key) : std::nullopt); }

  bool is(JsonNode::Kind kind) const { return node_ && node_->kind() == kind; }
  bool exists() const { return node_ && !node_->is_null(); }
  bool flag() const { return is(JsonNode::Kind::boolean) && node_->as_bool(); }
  std::string text() const { return is(JsonNode::Kind::string) ? std::string(node_->as_string()) : ""; }

  Duration seconds() const {
    constexpr double longest = 8e9;  // A Duration holds little more.
    const double count = is(JsonNode::Kind::number) ? std::clamp(node_->as_number(), 0.0, longest) : 0;
    return std::chrono::seconds(static_cast<int64_t>(count));
  }

  std::vector<std::string> texts() const {
    std::vector<std::string> all;
    if (is(JsonNode::Kind::array))
      node_->for_each_item([&](JsonNode item) { all.push_back(Field(item).text()); });
    return all;
  }

 private:
  explicit Field(std::optional<JsonNode> node) : node_(node) {}

  std::optional<JsonNode> node_;
};

Error not_from_vault() {
  return {ErrorKind::unavailable, "the answer is not in the form of Vault's API"};
}

Term term_in(const Field& holder) {
  return {holder["renewable"].flag() ? LeaseKind::renewable : LeaseKind::expiring,
          holder["lease_duration"].seconds()};
}

// Engines that give no lease say in their own ways how long their answer holds.
Term term_without_lease(const Field& root, const tmpl::Query& query, const Mount& mount, Timestamp now) {
  const Field data = root["data"];
  const Duration advised = root["lease_duration"].seconds();
  if (mount.is_key_value)
    return {query.source == tmpl::Source::vault_write ? LeaseKind::expiring : LeaseKind::stored, advised};
  if (data["certificate"].exists() && data["expiration"].exists())
    return {LeaseKind::expiring,
            std::max(Timestamp(data["expiration"].seconds()) - now, shortest_certificate_life)};
  if (data["secret_id"].exists()) return {LeaseKind::expiring, data["secret_id_ttl"].seconds()};
  if (data["rotation_period"].exists() || data["rotation_schedule"].exists())
    return {LeaseKind::rotating, std::max<Duration>(data["ttl"].seconds(), 1s)};
  const bool is_read = query.source == tmpl::Source::vault_read || query.source == tmpl::Source::vault_list;
  return {is_read && advised == 0s ? LeaseKind::stored : LeaseKind::expiring, advised};
}

ErrorKind kind_for(int status) {
  if (status == 401 || status == 403) return ErrorKind::forbidden;
  // 412 is a replica that lags, and 3xx a standby that does not forward.
  const bool may_pass = status >= 500 || status == 412 || status == 429 || status / 100 == 3;
  return may_pass ? ErrorKind::unavailable : ErrorKind::invalid;
}

}  // namespace

Error refusal_in(const Response& response, const std::vector<std::string>& secrets) {
  std::string text = join(Field(JsonDocument::parse(response.body))["errors"].texts(), "; ");
  if (response.status / 100 == 3)
    text = "it redirects, which is not followed; name the active Vault, or let standbys forward";
  for (const std::string& secret : secrets) {
    if (secret.size() >= shortest_secret) text = replace_all(text, secret, "<redacted>");
  }
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, ' ');
  std::vector<std::string_view> words = split(text, ' ');
  std::erase(words, "");
  // Vault gives no reason when a route is there and has nothing.
  if (response.status == 404 && words.empty()) return not_found("there is nothing at that path (HTTP 404)");
  words.emplace_back();
  return make_error(kind_for(response.status), "{}(HTTP {})", join(words, " ").substr(0, max_reason_bytes),
                    response.status);
}

std::vector<std::string> secrets_in(const std::string& body) {
  constexpr auto public_keys = std::to_array<std::string_view>(
      {"alt_names", "common_name", "format", "ip_sans", "role", "ttl", "uri_sans", "valid_principals"});
  std::vector<std::string> values;
  const Result<StringMap> arguments = from_json<StringMap>(body);
  for (const auto& [key, value] : arguments ? *arguments : StringMap()) {
    if (std::ranges::count(public_keys, key) == 0) values.push_back(value);
  }
  return values;
}

Result<client::VaultToken> read_token(const std::string& body) {
  const Result<JsonDocument> document = JsonDocument::parse(body);
  const Field auth = Field(document)["auth"];
  if (auth["client_token"].text().empty()) return not_from_vault();
  return client::VaultToken{auth["client_token"].text(), term_in(auth)};
}

Result<Term> read_renewal(const std::string& body) {
  const Result<JsonDocument> document = JsonDocument::parse(body);
  const Field root(document);
  if (root["auth"].exists()) return term_in(root["auth"]);
  if (root["lease_duration"].exists()) return term_in(root);
  return not_from_vault();
}

Mount read_mount(const std::string& body) {
  const Result<JsonDocument> document = JsonDocument::parse(body);
  const Field data = Field(document)["data"];
  const std::string type = data["type"].text();
  return {data["path"].text(), type == "kv" || type == "generic",
          type == "kv" && data["options"]["version"].text() == "2"};
}

std::string path_for(const tmpl::Query& query, const Mount& mount) {
  if (!mount.is_versioned) return query.path;
  // Either may begin with a namespace that the other lacks.
  const std::string whole = query.path + "/";
  size_t end = std::string::npos;
  for (std::string_view rest = mount.path; !rest.empty() && end == std::string::npos;) {
    const size_t at = ("/" + whole).find("/" + std::string(rest));
    if (at != std::string::npos) end = at + rest.size();
    rest.remove_prefix(std::min(rest.find('/'), rest.size() - 1) + 1);
  }
  if (end == std::string::npos) return query.path;

  const std::string inside = whole.substr(end);
  const bool is_list = query.source == tmpl::Source::vault_list;
  const bool is_explicit = inside.starts_with("metadata/") ||
                           (!is_list && (inside.starts_with("data/") || inside.starts_with("subkeys/")));
  if (is_explicit) return query.path;
  std::string path = whole.substr(0, end) + (is_list ? "metadata/" : "data/") + inside;
  path.pop_back();
  return path;
}

Result<client::VaultSecret> read_secret(std::string body, const tmpl::Query& query, const Mount& mount,
                                        Timestamp now) {
  if (body.empty()) body = "{}";
  const Result<JsonDocument> document = JsonDocument::parse(body);
  const Field root(document);
  if (!root.is(JsonNode::Kind::object)) return not_from_vault();
  client::VaultSecret secret{.lease_id = root["lease_id"].text(),
                             .token = root["auth"]["client_token"].text()};
  if (!secret.token.empty()) {
    secret.term = term_in(root["auth"]);
  } else {
    secret.term = secret.lease_id.empty() ? term_without_lease(root, query, mount, now) : term_in(root);
  }
  secret.answer = {true, std::move(body)};
  return secret;
}

Result<StringMap> read_health(const std::string& body) {
  const Result<JsonDocument> document = JsonDocument::parse(body);
  const Field root(document);
  if (root["version"].text().empty()) return not_from_vault();
  StringMap attributes{{"vault.accessible", "true"}, {vault_version_attribute, root["version"].text()}};
  for (const std::string name : {"cluster_id", "cluster_name"}) {
    if (!root[name].text().empty()) attributes["vault." + name] = root[name].text();
  }
  return attributes;
}

}  // namespace berth::vault
