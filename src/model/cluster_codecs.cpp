#include "model/check_result.hpp"
#include "model/deployment.hpp"
#include "model/evaluation.hpp"
#include "model/job_summary.hpp"
#include "model/namespace.hpp"
#include "model/node.hpp"
#include "model/node_pool.hpp"
#include "model/scheduler_config.hpp"

namespace berth {

BERTH_DEFINE_JSON(CheckResult);
BERTH_DEFINE_JSON(Deployment);
BERTH_DEFINE_JSON(Evaluation);
BERTH_DEFINE_JSON(JobStub);
BERTH_DEFINE_JSON(JobSummary);
BERTH_DEFINE_JSON(Namespace);
BERTH_DEFINE_JSON(Node);
BERTH_DEFINE_JSON(NodePool);
BERTH_DEFINE_JSON(NodeStub);
BERTH_DEFINE_JSON(SchedulerConfig);

}  // namespace berth
