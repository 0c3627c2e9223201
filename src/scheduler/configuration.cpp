#include "scheduler/configuration.hpp"

namespace berth::scheduler {

SchedulerConfig config_for(const Job& job, const store::State& state, SchedulerConfig cluster) {
  const Ref<NodePool> pool = state.find<NodePool>(*job.node_pool);
  if (!pool || !pool->scheduler_configuration) return cluster;
  const PoolSchedulerConfig& own = *pool->scheduler_configuration;
  cluster.scheduler_algorithm =
      parse_enum<SchedulerAlgorithm>(own.scheduler_algorithm).value_or(cluster.scheduler_algorithm);
  cluster.memory_oversubscription_enabled =
      own.memory_oversubscription_enabled.value_or(cluster.memory_oversubscription_enabled);
  return cluster;
}

bool may_preempt(const Job& job, const SchedulerConfig& config) {
  const PreemptionConfig& switches = config.preemption_config;
  switch (kind_of(job)) {
    case JobKind::system:
      return switches.system_scheduler_enabled;
    case JobKind::sysbatch:
      return switches.sys_batch_scheduler_enabled;
    case JobKind::batch:
      return switches.batch_scheduler_enabled;
    case JobKind::service:
      break;
  }
  return switches.service_scheduler_enabled;
}

}  // namespace berth::scheduler
