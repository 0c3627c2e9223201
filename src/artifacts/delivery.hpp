#pragma once

#include <optional>
#include <string>

#include "artifacts/order.hpp"
#include "artifacts/tree.hpp"
#include "base/result.hpp"
#include "client/artifacts.hpp"

namespace berth::artifacts {

// For a task's `user`, which for a container may be numbers, as in "1000:1000". Nothing for "".
Result<std::optional<Owner>> find_owner(const std::string& user);

// Fetches, checks and unpacks an artifact out of the tasks' sight, and only then moves it into place.
// It blocks, and changes the process's environment.
Result<client::Fetched> deliver(const Order& order, std::optional<Owner> owner);

}  // namespace berth::artifacts
