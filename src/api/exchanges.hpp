#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/router.hpp"
#include "server/edit.hpp"

// How a route reads and writes a server's state. Nothing is answered before all that it depends on is
// durable.
namespace berth::api {

inline constexpr Duration default_wait = 5min;
inline constexpr Duration max_wait = 10min;

// What a read found. It holds references to immutable objects, and turns them into JSON only if it
// is delivered.
struct Answer {
  uint64_t index = 0;
  std::function<void(const Call&, Headers)> deliver;
  bool shows_one_object = false;  // It tells of nothing but the object that was stored at `index`.
};

Answer answer_json(uint64_t index, std::function<void(JsonWriter&)> write);
Answer refuse(uint64_t index, Error error);

template <class T>
Answer answer_with(uint64_t index, T value) {
  return answer_json(index, [value = std::move(value)](JsonWriter& out) { write_json(out, value); });
}

// A lone server gives this answer without waiting for later changes to other objects.
template <class T, class Write = void (*)(JsonWriter&, const Ref<T>&)>
Answer answer_object(Ref<T> object, Write write = write_json<Ref<T>>) {
  const uint64_t index = std::optional<uint64_t>(object->modify_index).value();  // A job's is optional.
  Answer answer =
      answer_json(index, [object = std::move(object), write](JsonWriter& out) { write(out, object); });
  answer.shows_one_object = true;
  return answer;
}

template <class T>
uint64_t index_of_table(const store::State& state) {
  return state.table<T>().index;
}

using Reader = std::function<Answer(const store::State&)>;

// Answers at once or, with ?index=N, when one of the topics has changed and the answer's index has
// passed N, or when ?wait is over.
void serve_read(const server::Context& context, const Call& call, std::vector<store::Topic> topics,
                Reader read);

// Has `changed` run once, at the next change.
using Watcher = std::function<Subscription(std::function<void()> changed)>;

// The same for a view that shows only what is durable already, and so waits for no disk.
void serve_view(const server::Context& context, const Call& call, Watcher watch,
                std::function<Answer()> read);

// The JSON of the reply, or a refusal, after which nothing has changed.
using Writer = std::function<Result<std::string>(server::Edit&)>;

void serve_write(const server::Context& context, const Call& call, const Writer& write);

// For a write whose status is not always 200. Only one with a status of 2xx is committed.
struct Outcome {
  int status = 200;
  std::string json;
};
void serve_outcome(const server::Context& context, const Call& call,
                   const std::function<Result<Outcome>(server::Edit&)>& write);

template <class T>
Result<std::string> as_reply(const Result<T>& result) {
  if (!result) return result.error();
  return to_json(*result);
}

// The ?namespace parameter, or the default one.
std::string namespace_of(const Call& call);

// For the types that are stored by ID. `noun` names the type in the error.
template <class T>
Result<Ref<T>> find_by_id(const store::State& state, const std::string& id, std::string_view noun) {
  Ref<T> object = state.find<T>(id);
  if (!object) return not_found("{} not found: {}", noun, quote(id));
  return object;
}

// Drops the objects in whose namespaces the caller lacks the capability.
template <class T>
void keep_allowed(const Call& call, std::string_view capability, std::vector<Ref<T>>& objects) {
  if (call.may("management")) return;
  std::erase_if(objects, [&](const Ref<T>& object) { return !call.may(capability, object->namespace_); });
}

// Those whose ID starts with ?prefix, in the namespace asked for, that the caller has the capability for.
template <class T>
std::vector<Ref<T>> select_by_prefix(const store::State& state, const Call& call,
                                     std::string_view capability) {
  std::vector<Ref<T>> found = state.table<T>().with_prefix(call.text("prefix"));
  if (const std::string wanted = namespace_of(call); wanted != all_namespaces) {
    std::erase_if(found, [&](const Ref<T>& object) { return object->namespace_ != wanted; });
  }
  keep_allowed(call, capability, found);
  return found;
}

}  // namespace berth::api
