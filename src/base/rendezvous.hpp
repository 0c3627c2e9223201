#pragma once

#include <cstdint>
#include <string_view>

namespace berth {

// Rendezvous hashing: `key` chooses the candidates of lowest rank. The same in every version and process.
uint64_t rendezvous_rank(std::string_view key, std::string_view candidate);

}  // namespace berth
