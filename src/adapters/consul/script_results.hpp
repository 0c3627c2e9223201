#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "client/check_status.hpp"
#include "consul/changes.hpp"

namespace berth::consul {

// The latest result of each script check, and whether Consul has it. A check is named as it was offered.
class ScriptResults {
 public:
  void put(const std::string& service_id, const std::string& check_id, client::CheckOutcome outcome);

  // Of checks that are registered, those that have waited longest first.
  std::vector<Change> unsent(const Wanted& wanted, const Holdings& holdings) const;

  // The body for /v1/agent/check/update. The result then counts as sent.
  std::string take(const Change& change);
  // For a service that Consul may have forgotten.
  void send_again(const std::string& service_id);

  void keep_only(const Wanted& wanted);

 private:
  struct Latest {
    client::CheckOutcome outcome;
    uint64_t turn = 0;  // Zero once it is sent.
  };

  std::map<std::string, std::map<std::string, Latest>> by_service_;
  uint64_t turns_ = 0;
};

}  // namespace berth::consul
