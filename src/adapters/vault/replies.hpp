#pragma once

#include <string>
#include <vector>

#include "base/values.hpp"
#include "client/vault_service.hpp"
#include "runtime/exchange.hpp"

// What Vault's answers mean. Pure.
namespace berth::vault {

// Vault's own reason, without any of `secrets`, which it may have echoed. It is of the kind `not_found` only
// if there is a route but nothing at it.
Error refusal_in(const Response& response, const std::vector<std::string>& secrets);

// The values in a write's body that could be secret.
std::vector<std::string> secrets_in(const std::string& body);

Result<client::VaultToken> read_token(const std::string& body);
// Of a token or a lease that has been renewed.
Result<client::Term> read_renewal(const std::string& body);

struct Mount {
  std::string path;  // With a final slash. Empty if it is not known.
  bool is_key_value = false;
  bool is_versioned = false;
};

Mount read_mount(const std::string& body);

// Where a query goes. Version 2 of the key-value engine has data/ and metadata/, which templates may leave
// out.
std::string path_for(const tmpl::Query& query, const Mount& mount);

Result<client::VaultSecret> read_secret(std::string body, const tmpl::Query& query, const Mount& mount,
                                        Timestamp now);

// The node's attributes, from /v1/sys/health.
Result<StringMap> read_health(const std::string& body);

}  // namespace berth::vault
