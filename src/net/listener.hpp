#pragma once

#include <cstdint>

namespace berth::net {

// A listening socket. Destroying it closes that, and the connections that it still owns.
class Listener {
 public:
  virtual ~Listener() = default;

  // The port in use, which the kernel chose if 0 was asked for.
  virtual uint16_t port() const = 0;
};

}  // namespace berth::net
