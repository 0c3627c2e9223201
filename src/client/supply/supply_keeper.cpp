#include "client/supply/supply_keeper.hpp"

#include <utility>

#include "client/supply/task_supplies.hpp"

namespace berth::client {

SupplyKeeper::SupplyKeeper(Surroundings surroundings, SupplyOwner& owner)
    : surroundings_(surroundings), owner_(owner) {}

SupplyKeeper::~SupplyKeeper() = default;

void SupplyKeeper::follow(const Ref<Allocation>& alloc) {
  for (const Task& task : group_of(*alloc).tasks) {
    const TaskRecord& record = owner_.state().tasks.at(task.name);
    const bool is_alive =
        record.step == TaskStep::running && record.run_boot_id == surroundings_.dependencies.boot_id;
    if (!is_alive && !by_task_.contains(task.name)) continue;
    if (TaskSupplies* const supplies = of(alloc, task)) supplies->follow();
    if (record.step != TaskStep::dead) continue;
    sweep_ = surroundings_.executor().after(0s, [this] {
      std::erase_if(by_task_, [this](const auto& entry) {
        return owner_.state().tasks.at(entry.first).step == TaskStep::dead;
      });
    });
  }
}

TaskSupplies* SupplyKeeper::of(const Ref<Allocation>& alloc, const Task& task) {
  if (!needs_supplies(task) || surroundings_.dependencies.task_files == nullptr) return nullptr;
  std::unique_ptr<TaskSupplies>& supplies = by_task_[task.name];
  if (!supplies) supplies = std::make_unique<TaskSupplies>(SupplyContext{surroundings_, owner_, alloc, task});
  return supplies.get();
}

StringMap SupplyKeeper::service_variables(const std::string& task) const {
  const auto supplies = by_task_.find(task);
  return supplies == by_task_.end() ? StringMap() : supplies->second->service_variables();
}

std::string SupplyKeeper::without_secrets(const std::string& task, std::string message) const {
  const auto supplies = by_task_.find(task);
  return supplies == by_task_.end() ? message : supplies->second->without_secrets(std::move(message));
}

}  // namespace berth::client
