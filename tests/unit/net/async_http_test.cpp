#include "net/async_http.hpp"

#include <optional>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>

#include "loopback.hpp"
#include "net/http_server.hpp"
#include "support/scratch_directory.hpp"

namespace berth::net {
namespace {

using ::testing::HasSubstr;

Result<Response> fetch(EventLoop& loop, const AsyncHttpClient& client, const CallLimits& limits = {}) {
  std::optional<Result<Response>> answer;
  const Subscription call =
      client.send({"PUT", "/x", {}, "sent"}, limits, [&](Result<Response> got) { answer = std::move(got); });
  if (!run_until(loop, [&] { return answer.has_value(); })) return failure("the call never ended");
  return *answer;
}

class AsyncHttpTest : public ::testing::Test {
 protected:
  AsyncHttpClient serve(Handler handler) {
    server = *listen_http(loop, "127.0.0.1", 0, std::move(handler));
    return *AsyncHttpClient::create(loop, fmt::format("127.0.0.1:{}", server->port()));
  }

  EventLoop loop;
  std::unique_ptr<Listener> server;
  std::shared_ptr<Responder> held;
};

TEST_F(AsyncHttpTest, AnyStatusIsAnAnswerUpToTheSizeLimit) {
  const auto client = serve([](const Request& request, const auto& responder) {
    responder->send({409, {{"X-Method", request.method}}, request.body});
  });
  const Result<Response> answer = fetch(loop, client);
  EXPECT_EQ(answer->status, 409);
  EXPECT_EQ(answer->headers.at("x-method"), "PUT");
  EXPECT_EQ(answer->body, "sent");
  EXPECT_EQ(fetch(loop, client, {.body_bytes = 3}).error().kind, ErrorKind::too_large);
}

TEST_F(AsyncHttpTest, HalfAnAnswerIsAnError) {
  const auto client = serve([](const Request&, const auto& responder) {
    responder->begin({});
    responder->write("half", [responder] { responder->abort(); });
  });
  EXPECT_THAT(fetch(loop, client).error().message, HasSubstr("cut off"));
}

TEST_F(AsyncHttpTest, SilenceEndsAtTheLimit) {
  const auto client = serve([this](const Request&, const auto& responder) { held = responder; });
  EXPECT_EQ(fetch(loop, client, {.head_time = 20ms}).error().kind, ErrorKind::unavailable);
}

TEST_F(AsyncHttpTest, BytesGoBothWaysAfterAnUpgrade) {
  std::function<void()> echo = [&] {
    held->read([&](std::string piece) { held->write(std::move(piece), echo); });
  };
  bool abandoned = false;
  const auto client = serve([&](const Request&, const auto& responder) {
    held = responder;
    held->begin({101, {{"Upgrade", "echo"}}, ""});
    held->on_abandoned([&] { abandoned = true; });
    echo();
  });
  std::string heard;
  const auto take = [&](const std::string& piece, const std::function<void()>& more) {
    heard += piece;
    more();
  };
  auto call = client.open({"GET", "/", {{"upgrade", "echo"}}, ""}, {},
                          {.piece = take, .ended = [](const Result<Response>&) {}}, HttpSends::bytes);
  const std::string sent = std::string(size_t{8} << 20, 'x') + "end";
  call->write(sent, [] {});
  ASSERT_TRUE(run_until(loop, [&] { return heard.size() >= sent.size(); }));
  EXPECT_TRUE(heard == sent);
  call.reset();
  EXPECT_TRUE(run_until(loop, [&] { return abandoned; }));
}

// Answers one connection with a certificate that it has made for the name "service.test".
class TlsTest : public ::testing::Test {
 protected:
  TlsTest() {
    X509_NAME* const name = X509_get_subject_name(certificate_.get());
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>("service.test"), -1, -1, 0);
    X509_set_issuer_name(certificate_.get(), name);
    X509_gmtime_adj(X509_getm_notBefore(certificate_.get()), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate_.get()), 3600);
    X509_set_pubkey(certificate_.get(), key_.get());
    X509_sign(certificate_.get(), key_.get(), EVP_sha256());
    const std::unique_ptr<BIO, decltype(&BIO_free)> file(BIO_new_file(ca_file.c_str(), "w"), BIO_free);
    PEM_write_bio_X509(file.get(), certificate_.get());
  }

  Result<Response> fetch_with(const TlsOptions& options) {
    const Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(listen(listener.get(), 1), 0);
    getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);

    const auto client =
        AsyncHttpClient::create(loop_, fmt::format("https://127.0.0.1:{}", ntohs(address.sin_port)), options);
    if (!client) return client.error();
    const std::jthread server([&] { answer(Descriptor(accept(listener.get(), nullptr, nullptr))); });
    return fetch(loop_, *client);
  }

  testing::ScratchDirectory scratch;
  std::string ca_file = scratch.path() + "/ca.pem";

 private:
  void answer(const Descriptor& connection) const {
    const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_server_method()),
                                                                    SSL_CTX_free);
    SSL_CTX_use_certificate(context.get(), certificate_.get());
    SSL_CTX_use_PrivateKey(context.get(), key_.get());
    const std::unique_ptr<SSL, decltype(&SSL_free)> tls(SSL_new(context.get()), SSL_free);
    SSL_set_fd(tls.get(), connection.get());
    if (SSL_accept(tls.get()) != 1) return;
    std::string request;
    for (char byte = 0; !request.ends_with("sent") && SSL_read(tls.get(), &byte, 1) == 1;) {
      request += byte;
    }
    constexpr std::string_view reply = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecret";
    SSL_write(tls.get(), reply.data(), static_cast<int>(reply.size()));
  }

  EventLoop loop_;
  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                                           EVP_PKEY_free};
  std::unique_ptr<X509, decltype(&X509_free)> certificate_{X509_new(), X509_free};
};

TEST_F(TlsTest, AServerIsTrustedOnlyForItsIssuerAndName) {
  EXPECT_EQ(fetch_with({.ca_file = ca_file, .server_name = "service.test"})->body, "secret");
  EXPECT_THAT(fetch_with({.ca_file = ca_file, .server_name = "other.test"}).error().message,
              HasSubstr("mismatch"));
  EXPECT_THAT(fetch_with({.ca_file = ca_file}).error().message, HasSubstr("mismatch"));
  EXPECT_THAT(fetch_with({.server_name = "service.test"}).error().message, HasSubstr("self-signed"));
  EXPECT_EQ(fetch_with({.verify = false})->body, "secret");
}

TEST_F(TlsTest, AMissingFileIsNamed) {
  EXPECT_THAT(fetch_with({.ca_file = ca_file + ".absent"}).error().message, HasSubstr("ca.pem.absent"));
}

}  // namespace
}  // namespace berth::net
