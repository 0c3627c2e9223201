#include <algorithm>
#include <deque>
#include <utility>

#include "api/event_views.hpp"
#include "api/resource_routes.hpp"
#include "server/event_log.hpp"

namespace berth::api {
namespace {

using server::EventBatch;

constexpr Duration event_heartbeat_interval = 10s;
constexpr size_t event_piece_bytes = size_t{64} << 10;

// How many events may wait for a reader that is taking them, and for one that has stalled.
constexpr size_t most_waiting = 100'000;
constexpr size_t most_waiting_if_stalled = 4096;
constexpr Duration stall_time = 10s;

// One reader's stream: a line of JSON for each change set. Owned by its responder, so it ends when the
// caller goes away.
class EventStream : public std::enable_shared_from_this<EventStream> {
 public:
  EventStream(Executor& executor, EventFilter filter, const Call& call)
      : executor_(executor), filter_(std::move(filter)), call_(call), responder_(call.responder()) {}

  void start(server::EventLog& log, uint64_t first_index) {
    for (const EventBatch& batch : log.recent()) {
      if (batch.index >= first_index) enqueue(batch);
    }
    listening_ = log.listen([this](const EventBatch& batch) { hear(batch); });
    write_after(0s);
  }

 private:
  void hear(const EventBatch& batch) {
    const bool has_stalled = writing_since_ && executor_.now() - *writing_since_ >= stall_time;
    if (waiting_events_ > (has_stalled ? most_waiting_if_stalled : most_waiting)) return cut_off(batch.index);
    // Not from here, so that no reader delays the replies that wait for this change set.
    if (enqueue(batch) && !writing_since_) write_after(0s);
  }

  bool enqueue(const EventBatch& batch) {
    EventBatch wanted{batch.index};
    std::ranges::copy_if(batch.events, std::back_inserter(wanted.events), [this](const server::Event& event) {
      return filter_.admits(event) && is_allowed(event);
    });
    if (wanted.events.empty()) return false;
    waiting_events_ += wanted.events.size();
    waiting_.push_back(std::move(wanted));
    return true;
  }

  bool is_allowed(const server::Event& event) const {
    if (call_.may("management")) return true;
    const server::EventKeys keys = server::keys_of(event);
    return call_.may(capability_for_topic(server::topic_of(event)),
                     keys.namespace_.empty() ? namespace_of(call_) : std::string(keys.namespace_), keys.key);
  }

  // Keeps only the line that has been begun. The reader is told after that one.
  void cut_off(uint64_t index) {
    listening_ = {};
    const size_t kept = written_of_first_ > 0 ? 1 : 0;
    missed_from_ = waiting_.size() > kept ? waiting_[kept].index : index;
    waiting_.resize(kept);
  }

  void write_after(Duration delay) {
    timer_ = executor_.after(delay, [this] { write(); });
  }

  void write() {
    timer_ = {};
    writing_since_ = executor_.now();
    const bool is_last = waiting_.empty() && missed_from_;
    responder_->write(next_piece(), [weak = weak_from_this(), is_last] {
      const auto self = weak.lock();
      if (!self) return;
      if (is_last) return self->responder_->end();
      self->writing_since_.reset();
      self->write_after(self->waiting_.empty() && !self->missed_from_ ? event_heartbeat_interval : 0s);
    });
  }

  std::string next_piece() {
    if (waiting_.empty()) return missed_from_ ? farewell(*missed_from_) : "{}\n";
    std::string piece;
    while (!waiting_.empty() && piece.size() < event_piece_bytes) {
      piece += next_event();
    }
    return piece;
  }

  // With the start or the end of its line, if it is the first or the last there.
  std::string next_event() {
    const auto& [index, events] = waiting_.front();
    std::string text = written_of_first_ == 0 ? fmt::format(R"({{"Index":{},"Events":[)", index) : ",";
    JsonWriter out;
    write_event(out, events[written_of_first_], index);
    text += out.take();
    --waiting_events_;
    if (++written_of_first_ < events.size()) return text;
    waiting_.pop_front();
    written_of_first_ = 0;
    return text + "]}\n";
  }

  // Nomad's client library takes it for a heartbeat, and then reports the end of the stream.
  static std::string farewell(uint64_t missed_from) {
    return fmt::format(
        R"({{"Error":"this reader fell too far behind and has missed events","MissedFrom":{}}})"
        "\n",
        missed_from);
  }

  Executor& executor_;
  EventFilter filter_;
  Call call_;
  std::shared_ptr<Responder> responder_;
  std::deque<EventBatch> waiting_;
  size_t waiting_events_ = 0;
  size_t written_of_first_ = 0;
  std::optional<Instant> writing_since_;
  std::optional<uint64_t> missed_from_;
  Subscription listening_;
  Subscription timer_;
};

void stream(server::Server& server, const Call& call) {
  const server::Context& context = server.context();
  if (!context.settings.events.enabled) {
    return call.fail(invalid("the event stream is turned off by server.enable_event_broker"));
  }
  const Result<int64_t> index = call.integer("index");
  if (!index) return call.fail(index.error());
  if (*index < 0) return call.fail(invalid("the parameter index cannot be negative"));
  Result<EventFilter> filter = EventFilter::parse(call.texts("topic"), namespace_of(call));
  if (!filter) return call.fail(filter.error());

  const auto first_index = static_cast<uint64_t>(*index);
  Response head = json_response("");
  head.headers["Cache-Control"] = "no-cache";
  if (const uint64_t forgotten = server.events().forgotten_through();
      first_index > 0 && first_index <= forgotten) {
    head.headers["X-Berth-Missed-Through"] = std::to_string(forgotten);
  }
  const auto reader = std::make_shared<EventStream>(context.executor, std::move(*filter), call);
  call.responder()->on_abandoned([reader] {});
  call.responder()->begin(std::move(head));
  reader->start(server.events(), first_index);
}

}  // namespace

Routes event_routes(server::Server& server) {
  // Each topic has a capability of its own.
  // A follower that takes a base would skip events.
  return {for_leader(
      {Verb::get, "/v1/event/stream",
       "read-job|csi-read-volume|host-volume-read|node:read|node_pool:read|plugin:read|operator:read",
       [&server](const Call& call) { stream(server, call); }})};
}

}  // namespace berth::api
