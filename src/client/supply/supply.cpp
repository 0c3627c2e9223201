#include "client/supply/supply.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>
#include <openssl/sha.h>

#include "client/supply/identity_keeper.hpp"

namespace berth::client {

bool needs_supplies(const Task& task) {
  return !task.templates.empty() || !identities_needed(task).empty();
}

std::string digest_of(std::string_view content, uint64_t seed) {
  const std::string salted = fmt::format("{}:{}", seed, content);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> sum{};
  SHA256(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(), sum.data());
  return fmt::format("{:02x}", fmt::join(sum.begin(), sum.begin() + sum.size() / 2, ""));
}

Supplies changed_supplies(Supplies supplies, const StringMap& given) {
  std::erase_if(supplies, [&](const Supply& supply) {
    const auto known = given.find(supply.key);
    return known == given.end() || known->second == supply.digest || supply.change_mode.empty() ||
           supply.change_mode == "noop";
  });
  return supplies;
}

std::string describe_change(const Supplies& changed) {
  std::string text = changed.front().subject;
  text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  if (changed.size() == 1) return text + " has changed";
  const std::string others =
      changed.size() == 2 ? changed.back().subject : fmt::format("{} more", changed.size() - 1);
  return fmt::format("{} and {} have changed", text, others);
}

StringMap used_by_services(const Task& task, const StringMap& variables) {
  StringMap used;
  if (task.services.empty() || variables.empty()) return used;
  const std::string written = to_json(Task{.services = task.services});
  for (const auto& [name, value] : variables) {
    if (written.find("${" + name + "}") != std::string::npos) used[name] = value;
  }
  return used;
}

StringMap appearing_in(const RawJson& config, StringMap variables) {
  std::erase_if(variables, [&](const auto& variable) {
    const std::string json = to_json(variable.second);
    return variable.second.empty() || config.text.find(json.substr(1, json.size() - 2)) == std::string::npos;
  });
  return variables;
}

std::string conceal(std::string message, const StringMap& variables) {
  // A shorter one is hardly a secret, and is likely to be part of some word.
  constexpr size_t shortest = 4;
  std::vector<std::pair<std::string, std::string>> longest_first(variables.begin(), variables.end());
  std::ranges::sort(longest_first, std::greater(), [](const auto& entry) { return entry.second.size(); });
  for (const auto& [name, value] : longest_first) {
    if (value.size() < shortest) break;
    const std::string reference = "${" + name + "}";
    const std::string quoted = quote(value);
    message = replace_all(message, value, reference);
    message = replace_all(message, quoted, quote(reference));
    message = replace_all(message, quoted.substr(1, quoted.size() - 2), reference);
  }
  return message;
}

}  // namespace berth::client
