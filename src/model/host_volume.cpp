#include "model/host_volume.hpp"

namespace berth {

BERTH_DEFINE_JSON(HostVolume);
BERTH_DEFINE_JSON(HostVolumeClaim);

}  // namespace berth
