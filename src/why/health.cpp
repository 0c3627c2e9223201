#include <algorithm>
#include <ranges>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "model/consul_rules.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// Until then, a check that does not pass may only be waiting for its task to listen.
constexpr Duration warm_up_time = 30s;

Timestamp latest_start(const Allocation& alloc) {
  Timestamp latest = alloc.create_time;
  if (!alloc.task_states) return latest;
  for (const auto& [name, task] : *alloc.task_states) {
    latest = std::max(latest, task.started_at.value_or(latest));
  }
  return latest;
}

Chain trace_services(const Allocation& alloc, Timestamp now) {
  if (!alloc.services || is_terminal(alloc)) return {};
  const auto service = std::ranges::find(*alloc.services, false, &ServiceInstance::healthy);
  if (service == alloc.services->end()) return {};
  const bool is_warming_up = !health_of(alloc) && now - latest_start(alloc) < warm_up_time;
  return {{.about = about(alloc),
           .cause = "check_failing",
           .outlook = is_warming_up ? Outlook::waiting : Outlook::stuck,
           .text = fmt::format("Service {} of {} does not pass its checks.", quote(service->name),
                               mention(alloc)),
           .next = "The checks go on, and the service counts as healthy once they pass.",
           .advice = {{"Compare the checks' ports and paths with what the task serves.",
                       command("alloc checks", alloc.namespace_, {short_id(alloc.id)})}},
           .question = NodeQuestion{NodeQuestion::Kind::checks, alloc.node_id, alloc.id}}};
}

const TaskEvent* verdict_event(const Allocation& alloc) {
  if (!alloc.task_states) return nullptr;
  for (const auto& [name, task] : *alloc.task_states) {
    for (const TaskEvent& event : std::views::reverse(task.events)) {
      if (event.type == "Alloc Unhealthy") return &event;
    }
  }
  return nullptr;
}

Step judged_unhealthy(const Allocation& alloc) {
  const TaskEvent* event = verdict_event(alloc);
  const bool is_by_check = event != nullptr && event->message.starts_with("The check ");
  return {.about = about(alloc),
          .cause = is_by_check ? "check_failing" : "unhealthy",
          .outlook = Outlook::stuck,
          .text = fmt::format("{} was found unhealthy{}", capitalized(mention(alloc)),
                              event != nullptr ? ": " + event->message : "."),
          .advice = {
              {"Put that right or, if it only needs longer, raise healthy_deadline in the update block."}}};
}

Step on_probation(const Allocation& alloc, Timestamp now) {
  Step step{.about = about(alloc), .cause = "proving_health"};
  const std::optional<UpdateStrategy>& update = group_of(alloc).update;
  if (!update || update->health_check == "manual") {
    step.text = fmt::format("{} runs, and waits for its health to be set through the API.",
                            capitalized(mention(alloc)));
    return step;
  }
  const Duration needed = update->min_healthy_time.value_or(0s);
  step.text = fmt::format("{} runs, and has yet to be healthy for its min_healthy_time of {}.",
                          capitalized(mention(alloc)), format_duration(needed));
  // The results of Consul's checks do not reach the servers.
  const Timestamp since = std::max(latest_start(alloc), alloc.modify_time);
  if (update->health_check == "checks" && has_consul_services(group_of(alloc)) &&
      now - since - warm_up_time > needed) {
    step.outlook = Outlook::stuck;
    step.advice = {{"That is overdue: look at its checks in Consul."}};
  }
  return step;
}

}  // namespace

Chain trace_health(Inquiry& inquiry, const Allocation& alloc) {
  if (Chain services = trace_services(alloc, inquiry.now); !services.empty()) return services;
  if (health_of(alloc) == true) return {};
  // Outside a rollout, an old verdict holds nothing up.
  const Ref<Deployment> deployment = inquiry.state.find<Deployment>(alloc.deployment_id);
  if (!deployment || (!is_active(*deployment) && deployment->status != DeploymentStatus::failed)) return {};
  // Failing makes it unhealthy too, which explains nothing.
  if (alloc.client_status == ClientStatus::failed && verdict_event(alloc) == nullptr) return {};
  if (health_of(alloc) == false) return {judged_unhealthy(alloc)};
  if (!is_active(*deployment) || is_terminal(alloc)) return {};
  return {on_probation(alloc, inquiry.now)};
}

}  // namespace berth::why
