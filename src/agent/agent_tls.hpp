#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "config/agent_config.hpp"
#include "net/event_loop.hpp"
#include "net/links.hpp"
#include "net/tls.hpp"

namespace berth::agent {

// The `tls` block at work. Each new connection gets the certificates that were loaded last.
class AgentTls {
 public:
  // Reads the files. It fails for one that cannot be used, and warns of a certificate that others will
  // refuse.
  Status start(const config::AgentConfig& config, Timestamp now);

  // Reads them again. If the new ones are worse than the old, it logs why and keeps the old.
  void reload(const config::Tls& block, Timestamp now);

  // Each is null, or gives null, if its port has no TLS.
  net::Door http_door(net::EventLoop& loop) const;
  net::Door rpc_door(net::EventLoop& loop) const;
  // These two may be used on any thread. The serf port admits servers only.
  net::Door peer_door(net::EventLoop& loop) const;
  net::CurrentTlsClient rpc_client() const;

  // For other agents' HTTP ports, whatever their names. Null without a `tls` block.
  const std::shared_ptr<const net::TlsClient>& voucher_client() const { return contexts_.to_vouchers; }

  // Of the agent's own certificate, if it has one.
  std::optional<Timestamp> expiry() const;

 private:
  struct Contexts {
    std::shared_ptr<const net::TlsServer> http;
    std::shared_ptr<const net::TlsServer> rpc;
    std::shared_ptr<const net::TlsServer> peers;
    std::shared_ptr<const net::TlsClient> dialer;
    std::shared_ptr<const net::TlsClient> to_vouchers;
    net::CertificateFacts own;
    Status acceptable;  // Whether others would take the certificate.
  };

  Result<Contexts> load(const config::Tls& block, Timestamp now) const;
  bool is_on() const { return started_with_.http || started_with_.rpc; }

  config::Tls started_with_;
  config::Limits limits_;
  std::string region_;
  bool is_server_ = false;
  Contexts contexts_;
  mutable std::mutex reloading_;  // For other threads.
};

// From the text of one of the `limits` block's timeouts.
Duration handshake_time(const std::string& written);

}  // namespace berth::agent
