#pragma once

#include <cstdint>
#include <string>

namespace berth {

// A source of random bits. Always passed in, so that a seed can replay a run.
class Random {
 public:
  virtual ~Random() = default;
  virtual uint64_t next() = 0;

  // In [0, bound). `bound` must not be zero.
  uint64_t below(uint64_t bound);

  // In the form 8-4-4-4-12, as Nomad's IDs are.
  std::string uuid();
};

// Repeatable, and no good for secrets.
class SeededRandom final : public Random {
 public:
  explicit SeededRandom(uint64_t seed) : state_(seed) {}
  uint64_t next() override;

 private:
  uint64_t state_;
};

// The first eight characters, by which people know an ID.
inline std::string short_id(const std::string& id) {
  return id.substr(0, 8);
}

}  // namespace berth
