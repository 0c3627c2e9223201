#include "base/rendezvous.hpp"

#include "base/random.hpp"

namespace berth {

uint64_t rendezvous_rank(std::string_view key, std::string_view candidate) {
  // FNV-1a, since std::hash may change with an upgrade, and every choice with it.
  uint64_t hash = 0xcbf29ce484222325;
  for (const std::string_view part : {key, std::string_view("|"), candidate}) {
    for (const char byte : part) {
      hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
    }
  }
  return SeededRandom(hash).next();
}

}  // namespace berth
