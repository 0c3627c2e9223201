#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/random.hpp"

namespace berth::net {

// The kernel's random bits, fit for secrets. For one thread.
class SystemRandom final : public Random {
 public:
  SystemRandom() = default;
  // A copy would repeat the bits in hand.
  SystemRandom(const SystemRandom&) = delete;
  SystemRandom& operator=(const SystemRandom&) = delete;

  uint64_t next() override;

 private:
  std::array<uint64_t, 32> words_{};
  size_t left_ = 0;
};

}  // namespace berth::net
