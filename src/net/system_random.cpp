#include "net/system_random.hpp"

#include <cerrno>
#include <utility>

#include <sys/random.h>

#include "base/assert.hpp"

namespace berth::net {

uint64_t SystemRandom::next() {
  while (left_ == 0) {
    const ssize_t got = getrandom(words_.data(), sizeof words_, 0);
    BERTH_ASSERT(got >= 0 || errno == EINTR);
    if (got > 0) left_ = static_cast<size_t>(got) / sizeof(uint64_t);
  }
  // Bits that became a secret do not stay behind.
  return std::exchange(words_[--left_], 0);
}

}  // namespace berth::net
