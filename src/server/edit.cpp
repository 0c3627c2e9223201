#include "server/edit.hpp"

#include "server/bookkeeping.hpp"
#include "server/csi_claims.hpp"
#include "server/csi_plugins.hpp"
#include "server/host_volumes.hpp"
#include "server/launches/dependency_waits.hpp"
#include "server/launches/timetables.hpp"
#include "server/launches/turns.hpp"
#include "server/secrets/root_keys.hpp"
#include "server/volume_history.hpp"

namespace berth::server {

std::string Edit::active_key_id() {
  return ensure_active_key(*this)->key_id;
}

void Edit::commit() {
  settle_volumes(*this);
  update_summaries(*this);
  update_deployment_counts(*this);
  reopen_deadlines(*this);
  settle_timetables(*this);
  settle_dependency_waits(*this);
  settle_turns(*this);
  update_job_statuses(*this);
  update_children_summaries(*this);
  settle_plugins(*this);
  settle_claims(*this);
  record_volume_history(*this);
  transaction_.commit();
}

}  // namespace berth::server
