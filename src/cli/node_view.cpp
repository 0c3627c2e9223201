#include "cli/node_view.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "base/text.hpp"
#include "cli/alloc_view.hpp"
#include "cli/plugin_view.hpp"

namespace berth::cli {
namespace {

template <class Mapping>
typename Mapping::mapped_type value_or_default(const Mapping& mapping, const std::string& key) {
  const auto found = mapping.find(key);
  return found == mapping.end() ? typename Mapping::mapped_type{} : found->second;
}

std::string detected_drivers(const Node& node) {
  std::vector<std::string> names;
  for (const auto& [name, driver] : node.drivers) {
    if (driver.detected) names.push_back(driver.healthy ? name : name + " (unhealthy)");
  }
  return join(names, ",");
}

Pairs node_facts(const Node& node) {
  Pairs facts = {
      {"ID", node.id},
      {"Name", node.name},
      {"Node Pool", node.node_pool},
      {"Class", node.node_class},
      {"DC", node.datacenter},
      {"Drain", node.drain_strategy ? "true; " + describe_drain(node) : true_or_false(node.drain)},
      {"Eligibility", to_string(node.scheduling_eligibility)},
      {"Status", to_string(node.status)},
  };
  if (!node.status_description.empty()) facts.emplace_back("Status Description", node.status_description);
  std::vector<std::string> networks;
  for (const auto& [name, network] : node.host_networks) {
    networks.push_back(name);
  }
  facts.emplace_back("CSI Controllers", plugin_names(node.csi_controller_plugins));
  facts.emplace_back("CSI Drivers", plugin_names(node.csi_node_plugins));
  facts.emplace_back("Host Volumes", join(std::views::keys(node.host_volumes), ","));
  facts.emplace_back("Host Networks", join(networks, ","));
  return facts;
}

Section host_volumes(const Node& node) {
  std::vector<Row> rows = {{"Name", "ReadOnly", "Source"}};
  for (const auto& [name, volume] : node.host_volumes) {
    rows.push_back({name, true_or_false(volume.read_only), volume.path});
  }
  return {"Host Volumes", table(rows)};
}

Section drivers(const Node& node) {
  std::vector<Row> rows = {{"Driver", "Detected", "Healthy", "Message", "Time"}};
  for (const auto& [name, driver] : node.drivers) {
    rows.push_back({name, true_or_false(driver.detected), true_or_false(driver.healthy),
                    driver.health_description, format_time(driver.update_time)});
  }
  return {"Drivers", table(rows)};
}

Section events(const Node& node, const View& view) {
  std::vector<Row> rows = {{"Time", "Subsystem", "Message", "Details"}};
  for (auto event = node.events.rbegin(); event != node.events.rend(); ++event) {
    std::vector<std::string> details;
    for (const auto& [key, value] : event->details) {
      details.push_back(fmt::format("{}: {}", key, value));
    }
    rows.push_back({format_time(event->timestamp), event->subsystem, event->message, join(details, ", ")});
  }
  if (!view.verbose) std::ranges::for_each(rows, [](Row& row) { row.pop_back(); });
  return {"Node Events", table(rows)};
}

// The most that the tasks need at one time: those that run only before or after the main ones do not add to
// them.
template <class Amount>
int64_t peak_of(const Allocation& alloc, const Amount& amount_of) {
  const TaskGroup* group = alloc.job ? find_group(*alloc.job, alloc.task_group) : nullptr;
  int64_t throughout = 0;
  std::map<std::string, int64_t> by_stage;
  for (const auto& [name, resources] : alloc.allocated_resources->tasks) {
    const Task* task = group != nullptr ? find_task(*group, name) : nullptr;
    const TaskLifecycle lifecycle =
        task != nullptr ? task->lifecycle.value_or(TaskLifecycle{}) : TaskLifecycle{};
    const bool prestart_sidecar = lifecycle.hook == "prestart" && lifecycle.sidecar;
    (prestart_sidecar ? throughout : by_stage[lifecycle.hook]) += amount_of(resources);
  }
  return throughout +
         std::max({by_stage["prestart"], by_stage[""] + by_stage["poststart"], by_stage["poststop"]});
}

Section allocated_resources(const Node& node, std::span<const Allocation> allocs) {
  int64_t cpu = 0;
  int64_t memory = 0;
  int64_t disk = 0;
  int count = 0;
  for (const Allocation& alloc : allocs) {
    if (has_ended(alloc) || !alloc.allocated_resources) continue;
    cpu += peak_of(alloc, [](const AllocatedTask& task) { return task.cpu.cpu_shares; });
    memory += peak_of(alloc, [](const AllocatedTask& task) { return task.memory.memory_mb; });
    disk += alloc.allocated_resources->shared.disk_mb;
    ++count;
  }
  const NodeResources& total = node.node_resources;
  const ReservedResources& reserved = node.reserved_resources;
  const Row shares = {
      fmt::format("{}/{} MHz", cpu, total.cpu.cpu_shares - reserved.cpu.cpu_shares),
      format_megabytes(memory) + "/" + format_megabytes(total.memory.memory_mb - reserved.memory.memory_mb),
      format_megabytes(disk) + "/" + format_megabytes(total.disk.disk_mb - reserved.disk.disk_mb),
      node.node_max_allocs > 0 ? fmt::format("{}/{}", count, node.node_max_allocs) : std::to_string(count)};
  return {"Allocated Resources", table({{"CPU", "Memory", "Disk", "Alloc Count"}, shares})};
}

Section allocations(std::span<const Allocation> allocs, const View& view) {
  std::vector<AllocationStub> rows;
  for (const Allocation& alloc : allocs) {
    rows.push_back({.id = alloc.id,
                    .eval_id = alloc.eval_id,
                    .node_id = alloc.node_id,
                    .node_name = alloc.node_name,
                    .job_version = alloc.job ? alloc.job->version.value_or(0) : 0,
                    .task_group = alloc.task_group,
                    .desired_status = alloc.desired_status,
                    .client_status = alloc.client_status,
                    .create_time = alloc.create_time,
                    .modify_time = alloc.modify_time});
  }
  return {"Allocations", allocation_table(rows, view)};
}

}  // namespace

std::string describe_drain(const Node& node) {
  const DrainStrategy strategy = node.drain_strategy.value_or(DrainStrategy());
  std::string text = strategy.deadline < 0s ? "force drain" : "no deadline";
  if (strategy.deadline > 0s) text = format_time(strategy.force_deadline) + " deadline";
  return strategy.ignore_system_jobs ? text + "; ignoring system jobs" : text;
}

std::string node_table(std::span<const NodeStub> nodes, const View& view, const NodeColumns& columns) {
  std::vector<Pairs> records;
  for (const NodeStub& node : nodes) {
    Pairs& row = records.emplace_back();
    row.emplace_back("ID", view.id(node.id));
    row.emplace_back("Node Pool", node.node_pool);
    row.emplace_back("DC", node.datacenter);
    row.emplace_back("Name", node.name);
    row.emplace_back("Class", node.node_class);
    if (columns.os) row.emplace_back("OS", value_or_default(node.attributes, "os.name"));
    if (view.verbose) row.emplace_back("Address", node.address);
    if (view.verbose) row.emplace_back("Version", node.version);
    row.emplace_back("Drain", true_or_false(node.drain));
    row.emplace_back("Eligibility", to_string(node.scheduling_eligibility));
    row.emplace_back("Status", to_string(node.status));
    if (columns.running_allocs)
      row.emplace_back("Running Allocs", std::to_string(value_or_default(*columns.running_allocs, node.id)));
  }
  return table_of_records(records);
}

Report node_report(const Node& node, std::span<const Allocation> allocs, const View& view,
                   const NodeUsage& usage) {
  Pairs facts = node_facts(node);
  if (!view.verbose) facts.emplace_back("Driver Status", detected_drivers(node));
  if (usage.host) facts.emplace_back("Uptime", format_duration(std::chrono::seconds(usage.host->uptime)));
  Report report = {{.body = key_values(facts)}};
  if (view.verbose && !node.host_volumes.empty()) report.push_back(host_volumes(node));
  if (view.verbose) report.push_back(drivers(node));
  report.insert(report.end(), {events(node, view), allocated_resources(node, allocs)});
  std::ranges::move(node_usage_report(node, usage), std::back_inserter(report));
  report.push_back(allocations(allocs, view));
  if (view.verbose) {
    report.push_back({"Attributes", key_values({node.attributes.begin(), node.attributes.end()})});
    if (!node.meta.empty()) report.push_back({"Meta", key_values({node.meta.begin(), node.meta.end()})});
  }
  return report;
}

Report short_node_report(const Node& node, std::span<const Allocation> allocs, const View& view) {
  Pairs facts = node_facts(node);
  facts.emplace_back("Drivers", detected_drivers(node));
  return {{.body = key_values(facts)}, allocations(allocs, view)};
}

}  // namespace berth::cli
