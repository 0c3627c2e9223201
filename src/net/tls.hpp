#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "net/certificates.hpp"
#include "net/event_loop.hpp"
#include "net/stream.hpp"

struct ssl_st;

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

// What an operator may demand of both sides, beyond TLS 1.2.
struct TlsPolicy {
  bool requires_1_3 = false;
  std::vector<std::string> cipher_suites;  // Those of TLS 1.2, by their IANA names. Empty for OpenSSL's.
  bool checks_server_name = true;          // Without it, any certificate that the CA signed will do.
  bool allows_wildcards = true;            // In the certificate of a server that is dialled.
};

// The certificates of one client, which any number of its connections share.
class TlsClient {
 public:
  // Reads the files, once.
  static Result<std::shared_ptr<const TlsClient>> create(const TlsOptions& options,
                                                         const TlsPolicy& policy = {});

  virtual ~TlsClient() = default;

  // Shakes hands, at TLS 1.2 or later. The caller limits the time, by ending the subscription.
  virtual Subscription secure(EventLoop& loop, std::unique_ptr<Stream> stream, const std::string& host,
                              std::function<void(Result<std::unique_ptr<Stream>>)> done) const = 0;

  // For a caller that does its own I/O: a connection that has yet to shake hands.
  virtual Result<std::shared_ptr<ssl_st>> prepare(const std::string& host) const = 0;
};

// Which callers a server lets in.
struct TlsCallers {
  bool need_certificate = false;   // One that the CA of `ca_file` signed.
  std::vector<std::string> names;  // Of which that must have one. Empty for any.
};

// The certificates of one listener. A connection goes on with those that it began with.
class TlsServer {
 public:
  // Reads `cert_file`, `key_file` and, if callers need a certificate, `ca_file`.
  static Result<std::shared_ptr<const TlsServer>> create(const TlsOptions& options, const TlsPolicy& policy,
                                                         const TlsCallers& callers);

  virtual ~TlsServer() = default;

  // The caller limits the time, by ending the subscription.
  virtual Subscription accept(EventLoop& loop, std::unique_ptr<Stream> stream,
                              std::function<void(Result<std::unique_ptr<Stream>>)> done) const = 0;

  virtual CertificateFacts certificate() const = 0;
  // Whether `ca_file` vouches for our own certificate. Only if callers need one.
  virtual Status check_own_chain() const = 0;
};

}  // namespace berth::net
