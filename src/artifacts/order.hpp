#pragma once

#include <string>
#include <string_view>

#include "artifacts/settings.hpp"
#include "base/result.hpp"
#include "client/artifacts.hpp"

// Between the agent and a fetching process. An order goes to its standard input, which keeps secrets out
// of its arguments. It exits with 0, and prints `in_memory_answer` if that applies; or it prints why it
// failed.
namespace berth::artifacts {

inline constexpr std::string_view fetch_command = "fetch-artifact";
inline constexpr std::string_view in_memory_answer = "in memory";

struct Order {
  client::ArtifactRequest request;
  Settings settings;
};

std::string write_order(const Order& order);
Result<Order> read_order(std::string_view text);

}  // namespace berth::artifacts
