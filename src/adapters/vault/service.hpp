#pragma once

#include <functional>
#include <string>

#include "base/values.hpp"
#include "client/vault_service.hpp"
#include "net/event_loop.hpp"
#include "net/tls.hpp"
#include "runtime/exchange.hpp"

namespace berth::vault {

struct Connection {
  std::string address = "https://vault.service.consul:8200";
  net::TlsOptions tls;
  std::string namespace_;
  std::string auth_path = "jwt-nomad";  // Where the JWT method is mounted.
  std::string default_role;             // If empty, the method's own.
};

using Transport = std::function<Subscription(Request, std::function<void(Result<Response>)>)>;

// Reads the certificates, and sends nothing yet.
Result<Transport> connect(net::EventLoop& loop, const Connection& connection);

// Vault's HTTP API.
class Service final : public client::VaultService {
 public:
  Service(Executor& executor, Transport transport, Connection connection)
      : executor_(executor), transport_(std::move(transport)), connection_(std::move(connection)) {}

  const std::string& default_namespace() const override { return connection_.namespace_; }
  Subscription log_in(const std::string& namespace_, const std::string& role, const std::string& jwt,
                      Done<client::VaultToken> done) override;
  Subscription renew_token(const client::VaultCaller& caller, Done<client::Term> done) override;
  Subscription renew_lease(const client::VaultCaller& caller, const std::string& lease_id, Duration increment,
                           Done<client::Term> done) override;
  Subscription fetch(const client::VaultCaller& caller, const tmpl::Query& query,
                     Done<client::VaultSecret> done) override;

  // The node's attributes. A sealed Vault gives them too.
  Subscription describe(Done<StringMap> done);

 private:
  // An `Error` for any answer but a success.
  Subscription call(const client::VaultCaller& caller, Request request, Done<std::string> done);

  Executor& executor_;
  Transport transport_;
  Connection connection_;
};

}  // namespace berth::vault
