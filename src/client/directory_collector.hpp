#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "client/alloc_runner.hpp"
#include "client/kept_disks.hpp"
#include "client/releases.hpp"
#include "client/surroundings.hpp"

namespace berth::client {

// Deletes the directories of ended allocations: when asked to, when the server has forgotten them, and to
// make room.
class DirectoryCollector {
 public:
  using Done = std::function<void(Status)>;

  struct Callbacks {
    std::function<bool(const std::string& alloc_id)> is_in_handover;
    std::function<void()> progressed;  // It is time to consider() the allocations again.
  };

  DirectoryCollector(Surroundings surroundings, Releases& releases, Callbacks callbacks);

  // The runner must live until forget(), which is for one that has been collected.
  void add(const AllocRunner& runner);
  void forget(const std::string& alloc_id);

  bool is_collected(const std::string& alloc_id) const;  // Or unknown.
  bool is_intact(const std::string& alloc_id) const;     // Its deletion has not begun.

  // For one that has ended.
  void consider(const std::string& alloc_id, bool is_forgotten);
  void make_room();
  void retry_periodically();

  void collect(const std::string& alloc_id, Done done);
  void collect_all(Done done);

 private:
  enum class Directory : uint8_t { kept, unwanted, removing, stuck, removed };

  struct Entry {
    const AllocRunner* runner = nullptr;
    Directory directory = Directory::kept;
    std::vector<Done> awaiting_removal;
  };

  bool holds_wanted_data(const Entry& entry) const;
  std::vector<std::string> collectable() const;
  void collect_excess();
  void relieve_disk();
  void remove_directory(const std::string& alloc_id, Entry& entry);
  void on_directory_removed(const std::string& alloc_id, const Status& status);

  Surroundings surroundings_;
  Releases& releases_;
  Callbacks callbacks_;
  KeptDisks kept_disks_;
  std::map<std::string, Entry> entries_;
  bool measuring_disk_ = false;
  Subscription retry_timer_;
  Lifetime lifetime_;
};

}  // namespace berth::client
