#include "net/udp.hpp"

#include <array>
#include <cstring>
#include <utility>

#include <netinet/in.h>

#include "net/sockets.hpp"

namespace berth::net {
namespace {

constexpr size_t largest_datagram = 4096;
constexpr int datagrams_per_turn = 64;

// Who sent a datagram, and to which of our addresses.
struct Envelope {
  SocketAddress peer;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in6_pktinfo))> control{};
  size_t control_length = control.size();

  msghdr around(iovec& content) {
    return {.msg_name = peer.get(),
            .msg_namelen = peer.length,
            .msg_iov = &content,
            .msg_iovlen = 1,
            .msg_control = control.data(),
            .msg_controllen = control_length};
  }
};

// Keeps the address that was asked as the reply's source, and leaves the way back to the routing table.
template <class Info>
void forget_interface(cmsghdr& header, auto Info::* interface) {
  Info info{};
  std::memcpy(&info, CMSG_DATA(&header), sizeof info);
  info.*interface = 0;
  std::memcpy(CMSG_DATA(&header), &info, sizeof info);
}

class UdpListener final : public Listener {
 public:
  UdpListener(EventLoop& loop, Descriptor socket, DatagramHandler handler)
      : loop_(loop), socket_(std::move(socket)), handler_(std::move(handler)) {
    wait();
  }

  uint16_t port() const override {
    SocketAddress address;
    getsockname(socket_.get(), address.get(), &address.length);
    return to_host_port(address).port;
  }

 private:
  void wait() {
    waiting_ = loop_.when_readable(socket_.get(), [this] { receive_some(); });
  }

  void receive_some() {
    wait();
    std::array<char, largest_datagram> buffer{};
    for (int count = 0; count < datagrams_per_turn; ++count) {
      Envelope envelope;
      iovec content{buffer.data(), buffer.size()};
      msghdr message = envelope.around(content);
      const ssize_t length = recvmsg(socket_.get(), &message, 0);
      if (length < 0) return;
      envelope.peer.length = message.msg_namelen;
      envelope.control_length = message.msg_controllen;
      handler_({buffer.data(), static_cast<size_t>(length)},
               lifetime_.guard([this, envelope](std::string reply) { send(envelope, std::move(reply)); }));
    }
  }

  void send(Envelope envelope, std::string reply) {
    iovec content{reply.data(), reply.size()};
    msghdr message = envelope.around(content);
    if (cmsghdr* asked = CMSG_FIRSTHDR(&message)) {
      asked->cmsg_level == IPPROTO_IP ? forget_interface(*asked, &in_pktinfo::ipi_ifindex)
                                      : forget_interface(*asked, &in6_pktinfo::ipi6_ifindex);
    }
    sendmsg(socket_.get(), &message, 0);
  }

  EventLoop& loop_;
  Descriptor socket_;
  DatagramHandler handler_;
  Subscription waiting_;
  Lifetime lifetime_;
};

Result<Descriptor> open_bound_socket(const HostPort& address) {
  const Result<SocketAddress> chosen = address_to_bind(address);
  if (!chosen) return chosen.error();
  Descriptor socket(::socket(chosen->family(), SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return Error{ErrorKind::unavailable, errno_text()};
  const int on = 1;
  const bool ipv4 = chosen->family() == AF_INET;
  setsockopt(socket.get(), ipv4 ? IPPROTO_IP : IPPROTO_IPV6, ipv4 ? IP_PKTINFO : IPV6_RECVPKTINFO, &on,
             sizeof on);
  if (const Status bound = bind_patiently(socket, *chosen); !bound) return bound.error();
  return socket;
}

}  // namespace

Result<std::unique_ptr<Listener>> listen_udp(EventLoop& loop, const HostPort& address,
                                             DatagramHandler handler) {
  Result<Descriptor> socket = open_bound_socket(address);
  if (!socket) return socket.error().within(fmt::format("cannot listen on {} (UDP)", to_string(address)));
  return std::make_unique<UdpListener>(loop, std::move(*socket), std::move(handler));
}

}  // namespace berth::net
