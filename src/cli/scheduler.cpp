#include <array>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "model/scheduler_config.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view config_path = "/v1/operator/scheduler/configuration";

struct ConfigReply {
  SchedulerConfig scheduler_config;
};
BOOST_DESCRIBE_STRUCT(ConfigReply, (), (scheduler_config))

struct UpdateReply {
  bool updated = false;
};
BOOST_DESCRIBE_STRUCT(UpdateReply, (), (updated))

// One declaration for both commands.
struct Switch {
  Flag flag;
  const char* title;
  bool& (*in)(SchedulerConfig&);
};

// clang-format off
constexpr auto switches = std::to_array<Switch>({
    {{"memory-oversubscription", "bool", "Let tasks use up to their memory_max."}, "Memory Oversubscription",
     [](SchedulerConfig& config) -> bool& { return config.memory_oversubscription_enabled; }},
    {{"reject-job-registration", "bool", "Refuse to submit, scale and dispatch jobs."}, "Reject Job Registration",
     [](SchedulerConfig& config) -> bool& { return config.reject_job_registration; }},
    {{"pause-eval-broker", "bool", "Run no evaluations: nothing is placed or stopped."}, "Pause Eval Broker",
     [](SchedulerConfig& config) -> bool& { return config.pause_eval_broker; }},
    {{"preempt-system-scheduler", "bool", "Let system jobs evict."}, "Preemption System Scheduler",
     [](SchedulerConfig& config) -> bool& { return config.preemption_config.system_scheduler_enabled; }},
    {{"preempt-service-scheduler", "bool", "Let service jobs evict."}, "Preemption Service Scheduler",
     [](SchedulerConfig& config) -> bool& { return config.preemption_config.service_scheduler_enabled; }},
    {{"preempt-batch-scheduler", "bool", "Let batch jobs evict."}, "Preemption Batch Scheduler",
     [](SchedulerConfig& config) -> bool& { return config.preemption_config.batch_scheduler_enabled; }},
    {{"preempt-sysbatch-scheduler", "bool", "Let sysbatch jobs evict."}, "Preemption SysBatch Scheduler",
     [](SchedulerConfig& config) -> bool& { return config.preemption_config.sys_batch_scheduler_enabled; }},
});
// clang-format on

Result<int> get_config(Session& session) {
  auto reply = session.api().fetch<ConfigReply>(Target(config_path));
  if (!reply) return reply.error();
  if (session.arguments().on("json")) {
    session.output().json(reply->json);
    return exit_success;
  }
  SchedulerConfig& config = reply->value.scheduler_config;
  Pairs facts = {{"Scheduler Algorithm", to_string(config.scheduler_algorithm)}};
  for (const Switch& one : switches) {
    facts.emplace_back(one.title, true_or_false(one.in(config)));
  }
  facts.emplace_back("Modify Index", std::to_string(config.modify_index));
  session.output().say(key_values(facts));
  return exit_success;
}

Status apply_flags(const Arguments& arguments, SchedulerConfig& config) {
  if (arguments.given("scheduler-algorithm")) {
    const std::string name = arguments.text("scheduler-algorithm");
    const auto algorithm = parse_enum<SchedulerAlgorithm>(name);
    if (!algorithm) return invalid("-scheduler-algorithm must be binpack or spread, not {}", quote(name));
    config.scheduler_algorithm = *algorithm;
  }
  for (const Switch& one : switches) {
    if (!arguments.given(one.flag.name)) continue;
    const std::string text = arguments.text(one.flag.name);
    const std::optional<bool> value = parse_bool(text);
    if (!value) return invalid("-{} must be true or false, not {}", one.flag.name, quote(text));
    one.in(config) = *value;
  }
  return {};
}

// Conditional even without -check-index, so that it cannot undo what another operator has just changed.
Result<int> set_config(Session& session) {
  const auto expected = session.arguments().integer("check-index");
  if (!expected) return expected.error();
  auto stored = decode<ConfigReply>(session.api().get(Target(config_path)));
  if (!stored) return stored.error();
  SchedulerConfig& config = stored->scheduler_config;
  if (const Status applied = apply_flags(session.arguments(), config); !applied) return applied.error();

  const uint64_t index = expected->value_or(0) > 0 ? static_cast<uint64_t>(**expected) : config.modify_index;
  const Target target = Target(config_path).with("cas", std::to_string(index));
  const auto reply = decode<UpdateReply>(session.api().put(target, to_json(config)));
  if (!reply) return reply.error();
  if (!reply->updated) {
    return make_error(ErrorKind::conflict,
                      "the configuration's modify index is not {}, so nothing was changed", index);
  }
  session.output().say("Scheduler configuration updated!");
  return exit_success;
}

Command set_command() {
  Command command{
      .name = "operator scheduler set-config",
      .summary = "Change the scheduler's configuration",
      .description = "Changes what the flags name, for the whole cluster, and leaves the rest as it is.",
      .flags = {{"check-index", "index", "Change nothing unless this is the configuration's modify index."},
                {"scheduler-algorithm", "name", "binpack to fill nodes, or spread to keep them even."}},
      .examples = {"berth operator scheduler set-config -preempt-service-scheduler=true"}};
  for (const Switch& one : switches) {
    command.flags.push_back(one.flag);
  }
  return with_session(set_config, std::move(command));
}

}  // namespace

std::vector<Command> scheduler_commands() {
  return {
      with_session(get_config,
                   {.name = "operator scheduler get-config",
                    .summary = "Show the scheduler's configuration",
                    .description = "Shows the algorithm, which job types may evict, and the other switches.",
                    .flags = {json_flag, template_flag},
                    .examples = {"berth operator scheduler get-config"}}),
      set_command()};
}

}  // namespace berth::cli
