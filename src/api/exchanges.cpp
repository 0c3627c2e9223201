#include "api/exchanges.hpp"

#include <algorithm>

#include "acl/caller.hpp"
#include "server/server.hpp"

namespace berth::api {
namespace {

// Never zero, which would make a caller's next query return at once.
uint64_t shown_index(uint64_t index) {
  return std::max<uint64_t>(index, 1);
}

Headers index_headers(uint64_t index) {
  return {{"X-Nomad-Index", std::to_string(shown_index(index))},
          {"X-Nomad-KnownLeader", "true"},
          {"X-Nomad-LastContact", "0"}};
}

Result<Duration> wait_of(const Call& call) {
  if (call.text("wait").empty()) return default_wait;
  const Result<Duration> wait = parse_duration(call.text("wait"));
  if (!wait) return wait.error().within("the parameter wait");
  return *wait <= 0s ? default_wait : std::min(*wait, max_wait);
}

// The caller's right to it is part of what an answer depends on. That of a node or a task follows from too
// much to tell.
bool is_stored_already(const store::Store& store, const Call& call, const Answer& answer) {
  if (!answer.shows_one_object) return false;
  if (const auto caller = call.caller();
      caller && (caller->kind == acl::CallerKind::node || caller->kind == acl::CallerKind::workload)) {
    return false;
  }
  const store::State& state = store.state();
  const uint64_t latest =
      std::max({answer.index, state.cluster().restore_index, index_of_table<AclToken>(state),
                index_of_table<AclRole>(state), index_of_table<AclPolicy>(state)});
  return latest <= store.durable_index();
}

struct Source {
  Watcher watch;
  std::function<Answer()> read;
  bool is_durable = false;
};

// Owned by its responder, so it ends when the caller goes away.
class Query : public std::enable_shared_from_this<Query> {
 public:
  Query(const server::Context& context, Call call, Source source)
      : context_(context), call_(std::move(call)), source_(std::move(source)) {}

  void wait_past(uint64_t index, Duration wait) {
    seen_index_ = index;
    // Queries that began together should not all come back together.
    const Duration jitter(context_.random.below(wait.count() / 16 + 1));
    timeout_ = context_.executor.after(wait + jitter, [this] {
      seen_index_ = 0;
      attempt();
    });
  }

  void attempt() {
    Answer answer = source_.read();
    // A restored object has its old index, and must still be news to whoever saw a later one. A caller
    // that waits with that very index has seen it.
    if (seen_index_ == 0 || answer.index != seen_index_)
      answer.index = std::max(answer.index, context_.state().cluster().restore_index);
    if (shown_index(answer.index) <= seen_index_) {
      watch_ = source_.watch([this] { attempt(); });
      return;
    }
    watch_ = {};
    timeout_ = {};
    if (!context_.store.is_shared() &&
        (source_.is_durable || is_stored_already(context_.store, call_, answer))) {
      const auto self = shared_from_this();  // The responder lets go of it while it answers.
      return answer.deliver(call_, index_headers(answer.index));
    }
    context_.store.when_durable([weak = weak_from_this(), answer = std::move(answer)](const Status& durable) {
      const auto self = weak.lock();
      if (!self) return;
      if (durable) return answer.deliver(self->call_, index_headers(answer.index));
      // What it saw has been undone. What is left can still be read.
      self->seen_index_ = 0;
      self->attempt();
    });
  }

 private:
  const server::Context& context_;
  Call call_;
  Source source_;
  uint64_t seen_index_ = 0;
  Subscription watch_;
  Subscription timeout_;
};

void serve(const server::Context& context, const Call& call, Source source) {
  const Result<int64_t> index = call.integer("index");
  if (!index) return call.fail(index.error());
  if (*index < 0) return call.fail(invalid("the parameter index cannot be negative"));
  const Result<Duration> wait = wait_of(call);
  if (!wait) return call.fail(wait.error());

  const auto query = std::make_shared<Query>(context, call, std::move(source));
  call.responder()->on_abandoned([query] {});
  // Only a GET is judged again while it waits.
  const bool may_wait = call.caller() == nullptr || call.request().method == "GET";
  if (*index > 0 && may_wait) query->wait_past(*index, *wait);
  query->attempt();
}

}  // namespace

Answer answer_json(uint64_t index, std::function<void(JsonWriter&)> write) {
  return {index, [write = std::move(write)](const Call& call, Headers headers) {
            JsonWriter out;
            write(out);
            call.reply_json(out.take(), std::move(headers));
          }};
}

Answer refuse(uint64_t index, Error error) {
  return {index, [error = std::move(error)](const Call& call, Headers headers) {
            Response response = error_response(error);
            response.headers.merge(headers);
            call.responder()->send(std::move(response));
          }};
}

void serve_read(const server::Context& context, const Call& call, std::vector<store::Topic> topics,
                Reader read) {
  serve(context, call,
        {.watch =
             [&context, topics = std::move(topics)](std::function<void()> changed) {
               return context.store.watches().add(topics, std::move(changed));
             },
         .read = [&context, read = std::move(read)] { return read(context.state()); }});
}

void serve_view(const server::Context& context, const Call& call, Watcher watch,
                std::function<Answer()> read) {
  serve(context, call, {std::move(watch), std::move(read), true});
}

void serve_write(const server::Context& context, const Call& call, const Writer& write) {
  serve_outcome(context, call, [&](server::Edit& edit) -> Result<Outcome> {
    Result<std::string> json = write(edit);
    if (!json) return json.error();
    return Outcome{.json = *std::move(json)};
  });
}

void serve_outcome(const server::Context& context, const Call& call,
                   const std::function<Result<Outcome>(server::Edit&)>& write) {
  // The term may have ended while the request was parsed.
  if (context.store.is_following()) return call.responder()->send(server::not_leading());
  Result<Outcome> reply = [&] {
    server::Edit edit(context);
    Result<Outcome> written = write(edit);
    if (written && written->status / 100 == 2) edit.commit();
    return written;
  }();
  // A refusal waits too, since it tells of the state.
  context.store.when_durable(
      [call, index = context.store.index(), reply = std::move(reply)](const Status& durable) {
        if (!durable) return call.fail(durable.error());
        if (!reply) return call.fail(reply.error());
        call.reply_json(reply->json, {{"X-Nomad-Index", std::to_string(index)}}, reply->status);
      });
}

std::string namespace_of(const Call& call) {
  const std::string given = call.text("namespace");
  return given.empty() ? std::string(default_namespace) : given;
}

}  // namespace berth::api
