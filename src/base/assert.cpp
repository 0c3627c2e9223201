#include "base/assert.hpp"

#include <cstdio>
#include <cstdlib>

namespace berth {

void assertion_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "berth: bug at %s:%d: expected %s\n", file, line, condition);
  std::abort();
}

}  // namespace berth
