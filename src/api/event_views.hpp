#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json_writer.hpp"
#include "server/events.hpp"

// Which events a reader gets, and as what JSON.
namespace berth::api {

class EventFilter {
 public:
  // Each topic is as in "Job:web", "Job" or "*". None at all means every one. The namespace may be "*".
  static Result<EventFilter> parse(const std::vector<std::string>& topics, std::string namespace_);

  bool admits(const server::Event& event) const;

 private:
  struct Wish {
    std::string topic;
    std::string key;
  };

  std::vector<Wish> wishes_;
  std::string namespace_;
};

// What a reader needs for the events of a topic.
std::string_view capability_for_topic(std::string_view topic);

// Without secrets.
void write_event(JsonWriter& out, const server::Event& event, uint64_t index);

}  // namespace berth::api
