#include "protocol/codec.hpp"

#include <map>
#include <tuple>
#include <unordered_set>

namespace berth::protocol {
namespace {

using JobsByVersion = std::map<std::tuple<std::string, std::string, uint64_t>, Ref<Job>>;

JobsByVersion::key_type version_of(const Allocation& alloc) {
  return {alloc.namespace_, alloc.job_id, alloc.job_spec_index};
}

template <class T>
std::string frame_of(const T& message) {
  return make_frame(message);
}

std::string frame_of(const Assignments& message) {
  JobTexts jobs;
  return encode(message, jobs);
}

template <class T>
Status read_payload(std::string_view /*payload*/, T& /*message*/) {
  return {};
}

Status read_payload(std::string_view payload, Assignments& message) {
  auto jobs = from_json<std::vector<Job>>(payload);
  if (!jobs) return jobs.error();
  JobsByVersion versions;
  for (Job& job : *jobs) {
    Ref<Job>& slot =
        versions[{job.namespace_.value_or(""), job.id.value_or(""), job.job_modify_index.value_or(0)}];
    slot = share(std::move(job));
  }
  for (Ref<Allocation>& alloc : message.allocations) {
    const Ref<Job> job = alloc ? versions[version_of(*alloc)] : nullptr;
    if (!job || find_group(*job, alloc->task_group) == nullptr || !alloc->allocated_resources) {
      return invalid("an allocation came without its job, group or resources");
    }
    Allocation linked = *alloc;
    link_job(linked, job);
    alloc = share(std::move(linked));
  }
  return {};
}

template <class T>
Result<std::optional<Message>> decode_as(const Frame& frame) {
  Result<T> message = from_json<T>(frame.header);
  const Status read = message ? read_payload(frame.payload, *message) : message.error();
  if (!read) return read.error().within(fmt::format("bad {} message", T::name));
  return Message(std::move(*message));
}

}  // namespace

const std::string& JobTexts::of(const Ref<Job>& job) {
  constexpr size_t most_kept = 2000;
  if (texts_.size() >= most_kept) texts_.clear();
  const auto [entry, is_new] = texts_.try_emplace(job);
  if (is_new) entry->second = to_json(job, JsonStyle::stored);
  return entry->second;
}

std::string encode(const Message& message) {
  return std::visit([](const auto& content) { return frame_of(content); }, message);
}

// The payload has each job once, however many allocations point at it.
std::string encode(const Assignments& message, JobTexts& jobs) {
  std::unordered_set<const Job*> listed;
  JsonWriter payload;
  payload.begin_array();
  for (const Ref<Allocation>& alloc : message.allocations) {
    if (listed.insert(alloc->job.get()).second) payload.raw(jobs.of(alloc->job));
  }
  payload.end_array();
  return make_frame(message, payload.take());
}

Result<std::optional<Message>> decode(const Frame& frame) {
  Result<std::optional<Message>> message = std::nullopt;
  using Kinds = boost::mp11::mp_transform<std::type_identity, boost::mp11::mp_rename<Message, std::tuple>>;
  boost::mp11::mp_for_each<Kinds>([&]<class T>(std::type_identity<T>) {
    if (frame.name == T::name) message = decode_as<T>(frame);
  });
  return message;
}

}  // namespace berth::protocol
