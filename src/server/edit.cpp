#include "server/edit.hpp"

#include "server/bookkeeping.hpp"
#include "server/csi_claims.hpp"
#include "server/csi_plugins.hpp"
#include "server/host_volumes.hpp"

namespace berth::server {

void Edit::commit() {
  settle_volumes(*this);
  update_summaries(*this);
  update_deployment_counts(*this);
  reopen_deadlines(*this);
  update_job_statuses(*this);
  settle_plugins(*this);
  settle_claims(*this);
  transaction_.commit();
}

}  // namespace berth::server
