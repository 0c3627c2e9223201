#include "base/json.hpp"
#include "model/job.hpp"

namespace berth {

BERTH_DEFINE_JSON(NetworkResource);
BERTH_DEFINE_JSON(Resources);
BERTH_DEFINE_JSON(Connect);
BERTH_DEFINE_JSON(Service);
BERTH_DEFINE_JSON(Task);
BERTH_DEFINE_JSON(TaskGroup);
BERTH_DEFINE_JSON(Job);

}  // namespace berth
