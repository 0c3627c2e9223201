#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "client/check_status.hpp"
#include "client/offered_service.hpp"

namespace berth::client {

// What a registry has just been seen to hold for one allocation. What is left out is not known yet.
struct RegistryReport {
  std::map<std::string, Status> services;      // By ID: it is registered, or why it could not be.
  std::map<std::string, CheckOutcome> checks;  // By ID, scripts among them.
};

// A catalogue outside the cluster, which is Consul. It runs every check but scripts. It is told what is
// wanted, and keeps trying until that is so. No call waits, and no callback runs inside one.
class ServiceRegistry {
 public:
  struct Callbacks {
    // Once, when the registry holds no other service of the allocation than those offered.
    std::function<void()> withdrawn;
    // After each attempt to register, and after each fresh look at the checks, changed or not: at least
    // about once a second, since check_restart counts on it. Never with check statuses from memory.
    std::function<void(const RegistryReport&)> observed;
  };

  virtual ~ServiceRegistry() = default;

  // All that the allocation offers from now on. It replaces the last offer, whose callbacks no longer run.
  // An allocation with an empty offer can be forgotten once its services are gone.
  virtual void offer(const std::string& alloc_id, std::vector<OfferedService> services,
                     Callbacks callbacks) = 0;

  // Once, when every restored allocation has made its offer. Whatever else this node has registered
  // is a stray. Nothing is sent to the registry before this.
  virtual void start(const std::string& node_id) = 0;

  // After each run of a script check, which is registered with a time to live. It may come before the
  // check is registered. Only the latest for each check matters.
  virtual void report_script(const std::string& alloc_id, const std::string& check_id,
                             CheckOutcome outcome) = 0;
};

}  // namespace berth::client
