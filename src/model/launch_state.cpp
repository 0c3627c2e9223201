#include "model/launch_state.hpp"

namespace berth {

BERTH_DEFINE_JSON(Timetable);
BERTH_DEFINE_JSON(ChildTurn);
BERTH_DEFINE_JSON(DependencyWait);

}  // namespace berth
