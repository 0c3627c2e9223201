#pragma once

#include <functional>
#include <map>
#include <string>

#include "client/surroundings.hpp"
#include "model/allocation.hpp"

namespace berth::client {

// Knows which ended allocations hold data that a replacement still wants. Only the server can tell, so
// a sticky group's disk counts as wanted until it says otherwise.
class KeptDisks {
 public:
  // `freed` runs when a disk has stopped being wanted.
  KeptDisks(Surroundings surroundings, std::function<void()> freed)
      : surroundings_(surroundings), freed_(std::move(freed)) {}

  bool is_wanted(const Allocation& alloc) const;

  // For an ended allocation. Only the first call counts, until ask_again().
  void ask_about(const Allocation& alloc);
  void ask_again();
  void forget(const std::string& alloc_id) { questions_.erase(alloc_id); }

 private:
  struct Question {
    bool answered = false;
    bool wanted = true;
    Subscription call;
  };

  Surroundings surroundings_;
  std::function<void()> freed_;
  std::map<std::string, Question> questions_;
};

}  // namespace berth::client
