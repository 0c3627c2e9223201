#pragma once

#include <map>
#include <memory>
#include <string>

#include "client/supply/context.hpp"

namespace berth::client {

class TaskSupplies;

// Holds the supplies of one allocation's tasks, each for as long as its task needs them.
class SupplyKeeper {
 public:
  SupplyKeeper(Surroundings surroundings, SupplyOwner& owner);
  ~SupplyKeeper();

  // Call it with each change of the allocation or its state. It changes nothing at once.
  void follow(const Ref<Allocation>& alloc);

  // Null for a task that needs none, and on a node that cannot give any. It lasts at least as long as the
  // run.
  TaskSupplies* of(const Ref<Allocation>& alloc, const Task& task);

  // Those from its templates that its services refer to.
  StringMap service_variables(const std::string& task) const;
  std::string without_secrets(const std::string& task, std::string message) const;

 private:
  Surroundings surroundings_;
  SupplyOwner& owner_;
  std::map<std::string, std::unique_ptr<TaskSupplies>> by_task_;
  Subscription sweep_;
};

}  // namespace berth::client
