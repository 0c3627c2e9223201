#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/task.hpp"

// What a change to a task's supplies calls for. Pure.
namespace berth::client {

// A rendered template, an identity or a Vault token, as it is now.
struct Supply {
  std::string key;      // Stored, so it must never change.
  std::string subject;  // As in `the template "local/app.conf"`.
  std::string digest;
  std::string change_mode;
  std::string change_signal;
  std::optional<ChangeScript> change_script;
  Duration splay{};
  Timestamp file_time;  // When its file was written, if that is all that the task gets of it.
};
using Supplies = std::vector<Supply>;

bool needs_supplies(const Task& task);

std::string digest_of(std::string_view content, uint64_t seed);

// Those that the run has yet to be told of. It can be told only of one whose change_mode does something.
Supplies changed_supplies(Supplies supplies, const StringMap& given);

// "The template "a" and the Vault token have changed"
std::string describe_change(const Supplies& changed);

// Those of `variables` that the task's services refer to.
StringMap used_by_services(const Task& task, const StringMap& variables);

// Those of `variables` whose values are in a driver's resolved config.
StringMap appearing_in(const RawJson& config, StringMap variables);

// Puts ${NAME} in the place of each value of `variables` in a message.
std::string conceal(std::string message, const StringMap& variables);

}  // namespace berth::client
