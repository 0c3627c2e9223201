#pragma once

#include <cstdint>
#include <string>

namespace berth::peers {

// Where the leader is, as one server sees it.
struct Seat {
  enum class Kind : uint8_t {
    alone,      // This server has the state to itself.
    here,       // It leads.
    elsewhere,  // Another leads, and answers.
    vacant,
  };
  Kind kind = Kind::alone;
  std::string server_id;
  std::string rpc_address;
  uint64_t term = 0;
  bool operator==(const Seat&) const = default;
};

}  // namespace berth::peers
