#include "client/outbox.hpp"

#include <utility>

namespace berth::client {

void Outbox::put(protocol::AllocReport report) {
  protocol::AllocReport& latest = latest_[report.id];
  if (latest == report) return;
  unsent_.insert(report.id);
  latest = std::move(report);
}

void Outbox::forget(const std::string& alloc_id) {
  latest_.erase(alloc_id);
  unsent_.erase(alloc_id);
}

std::vector<protocol::AllocReport> Outbox::take_batch() {
  std::vector<protocol::AllocReport> batch;
  if (!in_flight_.empty()) return batch;
  while (!unsent_.empty() && batch.size() < max_reports_per_message) {
    batch.push_back(latest_.at(*unsent_.begin()));
    in_flight_.insert(unsent_.extract(unsent_.begin()));
  }
  return batch;
}

void Outbox::batch_delivered() {
  in_flight_.clear();
}

void Outbox::batch_lost() {
  for (const std::string& id : std::exchange(in_flight_, {})) {
    if (latest_.contains(id)) unsent_.insert(id);
  }
}

void Outbox::repeat_all() {
  batch_lost();
  for (const auto& [id, report] : latest_) {
    if (!has_ended(report.client_status)) unsent_.insert(id);
  }
}

bool Outbox::is_delivered(const std::string& alloc_id) const {
  return latest_.contains(alloc_id) && !unsent_.contains(alloc_id) && !in_flight_.contains(alloc_id);
}

}  // namespace berth::client
