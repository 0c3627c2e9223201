#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace berth::client {

inline constexpr size_t max_reports_per_message = 512;

// The latest report under each ID, and which of them a server still has to hear.
template <class Report>
class Outbox {
 public:
  // Whether it is news.
  bool put(Report report) {
    Report& latest = latest_[report.id];
    if (latest == report) return false;
    unsent_.insert(report.id);
    latest = std::move(report);
    return true;
  }

  void forget(const std::string& id) {
    latest_.erase(id);
    unsent_.erase(id);
  }

  bool awaits_answer() const { return !in_flight_.empty(); }

  // What to send next, once the last batch has been answered.
  std::vector<Report> take_batch() {
    std::vector<Report> batch;
    while (!unsent_.empty() && batch.size() < max_reports_per_message) {
      batch.push_back(latest_.at(*unsent_.begin()));
      in_flight_.insert(unsent_.extract(unsent_.begin()));
    }
    return batch;
  }

  void batch_delivered() { in_flight_.clear(); }

  void batch_lost() {
    for (const std::string& id : std::exchange(in_flight_, {})) {
      if (latest_.contains(id)) unsent_.insert(id);
    }
  }

  // For a new connection, whose server may have another view of some.
  template <class Test>
  void repeat_if(Test test) {
    batch_lost();
    for (const auto& [id, report] : latest_) {
      if (test(report)) unsent_.insert(id);
    }
  }

  // Whether it had been delivered.
  bool repeat(const std::string& id) { return is_delivered(id) && unsent_.insert(id).second; }

  bool is_delivered(const std::string& id) const {
    return latest_.contains(id) && !unsent_.contains(id) && !in_flight_.contains(id);
  }

 private:
  std::map<std::string, Report> latest_;
  std::set<std::string> unsent_;
  std::set<std::string> in_flight_;
};

}  // namespace berth::client
