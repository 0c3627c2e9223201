#include "api/event_views.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "api/allocation_views.hpp"
#include "base/suggest.hpp"
#include "model/csi_volume_rules.hpp"

namespace berth::api {
namespace {

constexpr std::string_view any = "*";
constexpr size_t most_topics = 256;

// A program that was written for Nomad may ask for these. They have no events here.
constexpr auto silent_topics =
    std::to_array<std::string_view>({"ACLAuthMethod", "ACLBindingRule", "ACLPolicy", "ACLRole", "ACLToken",
                                     "NodeDrain", "Operator", "Variable"});

Status check_topic(std::string_view topic) {
  const auto is_among = [&](const auto& topics) { return std::ranges::count(topics, topic) > 0; };
  if (topic == any || is_among(server::event_topics) || is_among(silent_topics)) return {};
  const std::string hint = did_you_mean(topic, server::event_topics);
  return invalid("there is no topic {}; {}", quote(topic),
                 hint.empty() ? "the topics are " + join(server::event_topics, ", ") : hint);
}

template <class T>
void write_payload(JsonWriter& out, const server::Event& event, const T& subject) {
  write_json_member(out, server::topic_of(event), subject);
}

void write_payload(JsonWriter& out, const server::Event& event, const Job& job) {
  write_json_member(out, "Job", job);
  if (event.deleted) write_json_member(out, "Deleted", true);
}

void write_payload(JsonWriter& out, const server::Event& /*event*/, const Allocation& alloc) {
  Allocation without_job = alloc;
  without_job.job = nullptr;
  out.key("Allocation");
  write_allocation(out, share(std::move(without_job)));
}

void write_payload(JsonWriter& out, const server::Event& /*event*/, const HostVolume& volume) {
  write_json_member(out, "Volume", volume);
}

void write_payload(JsonWriter& out, const server::Event& /*event*/, const CsiVolume& volume) {
  write_json_member(out, "Volume", for_display(volume));
}

void write_payload(JsonWriter& out, const server::Event& /*event*/, const CsiPlugin& plugin) {
  write_json_member(out, "Plugin", plugin);
}

}  // namespace

Result<EventFilter> EventFilter::parse(const std::vector<std::string>& topics, std::string namespace_) {
  if (topics.size() > most_topics) return invalid("a stream is limited to {} topics", most_topics);
  EventFilter filter;
  filter.namespace_ = std::move(namespace_);
  for (const std::string& written : topics) {
    const size_t colon = written.find(':');
    Wish wish{written.substr(0, colon),
              colon == std::string::npos ? std::string(any) : written.substr(colon + 1)};
    if (const Status known = check_topic(wish.topic); !known) return known.error();
    if (wish.key.empty()) return invalid("the topic {} has no key after its colon", quote(written));
    filter.wishes_.push_back(std::move(wish));
  }
  if (topics.empty()) filter.wishes_.push_back({std::string(any), std::string(any)});
  return filter;
}

bool EventFilter::admits(const server::Event& event) const {
  const server::EventKeys keys = server::keys_of(event);
  if (!keys.namespace_.empty() && namespace_ != all_namespaces && namespace_ != keys.namespace_) return false;
  return std::ranges::any_of(wishes_, [&](const Wish& wish) {
    return (wish.topic == any || wish.topic == server::topic_of(event)) &&
           (wish.key == any || wish.key == keys.key || std::ranges::count(keys.filter_keys, wish.key) > 0);
  });
}

std::string_view capability_for_topic(std::string_view topic) {
  if (topic == "Node" || topic == "NodeDrain") return "node:read";
  if (topic == "NodePool") return "node_pool:read";
  if (topic == "HostVolume") return "host-volume-read";
  if (topic == "CSIVolume") return "csi-read-volume";
  if (topic == "CSIPlugin") return "plugin:read|read-job";
  if (topic == "Operator") return "operator:read";
  return topic.starts_with("ACL") ? "management" : "read-job";
}

void write_event(JsonWriter& out, const server::Event& event, uint64_t index) {
  const server::EventKeys keys = server::keys_of(event);
  out.begin_object();
  write_json_member(out, "Topic", server::topic_of(event));
  write_json_member(out, "Type", event.type);
  write_json_member(out, "Key", keys.key);
  write_json_member(out, "Namespace", keys.namespace_);
  write_json_member(out, "FilterKeys", List<std::string_view>(keys.filter_keys));
  write_json_member(out, "Index", index);
  out.key("Payload");
  out.begin_object();
  std::visit([&](const auto& subject) { write_payload(out, event, *subject); }, event.subject);
  out.end_object();
  out.end_object();
}

}  // namespace berth::api
