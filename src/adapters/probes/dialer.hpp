#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "client/check_status.hpp"
#include "client/offered_service.hpp"
#include "net/tls.hpp"

namespace berth::probes {

enum class Security : uint8_t { none, tls, tls_for_http2 };

struct Target {
  net::HostPort server;
  Security security = Security::none;
  bool verify = true;
  std::string server_name;  // For TLS, in place of the host.
};

Target target_of(const client::OfferedCheck& check, Security security);

inline client::CheckOutcome failed(const Error& why) {
  return {client::CheckStatus::critical, why.message};
}

// Connects checks to their targets. They share TLS contexts, since each reads the system's certificates.
class Dialer {
 public:
  using Done = std::function<void(Result<std::unique_ptr<net::Stream>>)>;

  explicit Dialer(net::EventLoop& loop) : loop_(loop) {}

  // The subscription may be ended from inside `done`.
  Subscription dial(const Target& target, Done done);

  net::EventLoop& loop() const { return loop_; }

 private:
  Result<std::shared_ptr<const net::TlsClient>> tls_for(const Target& target);

  net::EventLoop& loop_;
  std::map<std::pair<Security, bool>, std::shared_ptr<const net::TlsClient>> contexts_;
};

}  // namespace berth::probes
