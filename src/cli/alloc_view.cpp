#include "cli/alloc_view.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/text.hpp"

namespace berth::cli {
namespace {

const TaskGroup* group_if_known(const Allocation& alloc) {
  return alloc.job ? find_group(*alloc.job, alloc.task_group) : nullptr;
}

// "prestart", "prestart sidecar", "main", "poststart" and so on.
std::string lifecycle_of(const Allocation& alloc, const std::string& task_name) {
  const TaskGroup* group = group_if_known(alloc);
  const Task* task = group != nullptr ? find_task(*group, task_name) : nullptr;
  if (task == nullptr || !task->lifecycle) return "main";
  return task->lifecycle->hook + (task->lifecycle->sidecar ? " sidecar" : "");
}

// In the order in which they run.
std::vector<std::string> task_names(const Allocation& alloc) {
  std::vector<std::string> names;
  if (!alloc.task_states) return names;
  for (const std::string_view stage : {"prestart", "main", "poststart", "poststop"}) {
    for (const auto& [name, state] : *alloc.task_states) {
      if (lifecycle_of(alloc, name).starts_with(stage)) names.push_back(name);
    }
  }
  return names;
}

std::string time_or_never(const std::optional<Timestamp>& time) {
  return format_time(time.value_or(Timestamp{}));
}

std::string describe(const TaskEvent& event) {
  return event.display_message.empty() ? event.message : event.display_message;
}

std::string health_text(std::optional<bool> healthy) {
  if (!healthy) return "unset";
  return *healthy ? "healthy" : "unhealthy";
}

Section allocation_facts(const Allocation& alloc, const View& view) {
  Pairs facts = {
      {"ID", alloc.id},
      {"Eval ID", view.id(alloc.eval_id)},
      {"Name", alloc.name},
      {"Node ID", view.id(alloc.node_id)},
      {"Node Name", alloc.node_name},
      {"Job ID", alloc.job_id},
      {"Job Version", alloc.job ? std::to_string(alloc.job->version.value_or(0)) : ""},
      {"Client Status", to_string(alloc.client_status)},
      {"Client Description", alloc.client_description},
      {"Desired Status", to_string(alloc.desired_status)},
      {"Desired Description", alloc.desired_description},
      {"Created", view.when(alloc.create_time)},
      {"Modified", view.when(alloc.modify_time)},
  };
  if (!alloc.deployment_id.empty()) {
    facts.emplace_back("Deployment ID", view.id(alloc.deployment_id));
    facts.emplace_back("Deployment Health", health_text(health_of(alloc)));
    if (is_canary(alloc)) facts.emplace_back("Canary", "true");
  }
  if (alloc.reschedule_tracker && !alloc.reschedule_tracker->events.empty()) {
    facts.emplace_back("Reschedule Attempts", std::to_string(alloc.reschedule_tracker->events.size()));
  }
  if (!alloc.preempted_by_allocation.empty())
    facts.emplace_back("Preempted By", view.id(alloc.preempted_by_allocation));
  if (!alloc.preempted_allocations.empty()) {
    std::vector<std::string> victims;
    for (const std::string& id : alloc.preempted_allocations) {
      victims.push_back(view.id(id));
    }
    facts.emplace_back("Preempted Allocations", join(victims, ","));
  }
  if (!alloc.next_allocation.empty()) {
    facts.emplace_back("Replacement Alloc ID", view.id(alloc.next_allocation));
  } else if (!alloc.followup_eval_id.empty()) {
    facts.emplace_back("Follow-up Eval ID", view.id(alloc.followup_eval_id));
  }
  if (view.verbose && alloc.metrics) {
    facts.emplace_back("Evaluated Nodes", std::to_string(alloc.metrics->nodes_evaluated));
    facts.emplace_back("Filtered Nodes", std::to_string(alloc.metrics->nodes_filtered));
    facts.emplace_back("Exhausted Nodes", std::to_string(alloc.metrics->nodes_exhausted));
    facts.emplace_back("Failures", std::to_string(alloc.metrics->coalesced_failures));
  }
  return {.body = key_values(facts)};
}

std::string host_and_port(const std::string& ip, int port) {
  return ip.find(':') == std::string::npos ? fmt::format("{}:{}", ip, port)
                                           : fmt::format("[{}]:{}", ip, port);
}

Section addresses(const AllocatedShared& shared) {
  std::set<std::string> static_labels;
  std::string mode;
  for (const NetworkResource& network : shared.networks) {
    if (network.mode != "host") mode = network.mode;
    for (const Port& port : network.reserved_ports) {
      static_labels.insert(port.label);
    }
  }
  std::vector<Row> rows = {{"Label", "Dynamic", "Address"}};
  for (const PortMapping& port : shared.ports) {
    const bool dynamic = !static_labels.contains(port.label);
    std::string address = host_and_port(port.host_ip, port.value);
    if (port.to > 0) address += fmt::format(" -> {}", port.to);
    rows.push_back({(dynamic ? "*" : "") + port.label, dynamic ? "yes" : "no", address});
  }
  return {
      mode.empty() ? "Allocation Addresses:" : fmt::format("Allocation Addresses (mode = {}):", quote(mode)),
      table(rows)};
}

std::string task_resources(const AllocatedTask& task, int64_t disk_mb, const ResourceUsage* used) {
  std::vector<std::string> ports;
  for (const NetworkResource& network : task.networks) {
    for (const auto* list : {&network.reserved_ports, &network.dynamic_ports}) {
      for (const Port& port : *list) {
        ports.push_back(fmt::format("{}: {}", port.label, host_and_port(network.ip, port.value)));
      }
    }
  }
  std::string cpu = fmt::format("{} MHz", task.cpu.cpu_shares);
  if (!task.cpu.reserved_cores.empty())
    cpu += fmt::format(" ({})", count_of(std::ssize(task.cpu.reserved_cores), "core"));
  std::string memory = format_megabytes(task.memory.memory_mb);
  if (task.memory.memory_max_mb > task.memory.memory_mb) {
    memory += fmt::format(" (max {})", format_megabytes(task.memory.memory_max_mb));
  }
  if (used != nullptr) {
    cpu = fmt::format("{:.0f}/{}", used->cpu_stats.total_ticks, cpu);
    memory = format_bytes(memory_in_use(used->memory_stats)) + "/" + memory;
  }
  return table(
      {{"CPU", "Memory", "Disk", "Addresses"}, {cpu, memory, format_megabytes(disk_mb), join(ports, ", ")}});
}

Section task_heading(const Allocation& alloc, const std::string& name, const TaskState& state,
                     const ResourceUsage* used) {
  const std::string lifecycle = lifecycle_of(alloc, name);
  Section section{
      .title = fmt::format("Task {}{} is \"{}\"", quote(name),
                           lifecycle == "main" ? "" : " (" + lifecycle + ")", to_string(state.state)),
      .body = "Task Resources:\n"};
  const AllocatedResources* resources = alloc.allocated_resources.get();
  if (resources != nullptr && resources->tasks.contains(name)) {
    section.body += task_resources(resources->tasks.at(name), resources->shared.disk_mb, used);
  } else {
    section.body += "<none>";
  }
  return section;
}

Section task_times(const TaskState& state) {
  return {"Task Events:", key_values({{"Started At", time_or_never(state.started_at)},
                                      {"Finished At", time_or_never(state.finished_at)},
                                      {"Total Restarts", std::to_string(state.restarts)},
                                      {"Last Restart", time_or_never(state.last_restart)}})};
}

Section recent_events(const TaskState& state) {
  std::vector<Row> rows = {{"Time", "Type", "Description"}};
  for (auto event = state.events.rbegin(); event != state.events.rend(); ++event) {
    rows.push_back({format_time(event->time), event->type, describe(*event)});
  }
  return {"Recent Events:", table(rows)};
}

Section placement_scores(const PlacementMetrics& metrics) {
  std::set<std::string> scorers;
  for (const NodeScore& node : metrics.score_meta_data) {
    for (const auto& [scorer, score] : node.scores) {
      scorers.insert(scorer);
    }
  }
  Row header = {"Node"};
  header.insert(header.end(), scorers.begin(), scorers.end());
  header.emplace_back("final score");
  std::vector<Row> rows = {header};
  for (const NodeScore& node : metrics.score_meta_data) {
    Row& row = rows.emplace_back(Row{node.node_id});
    for (const std::string& scorer : scorers) {
      row.push_back(fmt::format("{:.3g}", node.scores.contains(scorer) ? node.scores.at(scorer) : 0.0));
    }
    row.push_back(fmt::format("{:.3g}", node.norm_score));
  }
  return {"Placement Metrics", table(rows)};
}

// "Not Restarting" and the like follow from an earlier event, which says more.
const TaskEvent* telling_event(const TaskState& state) {
  const auto tells = [](const TaskEvent& event) {
    return event.type == "Terminated" || !event.driver_error.empty() || !event.setup_error.empty() ||
           !event.validation_error.empty() || (event.fails_task && event.type != "Not Restarting");
  };
  const auto found = std::find_if(state.events.rbegin(), state.events.rend(), tells);
  if (found != state.events.rend()) return &*found;
  return state.events.empty() ? nullptr : &state.events.back();
}

// Why a task that runs was found unhealthy, if it was.
const TaskEvent* verdict_on(const TaskState& state) {
  const auto found = std::find_if(state.events.rbegin(), state.events.rend(),
                                  [](const TaskEvent& event) { return event.type == "Alloc Unhealthy"; });
  return found == state.events.rend() ? nullptr : &*found;
}

const TaskEvent* volume_wait_of(const AllocationStub& alloc) {
  const bool is_to_start =
      alloc.client_status == ClientStatus::pending && alloc.desired_status == DesiredStatus::run;
  if (!is_to_start || !alloc.task_states) return nullptr;
  for (const auto& [name, state] : *alloc.task_states) {
    if (!state.events.empty() && state.events.back().type == "CSI Volume") return &state.events.back();
  }
  return nullptr;
}

}  // namespace

std::string allocation_table(std::span<const AllocationStub> allocs, const View& view) {
  if (allocs.empty()) return "No allocations placed";
  Row header = view.verbose ? Row{"ID", "Eval ID", "Node ID", "Node Name"} : Row{"ID", "Node ID"};
  header.insert(header.end(), {"Task Group", "Version", "Desired", "Status", "Created", "Modified"});
  std::vector<Row> rows = {header};
  for (const AllocationStub& alloc : allocs) {
    Row& row = rows.emplace_back(view.verbose ? Row{alloc.id, alloc.eval_id, alloc.node_id, alloc.node_name}
                                              : Row{view.id(alloc.id), view.id(alloc.node_id)});
    row.insert(row.end(),
               {alloc.task_group, std::to_string(alloc.job_version), to_string(alloc.desired_status),
                to_string(alloc.client_status), view.when(alloc.create_time), view.when(alloc.modify_time)});
  }
  return table(rows);
}

Report allocation_report(const Allocation& alloc, const View& view, const AllocUsage& usage) {
  Report report = {allocation_facts(alloc, view)};
  if (alloc.allocated_resources && !alloc.allocated_resources->shared.ports.empty()) {
    report.push_back(addresses(alloc.allocated_resources->shared));
  }
  for (const std::string& name : task_names(alloc)) {
    const TaskState& state = alloc.task_states->at(name);
    const ResourceUsage* used = usage.tasks.contains(name) ? &usage.tasks.at(name).resource_usage : nullptr;
    report.push_back(task_heading(alloc, name, state, used));
    if (used != nullptr && usage.detailed)
      std::ranges::move(task_usage_details(*used), std::back_inserter(report));
    report.insert(report.end(), {task_times(state), recent_events(state)});
  }
  if (view.verbose && alloc.metrics && !alloc.metrics->score_meta_data.empty()) {
    report.push_back(placement_scores(*alloc.metrics));
  }
  return report;
}

Report short_allocation_report(const Allocation& alloc, const View& view) {
  const Pairs facts = {{"ID", alloc.id},
                       {"Name", alloc.name},
                       {"Created", view.when(alloc.create_time)},
                       {"Modified", view.when(alloc.modify_time)}};
  std::vector<Row> rows = {{"Name", "State", "Last Event", "Time", "Lifecycle"}};
  for (const std::string& name : task_names(alloc)) {
    const TaskState& state = alloc.task_states->at(name);
    const TaskEvent last = state.events.empty() ? TaskEvent{} : state.events.back();
    rows.push_back(
        {name, to_string(state.state), last.type, format_time(last.time), lifecycle_of(alloc, name)});
  }
  return {{.body = key_values(facts)}, {"Tasks", table(rows)}};
}

std::vector<std::string> task_troubles(const AllocationStub& alloc, const View& view) {
  std::vector<std::string> lines;
  if (!alloc.task_states) return lines;
  for (const auto& [name, state] : *alloc.task_states) {
    const TaskEvent* event = state.failed || state.restarts > 0 ? telling_event(state) : verdict_on(state);
    if (event == nullptr) continue;
    lines.push_back(single_line(fmt::format("Allocation {}, task {}: {}: {}", quote(view.id(alloc.id)),
                                            quote(name), event->type, describe(*event))));
  }
  return lines;
}

std::vector<std::string> volume_waits(std::span<const AllocationStub> allocs, const View& view) {
  constexpr size_t most_lines = 5;
  std::vector<std::string> lines;
  for (const AllocationStub& alloc : allocs) {
    const TaskEvent* event = volume_wait_of(alloc);
    if (event == nullptr) continue;
    lines.push_back(
        single_line(fmt::format("Allocation {}: {}", quote(view.id(alloc.id)), describe(*event))));
    if (lines.size() == most_lines) break;
  }
  return lines;
}

std::string file_table(std::span<const FileInfo> files, FileColumns columns) {
  std::vector<Row> rows = {{"Mode", "Size", "Modified Time", "Content Type", "Name"}};
  for (const FileInfo& file : files) {
    rows.push_back({file.file_mode, columns.exact_sizes ? std::to_string(file.size) : format_bytes(file.size),
                    format_time(file.mod_time), file.content_type, file.name + (file.is_dir ? "/" : "")});
  }
  if (!columns.content_type) std::ranges::for_each(rows, [](Row& row) { row.erase(row.begin() + 3); });
  return table(rows);
}

}  // namespace berth::cli
