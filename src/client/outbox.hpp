#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "protocol/messages.hpp"

namespace berth::client {

inline constexpr size_t max_reports_per_message = 512;

// The latest report of each allocation, and which of them a server still has to hear.
class Outbox {
 public:
  void put(protocol::AllocReport report);
  void forget(const std::string& alloc_id);

  // What to send next. Empty while a batch awaits its answer.
  std::vector<protocol::AllocReport> take_batch();
  void batch_delivered();
  void batch_lost();

  // For a new connection: a server may have changed its view of whatever had not ended.
  void repeat_all();

  bool is_delivered(const std::string& alloc_id) const;

 private:
  std::map<std::string, protocol::AllocReport> latest_;
  std::set<std::string> unsent_;
  std::set<std::string> in_flight_;
};

}  // namespace berth::client
