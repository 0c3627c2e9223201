#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "net/event_loop.hpp"
#include "net/stream.hpp"

namespace berth::net {

// Paths of PEM files.
struct TlsOptions {
  std::string ca_file;    // Empty to trust what the system trusts.
  std::string cert_file;  // With `key_file`, what we show to the server.
  std::string key_file;
  std::string server_name;  // Instead of the address's host.
  bool verify = true;
  bool offers_http2 = false;  // And nothing else, by ALPN.
  std::string ca_directory;   // Without a `ca_file`: every file in it is trusted.
};

// The certificates of one client, which any number of its connections share.
class TlsClient {
 public:
  // Reads the files, once.
  static Result<std::shared_ptr<const TlsClient>> create(const TlsOptions& options);

  virtual ~TlsClient() = default;

  // Shakes hands, at TLS 1.2 or later. The caller limits the time, by ending the subscription.
  virtual Subscription secure(EventLoop& loop, std::unique_ptr<Stream> stream, const std::string& host,
                              std::function<void(Result<std::unique_ptr<Stream>>)> done) const = 0;
};

}  // namespace berth::net
