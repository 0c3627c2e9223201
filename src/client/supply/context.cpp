#include "client/supply/context.hpp"

#include "client/task_variables.hpp"

namespace berth::client {

void SupplyContext::amend(const std::function<void(SupplyRecord&)>& change) const {
  owner.amend(task.name, [&](TaskRecord& record) { change(*record.supplies); });
}

Variables SupplyContext::variables(const StringMap& tokens) const {
  Allocation present = owner.allocation();
  if (const auto& network = owner.state().network) present.network_status = share(*network);
  return task_variables(around, present, find_task(group_of(present), task.name), tokens);
}

}  // namespace berth::client
