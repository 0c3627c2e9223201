#pragma once

#include <deque>
#include <string>
#include <unordered_set>

namespace berth::server {

// IDs that wait for a controller's attention, each once and in order of arrival, so that none waits for ever.
class Agenda {
 public:
  void insert(const std::string& id) {
    if (waiting_.insert(id).second) order_.push_back(id);
  }

  bool empty() const { return order_.empty(); }

  std::string take() {
    std::string id = std::move(order_.front());
    order_.pop_front();
    waiting_.erase(id);
    return id;
  }

 private:
  std::deque<std::string> order_;
  std::unordered_set<std::string> waiting_;
};

}  // namespace berth::server
