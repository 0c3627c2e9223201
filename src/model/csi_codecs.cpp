#include "model/csi_claim.hpp"
#include "model/lease.hpp"
#include "model/volume_event.hpp"

namespace berth {

BERTH_DEFINE_JSON(CsiAttachment);
BERTH_DEFINE_JSON(CsiClaim);
BERTH_DEFINE_JSON(CsiGrant);
BERTH_DEFINE_JSON(CsiInfo);
BERTH_DEFINE_JSON(CsiPlugin);
BERTH_DEFINE_JSON(CsiVolume);
BERTH_DEFINE_JSON(NodeLease);
BERTH_DEFINE_JSON(VolumeEvent);

}  // namespace berth
