#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.hpp"

// What a client says to its voucher, on that one's HTTP port. Both prove that they have the ward's key, so
// the exchange needs no token and no server, and is of no use to whoever overhears it.
namespace berth::protocol {

inline constexpr std::string_view vouch_path = "/v1/client/vouch";

struct VouchRequest {
  std::string voucher_id;
  std::string ward_id;  // Empty if the caller only wants to know that it gets through.
  uint64_t epoch = 0;
  std::string nonce;
  std::string proof;
};
BOOST_DESCRIBE_STRUCT(VouchRequest, (), (voucher_id, ward_id, epoch, nonce, proof))

struct VouchReply {
  std::string proof;
};
BOOST_DESCRIBE_STRUCT(VouchReply, (), (proof))

// The ward and the servers can work it out. It tells the voucher nothing of the secret.
std::string ward_key(std::string_view ward_secret, std::string_view voucher_id, uint64_t epoch);

std::string proof_of_asking(std::string_view key, std::string_view nonce);
std::string proof_of_vouching(std::string_view key, std::string_view nonce);

// Takes as long wherever they differ.
bool is_same_proof(std::string_view given, std::string_view expected);

}  // namespace berth::protocol
