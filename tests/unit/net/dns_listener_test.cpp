#include "net/dns_listener.hpp"

#include <array>

#include "loopback.hpp"

namespace berth::net {
namespace {

using namespace std::string_literals;

class DnsSockets : public ::testing::Test {
 protected:
  uint16_t listen(const std::string& host, DnsLimits limits = {}) {
    const auto echo = [this](std::string_view message, bool over_tcp,
                             std::function<void(std::string)> reply) {
      const std::string text =
          message == "junk" ? "" : std::string(message) + (over_tcp ? " by tcp" : " by udp");
      loop.post([reply = std::move(reply), text] { reply(text); });
    };
    // The port that the kernel chose for TCP may be taken for UDP.
    while (!listener) {
      auto made = listen_dns(loop, {host, 0}, echo, limits);
      if (made || made.error().kind != ErrorKind::conflict) listener = std::move(*made);
    }
    return listener->port();
  }

  // A connected socket takes replies only from the address that it asked.
  static std::string over_udp(const HostPort& server, const std::vector<std::string>& messages) {
    const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const SocketAddress address = *numeric_address(server);
    EXPECT_EQ(connect(socket.get(), address.get(), address.length), 0);
    for (const std::string& message : messages) {
      send(socket.get(), message.data(), message.size(), 0);
    }
    pollfd watched{.fd = socket.get(), .events = POLLIN};
    if (poll(&watched, 1, static_cast<int>(patience / 1ms)) != 1) return "(timed out)";
    std::array<char, 512> buffer{};
    return {buffer.data(),
            static_cast<size_t>(std::max<ssize_t>(recv(socket.get(), buffer.data(), buffer.size(), 0), 0))};
  }

  EventLoop loop;
  std::unique_ptr<Listener> listener;
};

TEST_F(DnsSockets, ADatagramIsAnsweredFromTheAddressThatWasAsked) {
  const uint16_t port = listen("0.0.0.0");
  beside(loop, [&] { EXPECT_EQ(over_udp({"127.0.0.9", port}, {"junk", "hi"}), "hi by udp"); });
}

TEST_F(DnsSockets, AConnectionCarriesQueriesInAnyPieces) {
  const uint16_t port = listen("127.0.0.1");
  beside(loop, [&] {
    RawSocket caller(port);
    caller.send("\0\1x\0\1y\0"s);
    EXPECT_EQ(caller.read_until("y by tcp"), "\0\10x by tcp\0\10y by tcp"s);
    caller.send("\1z\0\4junk"s);
    EXPECT_EQ(caller.read_until(), "\0\10z by tcp"s);
  });
}

TEST_F(DnsSockets, SilentConnectionsKeepNobodyOut) {
  const uint16_t port = listen("127.0.0.1", {.connections = 1, .query_time = 1h});
  beside(loop, [&] {
    RawSocket silent(port);
    RawSocket caller(port);
    caller.send("\0\1x"s);
    EXPECT_EQ(caller.read_until("tcp"), "\0\10x by tcp"s);
    EXPECT_EQ(silent.read_until(), "");
  });
}

TEST_F(DnsSockets, AnUnfinishedQueryIsCutOff) {
  const uint16_t port = listen("127.0.0.1", {.query_time = 20ms});
  beside(loop, [&] {
    RawSocket caller(port);
    caller.send("\0\5x"s);
    EXPECT_EQ(caller.read_until(), "");
  });
}

}  // namespace
}  // namespace berth::net
