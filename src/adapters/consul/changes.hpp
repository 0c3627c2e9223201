#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "consul/registration.hpp"

// From what is wanted and what Consul holds to the calls that make them agree. All of it is pure.
namespace berth::consul {

// One of our services as Consul has it. Without a name, it may or may not be there.
struct Held {
  std::string name;
  ServiceDetails details;
  std::set<std::string> check_ids;  // Only ours: an operator's checks and maintenance marks are left alone.
};

// Both by the ID in Consul.
using Wanted = std::map<std::string, Registration, std::less<>>;
using Holdings = std::map<std::string, Held, std::less<>>;

struct Change {
  enum class Kind : uint8_t { remove_service, register_service, remove_check, report_script };
  Kind kind;
  std::string service_id;
  std::string check_id;  // Consul's for a check to remove, and as it was offered for a script.
  bool operator==(const Change&) const = default;
};

// Whether registering it again would add or change nothing.
bool is_in_place(const Registration& wanted, const Holdings& holdings);

// The most urgent first. A service is registered with its checks in one call, and keeps its old checks until
// it has the new, so it is never healthy for want of any.
std::vector<Change> changes_between(const Wanted& wanted, const Holdings& holdings);

}  // namespace berth::consul
