#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "model/allocation.hpp"

// The phrases that explanations share.
namespace berth::why {

// To the second below ten minutes, and to the minute above: "8s", "3m20s", "2h5m".
std::string roughly(Duration length);

// "in 8s", or "now" once the time has come.
std::string due(Timestamp time, Timestamp now);

std::string capitalized(std::string text);

// `allocation 5f3a09c1 on node "c1"`
std::string mention(const Allocation& alloc);

// A line for a shell, such as `berth alloc stop -namespace=dev 5f3a09c1`. `namespace_` may be empty.
std::string command(std::string_view words, std::string_view namespace_,
                    std::initializer_list<std::string> operands);

}  // namespace berth::why
