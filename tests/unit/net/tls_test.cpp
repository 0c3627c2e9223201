#include "net/tls.hpp"

#include <optional>

#include <gmock/gmock.h>

#include "base/log.hpp"
#include "loopback.hpp"
#include "net/doors.hpp"
#include "net/http_client.hpp"
#include "net/http_server.hpp"
#include "net/links.hpp"
#include "support/scratch_directory.hpp"

namespace berth::net {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Validity for_a_day(Duration age = 0s) {
  return {std::chrono::system_clock::now() - age, 24h};
}

TEST(Certificates, SayWhatTheyWereMadeFor) {
  const KeyedCertificate ca = *create_authority({"Ours", {{"O", "Shop"}}, {"nomad"}, for_a_day()});
  EXPECT_EQ(inspect_certificate(ca.certificate)->subject, "CN=Ours,O=Shop");
  EXPECT_THAT(inspect_certificate(ca.certificate)->permitted_domains, ElementsAre("nomad"));

  const Validity validity = for_a_day();
  const auto issued = issue_certificate({{"cli.eu.nomad"}, {"::1", "10.0.0.1"}, validity}, ca);
  const CertificateFacts facts = *inspect_certificate(issued->certificate);
  EXPECT_EQ(facts.issuer, "Ours");
  EXPECT_THAT(facts.dns_names, ElementsAre("cli.eu.nomad"));
  EXPECT_THAT(facts.ip_addresses, ElementsAre("::1", "10.0.0.1"));
  EXPECT_EQ(facts.expires, std::chrono::floor<std::chrono::seconds>(validity.from + 24h));
}

TEST(Certificates, AreNotMadeFromBadInput) {
  const KeyedCertificate ca = *create_authority({.permitted_domains = {"nomad"}, .validity = for_a_day()});
  const KeyedCertificate leaf = *issue_certificate({{"a.nomad"}, {}, for_a_day()}, ca);
  const auto why_not = [](const std::string& name, const std::string& address, const KeyedCertificate& by) {
    return issue_certificate({{name}, {address}, for_a_day()}, by).error().message;
  };
  EXPECT_THAT(why_not("a.nomad,DNS:b.nomad", "::1", ca), HasSubstr("is not a DNS name"));
  EXPECT_THAT(why_not("a.nomad", "10.0.0", ca), HasSubstr("is not an IP address"));
  EXPECT_THAT(why_not("a.example", "::1", ca), HasSubstr("only for names in nomad"));
  EXPECT_THAT(why_not("a.nomad", "::1", leaf), HasSubstr("not a CA's"));
  EXPECT_THAT(why_not("a.nomad", "::1", {ca.certificate, leaf.key}), HasSubstr("does not belong"));
  EXPECT_THAT(why_not("a.nomad", "::1", {ca.certificate, ""}), HasSubstr("private key"));
  EXPECT_FALSE(create_authority({.subject = {{"C", "Narnia"}}, .validity = for_a_day()}));
}

class MutualTls : public ::testing::Test {
 protected:
  MutualTls() {
    files.write("ca", ca.certificate);
    log::set_sink([this](log::Level, std::string_view line) { logged += line; });
  }
  ~MutualTls() override { log::set_sink(nullptr); }

  TlsOptions identity(const std::string& role, Duration age = 0s, const KeyedCertificate* signer = nullptr) {
    const auto made = issue_certificate({{role + ".nomad"}, {"127.0.0.1"}, for_a_day(age)},
                                        signer != nullptr ? *signer : ca);
    const std::string name = std::to_string(++issued);
    files.write(name, made->certificate + made->key);
    return {files / "ca", files / name, files / name, "server.nomad"};
  }

  Door door(const TlsOptions& own, const TlsPolicy& policy = {}, bool admits_plain = false) {
    server = *TlsServer::create(own, policy, {true, {"client.nomad"}});
    return tls_door(loop, {"test", [this] { return server; }, admits_plain, "use TLS", 5s});
  }

  void listen_for_links(Door entrance) {
    listener = *listen_links(
        loop, "127.0.0.1", 0, [this](auto link) { accepted = std::move(link); }, {}, std::move(entrance));
  }

  // "" if a link was made.
  std::string refusal_of(const std::optional<TlsOptions>& caller, const TlsPolicy& policy = {}) {
    std::optional<Result<std::unique_ptr<Link>>> outcome;
    auto client = caller ? *TlsClient::create(*caller, policy) : nullptr;
    const Subscription dialing = make_dialer(loop, {.handshake_time = patience}, [&] {
                                   return client;
                                 })->dial(fmt::format("127.0.0.1:{}", listener->port()), [&](auto link) {
      outcome = std::move(link);
    });
    if (!run_until(loop, [&] { return outcome.has_value(); })) return "never answered";
    if (!*outcome) return outcome->error().message;
    dialed = std::move(**outcome);
    return "";
  }

  Result<Response> post(std::string_view scheme, const TlsOptions& caller, const std::string& body) {
    std::optional<Result<Response>> reply;
    const std::string address = fmt::format("{}://127.0.0.1:{}", scheme, listener->port());
    beside(loop, [&] { reply = HttpClient::create(address, {}, caller)->send({"POST", "/", {}, body}); });
    return *reply;
  }

  void listen_for_http(Door entrance) {
    const auto echo = [](Request request, auto responder) { responder->send({200, {}, request.body}); };
    listener = *listen_http(loop, "127.0.0.1", 0, echo, {.door = std::move(entrance)});
  }

  berth::testing::ScratchDirectory files;
  KeyedCertificate ca = *create_authority({.validity = {for_a_day(100h).from, 200h}});
  int issued = 0;
  std::string logged;
  EventLoop loop;
  std::shared_ptr<const TlsServer> server;
  std::unique_ptr<Listener> listener;
  std::unique_ptr<Link> accepted;
  std::unique_ptr<Link> dialed;
};

TEST_F(MutualTls, ALinkOutlastsTheCertificatesThatItBeganWith) {
  listen_for_links(door(identity("server")));
  ASSERT_EQ(refusal_of(identity("client")), "");
  ASSERT_TRUE(run_until(loop, [&] { return accepted != nullptr; }));
  server = *TlsServer::create(identity("other"), {}, {});

  const std::string message(size_t{1} << 20, 'x');
  std::string received;
  accepted->start({[&](std::string text) { received = std::move(text); }, nullptr});
  dialed->send(message);
  EXPECT_TRUE(run_until(loop, [&] { return received == message; }));
  EXPECT_THAT(refusal_of(identity("client")),
              HasSubstr(R"(for "other.nomad, 127.0.0.1", not for server.nomad)"));
}

TEST_F(MutualTls, AWildcardCanBeRefusedAsTheServer) {
  listen_for_links(door(identity("*.global")));
  TlsOptions caller = identity("client");
  caller.server_name = "server.global.nomad";
  EXPECT_EQ(refusal_of(caller), "");
  EXPECT_THAT(refusal_of(caller, {.allows_wildcards = false}), HasSubstr("not for server.global.nomad"));
}

TEST_F(MutualTls, BothSidesLearnWhyACallerIsRefused) {
  const KeyedCertificate stranger = *create_authority({.common_name = "Stranger", .validity = for_a_day()});
  listen_for_links(door(identity("server")));
  const std::tuple<std::optional<TlsOptions>, std::string, std::string> cases[] = {
      {identity("cli"), "another role", "not for client.nomad"},
      {identity("*"), "another role", R"(for "*.nomad)"},
      {identity("client", 48h), "which has expired", "was valid until"},
      {identity("client", 0s, &stranger), "does not trust the CA", R"(unknown CA, "Stranger")"},
      {TlsOptions{.ca_file = files / "ca"}, "requires a client certificate", "showed no certificate"},
      {std::nullopt, "requires tls.rpc", "does not use TLS"},
  };
  for (const auto& [caller, told, noted] : cases) {
    EXPECT_THAT(refusal_of(caller), HasSubstr(told));
    EXPECT_TRUE(run_until(loop, [this, noted = noted] { return logged.find(noted) != logged.npos; }))
        << logged;
  }
  EXPECT_EQ(accepted, nullptr);
}

TEST_F(MutualTls, AServersNameCountsUnlessThePolicySaysOtherwise) {
  listen_for_links(door(identity("client")));
  EXPECT_THAT(refusal_of(identity("client")), HasSubstr("not for server.nomad"));
  EXPECT_EQ(refusal_of(identity("client"), {.checks_server_name = false}), "");
}

TEST_F(MutualTls, UpgradeModeTakesBothKindsOfCaller) {
  listen_for_links(door(identity("server"), {}, true));
  EXPECT_EQ(refusal_of(std::nullopt), "");
  EXPECT_EQ(refusal_of(identity("client")), "");
  EXPECT_NE(refusal_of(identity("cli")), "");
}

TEST_F(MutualTls, OneAddressGetsOnlySoManyConnections) {
  listen_for_links(limiting_door(1, "test", loop, door(identity("server"))));
  ASSERT_EQ(refusal_of(identity("client")), "");
  EXPECT_NE(refusal_of(identity("client")), "");
  EXPECT_THAT(logged, HasSubstr("its limit of 1 connections"));
  accepted.reset();
  dialed.reset();
  EXPECT_TRUE(run_until(loop, [&] { return dialed || refusal_of(identity("client")).empty(); }));
}

TEST_F(MutualTls, TheBlockingClientSpeaksHttps) {
  listen_for_http(door(identity("server")));
  const std::string body(size_t{3} << 20, 'b');
  EXPECT_TRUE(post("https", identity("client"), body)->body == body);
  EXPECT_THAT(post("http", {}, "a")->body, HasSubstr("use TLS"));

  const Error refused = post("https", {.ca_file = files / "ca"}, body).error();
  EXPECT_EQ(refused.kind, ErrorKind::forbidden);
  EXPECT_THAT(refused.message, HasSubstr("requires a client certificate"));
  EXPECT_THAT(post("https", {}, "").error().message, HasSubstr("unknown CA"));

  listen_for_http({});
  EXPECT_THAT(post("https", identity("client"), "").error().message, HasSubstr("does not speak TLS"));
}

TEST_F(MutualTls, AHandshakeThatStallsIsCutOff) {
  server = *TlsServer::create(identity("server"), {}, {});
  listen_for_http(tls_door(loop, {.server = [this] { return server; }, .handshake_time = 20ms}));
  beside(loop, [&] {
    RawSocket caller(listener->port());
    caller.send("\x16\x03");
    EXPECT_EQ(caller.read_until(), "");
  });
}

TEST_F(MutualTls, CipherSuitesGoByTheirStandardNames) {
  const auto accepts = [&](const char* suite) {
    return TlsClient::create({}, {.cipher_suites = {suite}}).ok();
  };
  EXPECT_TRUE(accepts("TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305"));
  EXPECT_TRUE(accepts("TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"));
  for (const char* suite :
       {"ALL", "TLS_AES_128_GCM_SHA256", "TLS_RSA_WITH_NULL_SHA", "TLS_RSA_WITH_RC4_128_SHA"}) {
    EXPECT_FALSE(accepts(suite)) << suite;
  }
}

}  // namespace
}  // namespace berth::net
