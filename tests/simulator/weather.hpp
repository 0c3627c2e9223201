#pragma once

#include <map>
#include <string>

#include "world.hpp"

namespace berth::sim {

// The faults of single messages, transactions and plugin calls. How common they are differs from run to run.
class Weather {
 public:
  explicit Weather(World& world);
  Weather(const Weather&) = delete;
  Weather& operator=(const Weather&) = delete;
  ~Weather();

  // Each message to or from the host takes up to this much longer.
  void set_lag(const std::string& host, Duration lag) { lags_[host] = lag; }
  // One kind of call begins or ceases to keep failing, so that other faults meet a step that is being
  // retried.
  void change_outage();
  // What is under way is still late.
  void clear();

 private:
  Duration delay_between(const std::string& from, const std::string& to);
  testing::FakeEtcdClient::Fate draw_fate();
  Fault draw_fault(uint64_t one_in);

  World& world_;
  uint64_t plugin_rarity_;  // One call in so many misbehaves.
  uint64_t etcd_rarity_;
  Duration latency_;
  std::map<std::string, Duration> lags_;
  std::string failing_rpc_;
  Fault failure_;
};

}  // namespace berth::sim
