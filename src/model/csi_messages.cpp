#include "model/csi_messages.hpp"

namespace berth {

BERTH_DEFINE_JSON(CsiSnapshot);
BERTH_DEFINE_JSON(CsiVolumeStanding);

}  // namespace berth
