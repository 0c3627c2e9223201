#pragma once

namespace berth {

[[noreturn]] void assertion_failed(const char* condition, const char* file, int line);

}  // namespace berth

// For bugs only, and on in every build. Bad input gets an Error instead.
#define BERTH_ASSERT(condition) \
  ((condition) ? void() : ::berth::assertion_failed(#condition, __FILE_NAME__, __LINE__))
