#include "net/links.hpp"

#include <optional>
#include <vector>

#include <gmock/gmock.h>

#include "loopback.hpp"
#include "net/http_server.hpp"
#include "net/tcp.hpp"

namespace berth::net {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

struct End {
  void start() {
    link->start({[this](std::string message) { received.push_back(std::move(message)); },
                 [this](const Error& why) { closed += why.message; }});
  }

  std::unique_ptr<Link> link;
  std::vector<std::string> received;
  std::string closed;
};

class Links : public ::testing::Test {
 protected:
  void listen(LinkLimits limits = {}) {
    listener =
        *listen_links(loop, "127.0.0.1", 0, [this](auto link) { server.link = std::move(link); }, limits);
  }

  Result<std::unique_ptr<Link>> dial(const std::string& address, LinkLimits limits = {}) {
    std::optional<Result<std::unique_ptr<Link>>> outcome;
    const Subscription dialing =
        make_dialer(loop, limits)->dial(address, [&](auto link) { outcome = std::move(link); });
    EXPECT_FALSE(outcome.has_value());
    if (!run_until(loop, [&] { return outcome.has_value(); })) return failure("never answered");
    return std::move(*outcome);
  }

  void connect(LinkLimits server_limits = {}, LinkLimits client_limits = {}) {
    listen(server_limits);
    client.link = *dial(fmt::format("localhost:{}", listener->port()), client_limits);
    run_until(loop, [&] { return server.link != nullptr; });
  }

  EventLoop loop;
  std::unique_ptr<Listener> listener;
  End server;
  End client;
};

TEST_F(Links, CarryWholeMessagesInOrderBothWays) {
  connect();
  listener.reset();
  const std::vector<std::string> messages{"a", "", std::string(256, '\xff'),
                                          std::string(size_t{3} << 20, '\0'), "z"};
  for (End* end : {&server, &client}) {
    for (const std::string& message : messages) {
      end->link->send(message);
    }
    end->start();
  }
  EXPECT_TRUE(run_until(loop, [&] { return server.received == messages && client.received == messages; }));
  EXPECT_THAT(server.link->peer_address(), StartsWith("127.0.0.1:"));
}

TEST_F(Links, MayBeDestroyedInACallbackAndStillDeliverTheirLastWords) {
  connect();
  client.start();
  int calls = 0;
  server.link->start({[&](const std::string&) {
                        ++calls;
                        server.link->send("no");
                        server.link->send("goodbye");
                        server.link.reset();
                      },
                      [&](const Error&) { ++calls; }});
  client.link->send("hello");
  ASSERT_TRUE(run_until(loop, [&] { return !client.closed.empty(); }));
  EXPECT_EQ(client.received, (std::vector<std::string>{"no", "goodbye"}));
  EXPECT_EQ(client.closed, "the other side closed the connection");
  EXPECT_EQ(calls, 1);
}

TEST_F(Links, CutOffAPeerThatFallsBehind) {
  connect({.queued_bytes = size_t{1} << 20});
  server.start();
  for (int count = 0; count < 20; ++count) {
    server.link->send(std::string(100'000, 'x'));
  }
  EXPECT_EQ(server.closed, "");
  ASSERT_TRUE(run_until(loop, [&] { return !server.closed.empty(); }));
  EXPECT_THAT(server.closed, HasSubstr("behind"));
}

TEST_F(Links, RefuseAMessageOverTheLimit) {
  connect({.message_bytes = 10});
  server.start();
  client.start();
  client.link->send(std::string(11, 'x'));
  ASSERT_TRUE(run_until(loop, [&] { return !server.closed.empty() && !client.closed.empty(); }));
  EXPECT_THAT(server.closed, HasSubstr("size limit"));
  EXPECT_TRUE(server.received.empty());
}

TEST_F(Links, AdmitOnlyAgents) {
  listen({.handshake_time = 500ms});
  const std::string start =
      "GET /berth/link HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\nConnection: upgrade\r\n";
  const std::string key = "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
  const std::pair<std::string, std::string> cases[] = {
      {start + key + "Origin: http://a.example\r\n\r\n", "HTTP/1.1 403"},
      {start + "\r\n", "HTTP/1.1 400"},
      {"GET /v1/jobs HTTP/1.1\r\nHost: x\r\n\r\n", "this is the RPC port"},
      {"\x01\x02\x03", "HTTP/1.1 400"},
      {start, ""},
  };
  beside(loop, [&, port = listener->port()] {
    for (const auto& [request, expected] : cases) {
      RawSocket socket(port);
      socket.send(request);
      const std::string reply = socket.read_until();
      EXPECT_THAT(reply, HasSubstr(expected));
      EXPECT_THAT(reply, ::testing::Not(HasSubstr("(timed out)")));
    }
  });
  EXPECT_EQ(server.link, nullptr);
}

TEST_F(Links, AreRefusedWhileTooManyAreShakingHands) {
  listen({.handshakes = 1, .handshake_time = 1h});
  const std::string address = fmt::format("127.0.0.1:{}", listener->port());
  RawSocket slow(listener->port());
  EXPECT_FALSE(dial(address, {.handshake_time = patience}).ok());

  beside(loop, [&] {
    slow.send("GET / HTTP/1.1\r\nHost: x\r\n\r\n");
    EXPECT_THAT(slow.read_until(), HasSubstr("this is the RPC port"));
  });
  EXPECT_TRUE(dial(address, {.handshake_time = patience}).ok());
}

TEST_F(Links, DialingSaysWhyItFailed) {
  const auto failure_at = [&](uint16_t port, LinkLimits limits = {}) {
    return dial(fmt::format("127.0.0.1:{}", port), limits).error().message;
  };
  EXPECT_THAT(dial("127.0.0.1").error().message, HasSubstr("has no port"));

  listener =
      *listen_http(loop, "127.0.0.1", 0, [](const Request&, auto responder) { responder->send({404}); });
  EXPECT_THAT(failure_at(listener->port()), HasSubstr("not as a Berth server's RPC port"));

  std::unique_ptr<Stream> silent;
  listener = *listen_tcp(loop, {"127.0.0.1", 0}, [&](auto stream) { silent = std::move(stream); });
  const uint16_t port = listener->port();
  EXPECT_THAT(failure_at(port, {.handshake_time = 30ms}), HasSubstr("no answer within 30ms"));
  listener.reset();
  EXPECT_THAT(failure_at(port), HasSubstr("connection refused"));
}

TEST_F(Links, ACancelledDialNeverAnswers) {
  listen();
  const std::string address = fmt::format("127.0.0.1:{}", listener->port());
  const auto dialer = make_dialer(loop);
  int answers = 0;
  Subscription cancelled = dialer->dial(address, [&](auto) { ++answers; });
  loop.post([&] { cancelled = {}; });
  EXPECT_TRUE(dial(address).ok());
  EXPECT_EQ(answers, 0);
}

}  // namespace
}  // namespace berth::net
