#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <boost/endian/conversion.hpp>

// In a tree of a million IDs, a search spends its time fetching them from memory. So each entry keeps the
// *lead* of its key, which settles most comparisons.
namespace berth::store {

// The first bytes, as a number that sorts as they do.
inline uint64_t lead_of(std::string_view key) {
  std::array<unsigned char, sizeof(uint64_t)> bytes{};
  if (key.size() >= bytes.size()) {
    std::copy_n(key.data(), bytes.size(), bytes.data());  // Of a known length, it is one instruction.
  } else {
    std::ranges::copy(key, bytes.data());
  }
  return boost::endian::load_big_u64(bytes.data());
}

// The bytes that it was made of.
inline std::string text_of_lead(uint64_t lead) {
  std::array<unsigned char, sizeof(uint64_t)> bytes{};
  boost::endian::store_big_u64(bytes.data(), lead);
  return {bytes.begin(), std::ranges::find(bytes, 0)};
}

struct KeyHash : std::hash<std::string_view> {
  using is_transparent = void;
};

}  // namespace berth::store
