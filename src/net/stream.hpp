#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <system_error>

#include "net/address.hpp"

namespace berth::net {

// A connection as HTTP and WebSocket see it, whatever lies beneath: TCP, or a layer over TCP.
//
// One read and one write may be under way. Each `done` runs later, on the loop, and with an error
// if the stream is closed first. Buffers must last until then.
class Stream {
 public:
  using Done = std::function<void(std::error_code error, size_t bytes)>;
  using Pieces = std::array<std::string_view, 4>;

  virtual ~Stream() = default;

  // No bytes and no error: the peer has finished sending.
  virtual void read_some(std::span<char> buffer, Done done) = 0;
  virtual void write_some(const Pieces& pieces, Done done) = 0;

  // The peer reads an end, and may still send.
  virtual void finish_sending() = 0;
  virtual void close() = 0;
  // Closes so that the peer reads an error, not an end.
  virtual void break_off() = 0;

  virtual const HostPort& peer() const = 0;
};

// Takes a connection that was just accepted, and gives the stream to serve it on, or null to turn it away.
using Door = std::function<std::unique_ptr<Stream>(std::unique_ptr<Stream>)>;

}  // namespace berth::net
