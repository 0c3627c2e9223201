#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plugin_roles.hpp"
#include "why/chain.hpp"

// The families of causes, one to a file. Each leads on to the others, and gives an empty chain if it finds
// nothing to tell.
namespace berth::why {

// jobs.cpp
Chain trace(Inquiry& inquiry, const Job& job);

// launches.cpp: why nothing of the job has been started.
Chain trace_launch(Inquiry& inquiry, const Job& job);

// placement.cpp
Chain trace_placement(Inquiry& inquiry, const Job& job);

// unfit_nodes.cpp: what the nodes show of one of the scheduler's objections.
struct Unplaced {
  const Job& job;
  const TaskGroup& group;
  std::string objection;
};
Chain trace_shortage(Inquiry& inquiry, const Unplaced& unplaced);
Chain trace_port(Inquiry& inquiry, const Unplaced& unplaced);
Chain trace_constraint(Inquiry& inquiry, const Unplaced& unplaced);
Chain trace_driver(Inquiry& inquiry, const Unplaced& unplaced);
// Those to the nodes that take work, whatever room they have. Each with the number of nodes.
Map<int> objections_to(const store::State& state, const Job& job, const TaskGroup& group);
// A node that would do if it took work.
Chain trace_absent_node(Inquiry& inquiry, const Unplaced& unplaced);

// deployments.cpp
Chain trace(Inquiry& inquiry, const Deployment& deployment);
// When a running one gives up, as a sentence. Empty if it has no deadline.
std::string deadline_of(const Deployment& deployment, Timestamp now);

// allocations.cpp
Chain trace(Inquiry& inquiry, const Allocation& alloc);
Chain trace_worst(Inquiry& inquiry, const std::vector<Ref<Allocation>>& allocs);
// What was wrong with its tasks, whether or not it still runs.
Chain trace_fault(Inquiry& inquiry, const Allocation& alloc);
// For a lost one whose replacement waits out its `stop_on_client_after`.
std::optional<Timestamp> delayed_replacement_of(const store::State& state, const Allocation& alloc);

// tasks.cpp
Chain trace_tasks(Inquiry& inquiry, const Allocation& alloc);

// health.cpp
Chain trace_health(Inquiry& inquiry, const Allocation& alloc);

// volumes.cpp
Chain trace(Inquiry& inquiry, const CsiVolume& volume);
Chain trace(Inquiry& inquiry, const HostVolume& volume);
Chain trace_intent(Inquiry& inquiry, const CsiVolume& volume);

// claims.cpp
Chain trace(Inquiry& inquiry, const CsiClaim& claim);

// volume_calls.cpp: the calls to a plugin that fail or are slow.
Chain trace_mount(Inquiry& inquiry, const CsiClaim& claim);
Chain trace(Inquiry& inquiry, const CsiAttachment& attachment);
// Tells in `step` how a call has failed and when it is repeated. `call` is as in `Creating volume "db"`.
Step with_setback(Step step, std::string_view call, const Setback& setback, Timestamp now);

// plugins.cpp
Chain trace(Inquiry& inquiry, const CsiPlugin& plugin);
// Both are empty while the plugin can serve. An empty `node_id` stands for any node.
Chain trace_node_plugin(Inquiry& inquiry, const std::string& plugin_id, const std::string& node_id);
Chain trace_controller(Inquiry& inquiry, const std::string& plugin_id);

// nodes.cpp
Chain trace(Inquiry& inquiry, const Node& node);
// Empty if it is ready.
Chain trace_silence(Inquiry& inquiry, const std::string& node_id);
// Why it takes no new work. Empty if it does.
Chain trace_refusal(Inquiry& inquiry, const Node& node);
Step unhealthy_driver(const Node& node, const std::string& name, const DriverInfo& driver);

// drains.cpp
Chain trace_drain(Inquiry& inquiry, const Node& node);

}  // namespace berth::why
