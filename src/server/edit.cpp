#include "server/edit.hpp"

#include "server/bookkeeping.hpp"

namespace berth::server {

void Edit::commit() {
  update_summaries(*this);
  update_deployment_counts(*this);
  reopen_deadlines(*this);
  update_job_statuses(*this);
  transaction_.commit();
}

}  // namespace berth::server
