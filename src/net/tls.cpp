#include "net/tls.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/text.hpp"
#include "net/sockets.hpp"
#include "net/tls_errors.hpp"

namespace berth::net {
namespace {

constexpr size_t record_bytes = size_t{16} << 10;

using SslContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;
using Ssl = std::unique_ptr<SSL, decltype(&SSL_free)>;

// OpenSSL works between two buffers in memory, and this moves them over the stream beneath.
class TlsSession : public std::enable_shared_from_this<TlsSession> {
 public:
  TlsSession(EventLoop& loop, std::unique_ptr<Stream> beneath, Ssl ssl)
      : loop_(loop), beneath_(std::move(beneath)), ssl_(std::move(ssl)) {
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  }

  Stream& beneath() const { return *beneath_; }
  SSL* ssl() const { return ssl_.get(); }

  void shake_hands(Stream::Done done) {
    read_done_ = std::move(done);
    advance();
  }

  void read_some(std::span<char> buffer, Stream::Done done) {
    plain_ = buffer;
    read_done_ = std::move(done);
    advance();
  }

  void write_some(const Stream::Pieces& pieces, Stream::Done done) {
    write_done_ = std::move(done);
    written_ = 0;
    for (const std::string_view piece : pieces) {
      const size_t size = std::min(piece.size(), 4 * record_bytes);
      if (size == 0 || write_error_) continue;
      ERR_clear_error();
      size_t taken = 0;
      if (SSL_write_ex(ssl_.get(), piece.data(), size, &taken) != 1) write_error_ = take_error();
      written_ += taken;
      if (taken < piece.size()) break;
    }
    flush();
  }

  void finish_sending() {
    SSL_shutdown(ssl_.get());
    ERR_clear_error();
    finishing_ = true;
    flush();
  }

  // The caller's buffer is not touched after this.
  void cancel() {
    read_error_ = write_error_ = std::make_error_code(std::errc::operation_canceled);
    complete(read_done_, read_error_, 0);
    complete(write_done_, write_error_, 0);
  }

 private:
  void complete(Stream::Done& done, std::error_code error, size_t bytes) {
    if (done) loop_.post([done = std::exchange(done, nullptr), error, bytes] { done(error, bytes); });
  }

  // The handshake counts as a read, into no buffer.
  void advance() {
    if (!read_done_) return;
    if (read_error_) return complete(read_done_, read_error_, 0);
    ERR_clear_error();
    size_t bytes = 0;
    const int outcome = plain_.empty() ? SSL_do_handshake(ssl_.get())
                                       : SSL_read_ex(ssl_.get(), plain_.data(), plain_.size(), &bytes);
    const int need = SSL_get_error(ssl_.get(), outcome);
    if (need == SSL_ERROR_WANT_READ) {
      beneath_->read_some(input_, std::bind_front(&TlsSession::on_read, shared_from_this()));
    } else {
      const bool ended = need == SSL_ERROR_ZERO_RETURN && !plain_.empty();
      if (need != SSL_ERROR_NONE && !ended) read_error_ = take_error();
      complete(read_done_, read_error_, bytes);
    }
    flush();
  }

  void on_read(std::error_code error, size_t bytes) {
    if (error && !read_error_) read_error_ = error;
    BIO* const received = SSL_get_rbio(ssl_.get());
    if (bytes == 0) {
      BIO_set_mem_eof_return(received, 0);
    } else {
      BIO_write(received, input_.data(), static_cast<int>(bytes));
    }
    advance();
  }

  void flush() {
    if (sending_) return;
    if (output_.empty()) {
      BIO* const produced = SSL_get_wbio(ssl_.get());
      output_.resize(BIO_ctrl_pending(produced));
      if (!output_.empty()) BIO_read(produced, output_.data(), static_cast<int>(output_.size()));
    }
    if (write_error_) output_.clear();
    if (output_.empty()) {
      if (std::exchange(finishing_, false)) beneath_->finish_sending();
      return complete(write_done_, write_error_, written_);
    }
    sending_ = true;
    beneath_->write_some({output_}, std::bind_front(&TlsSession::on_written, shared_from_this()));
  }

  void on_written(std::error_code error, size_t bytes) {
    sending_ = false;
    if (error && !write_error_) write_error_ = error;
    output_.erase(0, bytes);
    flush();
  }

  EventLoop& loop_;
  std::unique_ptr<Stream> beneath_;
  Ssl ssl_;

  std::array<char, record_bytes> input_{};
  std::span<char> plain_;
  Stream::Done read_done_;
  std::error_code read_error_;

  std::string output_;
  size_t written_ = 0;
  Stream::Done write_done_;
  std::error_code write_error_;
  bool sending_ = false;
  bool finishing_ = false;
};

class TlsStream final : public Stream {
 public:
  explicit TlsStream(std::shared_ptr<TlsSession> session) : session_(std::move(session)) {}
  ~TlsStream() override { close(); }

  void read_some(std::span<char> buffer, Done done) override { session_->read_some(buffer, std::move(done)); }
  void write_some(const Pieces& pieces, Done done) override { session_->write_some(pieces, std::move(done)); }
  void finish_sending() override { session_->finish_sending(); }

  void close() override {
    session_->cancel();
    session_->beneath().close();
  }

  void break_off() override {
    session_->cancel();
    session_->beneath().break_off();
  }

  const HostPort& peer() const override { return session_->beneath().peer(); }

 private:
  std::shared_ptr<TlsSession> session_;
};

using Secured = std::function<void(Result<std::unique_ptr<Stream>>)>;

Subscription shake_hands(EventLoop& loop, std::unique_ptr<Stream> stream, Result<Ssl> ssl, Secured done) {
  if (!ssl) return loop.after(0s, [done = std::move(done), why = ssl.error()] { done(why); });

  const auto session = std::make_shared<TlsSession>(loop, std::move(stream), std::move(*ssl));
  // Null once the caller has given up, or has the stream.
  const auto secured = std::make_shared<std::unique_ptr<Stream>>(std::make_unique<TlsStream>(session));
  session->shake_hands([session, secured, done = std::move(done)](std::error_code error, size_t) {
    if (!*secured) return;
    error ? done(handshake_error(session->ssl(), error)) : done(std::move(*secured));
  });
  return Subscription([secured] { secured->reset(); });
}

Result<Ssl> new_connection(const SslContext& context) {
  Ssl ssl(SSL_new(context.get()), SSL_free);
  if (!ssl) return failure("cannot set up TLS: {}", take_error().message());
  return ssl;
}

class OpenSslClient final : public TlsClient {
 public:
  OpenSslClient(SslContext context, std::string server_name, bool checks_name)
      : context_(std::move(context)), server_name_(std::move(server_name)), checks_name_(checks_name) {}

  Subscription secure(EventLoop& loop, std::unique_ptr<Stream> stream, const std::string& host,
                      Secured done) const override {
    return shake_hands(loop, std::move(stream), connection_to(host), std::move(done));
  }

  Result<std::shared_ptr<SSL>> prepare(const std::string& host) const override {
    Result<Ssl> ssl = connection_to(host);
    if (!ssl) return ssl.error();
    return std::shared_ptr<SSL>(std::move(*ssl));
  }

 private:
  Result<Ssl> connection_to(const std::string& host) const {
    Result<Ssl> ssl = new_connection(context_);
    if (!ssl) return ssl;
    SSL_set_connect_state(ssl->get());
    std::string name = server_name_.empty() ? host : server_name_;
    // An IP address is checked against the certificate like a name, but is never announced as one.
    const bool announced =
        numeric_address({name, 1}) ||
        SSL_ctrl(ssl->get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) == 1;
    if (name.empty() || !announced || (checks_name_ && SSL_set1_host(ssl->get(), name.c_str()) != 1)) {
      ERR_clear_error();
      return invalid("{} cannot be the name of a TLS server", quote(name));
    }
    return ssl;
  }

  SslContext context_;
  std::string server_name_;
  bool checks_name_;
};

class OpenSslServer final : public TlsServer {
 public:
  explicit OpenSslServer(SslContext context) : context_(std::move(context)) {}

  Subscription accept(EventLoop& loop, std::unique_ptr<Stream> stream, Secured done) const override {
    Result<Ssl> ssl = new_connection(context_);
    if (ssl) SSL_set_accept_state(ssl->get());
    return shake_hands(loop, std::move(stream), std::move(ssl), std::move(done));
  }

  CertificateFacts certificate() const override { return facts_of(SSL_CTX_get0_certificate(context_.get())); }

  Status check_own_chain() const override {
    STACK_OF(X509)* intermediates = nullptr;
    SSL_CTX_get0_chain_certs(context_.get(), &intermediates);
    const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> chain(X509_STORE_CTX_new(),
                                                                                X509_STORE_CTX_free);
    X509_STORE_CTX_init(chain.get(), SSL_CTX_get_cert_store(context_.get()),
                        SSL_CTX_get0_certificate(context_.get()), intermediates);
    X509_STORE_CTX_set_flags(chain.get(), X509_V_FLAG_PARTIAL_CHAIN);
    if (X509_verify_cert(chain.get()) == 1) return {};
    ERR_clear_error();
    return invalid("{}", X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain.get())));
  }

 private:
  SslContext context_;
};

Error unusable(std::string_view what, const std::string& path) {
  return invalid("cannot use {} as the {}: {}", quote(path), what, to_lower(take_error().message()));
}

// OpenSSL's own way would find only files that are named by their hash.
Status trust_directory(SSL_CTX* context, const std::string& directory) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code unknown;
    if (entry->is_regular_file(unknown) && SSL_CTX_load_verify_file(context, entry->path().c_str()) != 1)
      return unusable("CA certificate", entry->path());
  }
  return error ? Status(invalid("cannot list the CA directory {}: {}", quote(directory),
                                to_lower(error.message())))
               : Status();
}

Status load_files(SSL_CTX* context, const TlsOptions& options) {
  if (options.ca_file.empty() && !options.ca_directory.empty()) {
    if (Status trusted = trust_directory(context, options.ca_directory); !trusted) return trusted;
  } else if (options.ca_file.empty()) {
    if (options.verify) SSL_CTX_set_default_verify_paths(context);
  } else if (SSL_CTX_load_verify_file(context, options.ca_file.c_str()) != 1) {
    return unusable("CA certificate", options.ca_file);
  }
  if (options.cert_file.empty() != options.key_file.empty()) {
    return invalid("a certificate and its key must be given together");
  }
  if (options.cert_file.empty()) return {};
  if (SSL_CTX_use_certificate_chain_file(context, options.cert_file.c_str()) != 1) {
    return unusable("certificate", options.cert_file);
  }
  if (SSL_CTX_use_PrivateKey_file(context, options.key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return unusable("certificate's key", options.key_file);
  }
  return {};
}

Status choose_ciphers(SSL_CTX* context, const std::vector<std::string>& suites) {
  if (suites.empty()) return {};
  std::vector<std::string> names;
  for (const std::string& suite : suites) {
    // Go leaves the digest out of the names of two suites.
    const std::string standard = suite.ends_with("_POLY1305") ? suite + "_SHA256" : suite;
    names.emplace_back(OPENSSL_cipher_name(standard.c_str()));
    const bool is_sound =
        suite.find("_WITH_AES_") != std::string::npos || suite.find("_WITH_CHACHA20_") != std::string::npos;
    if (names.back() == "(NONE)" || !is_sound || suite.find("_anon_") != std::string::npos) {
      return invalid("{} is not a supported cipher suite of TLS 1.2", quote(suite));
    }
  }
  if (SSL_CTX_set_cipher_list(context, join(names, ":").c_str()) == 1) return {};
  return invalid("cannot use these cipher suites: {}", take_error().message());
}

Result<SslContext> make_context(const SSL_METHOD* side, const TlsOptions& options, const TlsPolicy& policy) {
  ERR_clear_error();
  SslContext context(SSL_CTX_new(side), SSL_CTX_free);
  if (!context) return failure("cannot set up TLS: {}", take_error().message());
  SSL_CTX_set_min_proto_version(context.get(), policy.requires_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  // So that a write never has to wait for a read.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  // As in Go, a CA that was named is trusted even if it is not a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
  // OpenSSL would ask the terminal for the password of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return -1; });
  if (const Status chosen = choose_ciphers(context.get(), policy.cipher_suites); !chosen)
    return chosen.error();
  if (const Status loaded = load_files(context.get(), options); !loaded) return loaded.error();
  return context;
}

Status demand_certificate(SSL_CTX* context, const std::vector<std::string>& names) {
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, note_distrust);
  X509_VERIFY_PARAM* const rules = SSL_CTX_get0_param(context);
  X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NO_WILDCARDS | X509_CHECK_FLAG_ALWAYS_CHECK_SUBJECT);
  for (const std::string& name : names) {
    if (X509_VERIFY_PARAM_add1_host(rules, name.data(), name.size()) != 1) {
      return invalid("{} cannot be a name in a certificate", quote(name));
    }
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<const TlsClient>> TlsClient::create(const TlsOptions& options,
                                                           const TlsPolicy& policy) {
  Result<SslContext> context = make_context(TLS_client_method(), options, policy);
  if (!context) return context.error();
  if (options.verify) SSL_CTX_set_verify(context->get(), SSL_VERIFY_PEER, note_distrust);
  if (!policy.allows_wildcards)
    X509_VERIFY_PARAM_set_hostflags(SSL_CTX_get0_param(context->get()), X509_CHECK_FLAG_NO_WILDCARDS);
  constexpr std::array<unsigned char, 3> http2{2, 'h', '2'};
  if (options.offers_http2) SSL_CTX_set_alpn_protos(context->get(), http2.data(), http2.size());
  return std::make_shared<const OpenSslClient>(std::move(*context), options.server_name,
                                               policy.checks_server_name);
}

Result<std::shared_ptr<const TlsServer>> TlsServer::create(const TlsOptions& options, const TlsPolicy& policy,
                                                           const TlsCallers& callers) {
  if (options.cert_file.empty()) return invalid("a TLS server needs a certificate");
  // What the system trusts would let in anybody.
  if (callers.need_certificate && options.ca_file.empty()) return invalid("checking callers needs a CA");
  const TlsOptions files{.ca_file = callers.need_certificate ? options.ca_file : "",
                         .cert_file = options.cert_file,
                         .key_file = options.key_file,
                         .verify = false};
  Result<SslContext> context = make_context(TLS_server_method(), files, policy);
  if (!context) return context.error();
  // No session is resumed, so each connection is judged by the certificates as they are then.
  SSL_CTX_set_session_cache_mode(context->get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context->get(), SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_num_tickets(context->get(), 0);
  if (callers.need_certificate) {
    if (const Status set = demand_certificate(context->get(), callers.names); !set) return set.error();
  }
  return std::make_shared<const OpenSslServer>(std::move(*context));
}

}  // namespace berth::net
