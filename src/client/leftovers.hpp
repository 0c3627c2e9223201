#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "drivers/driver.hpp"

namespace berth::client {

// Ends and forgets the runs that no stored allocation accounts for: after a crash just before one was
// to be forgotten, or because the state was damaged.
class Leftovers {
 public:
  // `all_gone` runs later, and only if there were any.
  void clear(const std::vector<drivers::Driver*>& drivers, const std::set<std::string>& accounted_for,
             const std::function<void()>& all_gone);

  bool any() const { return !runs_.empty(); }

 private:
  std::map<std::string, std::unique_ptr<drivers::Run>> runs_;
};

}  // namespace berth::client
