#include "net/tls.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/text.hpp"
#include "net/sockets.hpp"

namespace berth::net {
namespace {

constexpr size_t record_bytes = size_t{16} << 10;

using SslContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;
using Ssl = std::unique_ptr<SSL, decltype(&SSL_free)>;

// The codes are OpenSSL's.
class TlsCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "tls"; }
  std::string message(int code) const override {
    const char* reason = ERR_reason_error_string(static_cast<unsigned long>(code));
    return reason != nullptr ? to_lower(reason) : "the peer broke the rules of TLS";
  }
};

// Empties the thread's queue of errors, whose rest would be blamed on the next connection.
std::error_code take_error() {
  static const TlsCategory category;
  const unsigned long first = ERR_get_error();
  ERR_clear_error();
  if (first == 0) return std::make_error_code(std::errc::connection_aborted);
  if (ERR_SYSTEM_ERROR(first)) return {ERR_GET_REASON(first), std::generic_category()};
  return {static_cast<int>(first), category};
}

// OpenSSL works between two buffers in memory, and this moves them over the stream beneath.
class TlsSession : public std::enable_shared_from_this<TlsSession> {
 public:
  TlsSession(EventLoop& loop, std::unique_ptr<Stream> beneath, Ssl ssl)
      : loop_(loop), beneath_(std::move(beneath)), ssl_(std::move(ssl)) {}

  Stream& beneath() const { return *beneath_; }
  long verdict() const { return SSL_get_verify_result(ssl_.get()); }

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

class OpenSslClient final : public TlsClient {
 public:
  OpenSslClient(SslContext context, TlsOptions options)
      : context_(std::move(context)), options_(std::move(options)) {}

  Subscription secure(EventLoop& loop, std::unique_ptr<Stream> stream, const std::string& host,
                      std::function<void(Result<std::unique_ptr<Stream>>)> done) const override {
    Result<Ssl> ssl = connection_to(options_.server_name.empty() ? host : options_.server_name);
    if (!ssl) return loop.after(0s, [done = std::move(done), why = ssl.error()] { done(why); });

    const auto session = std::make_shared<TlsSession>(loop, std::move(stream), std::move(*ssl));
    // Null once the caller has given up, or has the stream.
    const auto secured = std::make_shared<std::unique_ptr<Stream>>(std::make_unique<TlsStream>(session));
    session->shake_hands(
        [session, secured, verify = options_.verify, done = std::move(done)](std::error_code error, size_t) {
          if (!*secured) return;
          if (!error) return done(std::move(*secured));
          const bool untrusted = verify && session->verdict() != X509_V_OK;
          done(make_error(
              ErrorKind::unavailable, "{}: {}",
              untrusted ? "the server's certificate is not trusted" : "the TLS handshake failed",
              untrusted ? X509_verify_cert_error_string(session->verdict()) : to_lower(error.message())));
        });
    return Subscription([secured] { secured->reset(); });
  }

 private:
  Result<Ssl> connection_to(std::string name) const {
    Ssl ssl(SSL_new(context_.get()), SSL_free);
    if (!ssl) return failure("cannot set up TLS: {}", take_error().message());
    SSL_set_bio(ssl.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(ssl.get());
    // An IP address is checked against the certificate like a name, but is never announced as one.
    const bool announced =
        numeric_address({name, 1}) ||
        SSL_ctrl(ssl.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) == 1;
    if (name.empty() || !announced || SSL_set1_host(ssl.get(), name.c_str()) != 1) {
      ERR_clear_error();
      return invalid("{} cannot be the name of a TLS server", quote(name));
    }
    return ssl;
  }

  SslContext context_;
  TlsOptions options_;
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
    return invalid("a client certificate and its key must be given together");
  }
  if (options.cert_file.empty()) return {};
  if (SSL_CTX_use_certificate_chain_file(context, options.cert_file.c_str()) != 1) {
    return unusable("client certificate", options.cert_file);
  }
  if (SSL_CTX_use_PrivateKey_file(context, options.key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return unusable("client certificate's key", options.key_file);
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<const TlsClient>> TlsClient::create(const TlsOptions& options) {
  ERR_clear_error();
  SslContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) return failure("cannot set up TLS: {}", take_error().message());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // So that a write never has to wait for a read.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_verify(context.get(), options.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  constexpr std::array<unsigned char, 3> http2{2, 'h', '2'};
  if (options.offers_http2) SSL_CTX_set_alpn_protos(context.get(), http2.data(), http2.size());
  // OpenSSL would ask the terminal for the password of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return -1; });
  if (const Status loaded = load_files(context.get(), options); !loaded) return loaded.error();
  return std::make_shared<const OpenSslClient>(std::move(context), options);
}

}  // namespace berth::net
