#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "model/service_registration.hpp"
#include "store/change_set.hpp"

// What a change set did, in the terms of Nomad's event stream. All pure.
namespace berth::server {

// It only points at its subject: text is made for a reader, if there is one.
struct Event {
  using Subject =
      std::variant<Ref<Node>, Ref<NodePool>, Ref<Job>, Ref<Evaluation>, Ref<Deployment>, Ref<Allocation>,
                   Ref<ServiceRegistration>, Ref<HostVolume>, Ref<CsiVolume>, Ref<CsiPlugin>>;

  std::string_view type;
  Subject subject;  // As it last was, if it has been deleted.
  bool deleted = false;
};

// In the order of Event::Subject.
inline constexpr std::array<std::string_view, std::variant_size_v<Event::Subject>> event_topics{
    "Node",       "NodePool", "Job",        "Evaluation", "Deployment",
    "Allocation", "Service",  "HostVolume", "CSIVolume",  "CSIPlugin"};

inline std::string_view topic_of(const Event& event) {
  return event_topics[event.subject.index()];
}

// The views last as long as the event's subject.
struct EventKeys {
  std::string_view key;
  std::string_view namespace_;  // Empty for what belongs to the whole cluster.
  std::vector<std::string_view> filter_keys;
};

EventKeys keys_of(const Event& event);

struct EventBatch {
  uint64_t index = 0;
  std::vector<Event> events;
};

// One event for each object, however often the change set wrote it.
EventBatch events_of(const store::ChangeSet& changes, const store::Changes<ServiceRegistration>& services);

}  // namespace berth::server
