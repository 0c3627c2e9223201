#include "peers/dispatcher.hpp"

#include <ranges>
#include <vector>

#include "base/text.hpp"
#include "server/server.hpp"
#include "snapshot/archive.hpp"

namespace berth::peers {
namespace {

constexpr Duration pause_after_wrong_server = 25ms;
constexpr int unavailable_status = 503;

// A WebSocket begins with a GET, and runs a command.
bool is_read(const Request& request) {
  return (request.method == "GET" || request.method == "HEAD") && !request.headers.contains("upgrade");
}

bool allows_stale(const Request& request) {
  const size_t query = request.target.find('?');
  if (!is_read(request) || query == std::string::npos) return false;
  for (const std::string_view pair : split(std::string_view(request.target).substr(query + 1), '&')) {
    if (pair == "stale" || pair == "stale=") return true;
    if (pair.starts_with("stale=")) return parse_bool(pair.substr(pair.find('=') + 1)).value_or(false);
  }
  return false;
}

Response unknown_outcome() {
  return error_response(
      {ErrorKind::unavailable,
       "the leader was lost before it answered, so the change may or may not have been made"});
}

}  // namespace

// The responder of one try at an errand. Once the errand has moved on, it does nothing.
class Dispatcher::Attempt final : public Responder {
 public:
  Attempt(std::weak_ptr<Dispatcher> owner, uint64_t id, uint64_t number)
      : owner_(std::move(owner)), id_(id), number_(number) {}

  // It may be dropped because the term is ending, so the errand is given time to hear of that.
  ~Attempt() override {
    if (errand() != nullptr && !is_answered_)
      later([](Dispatcher& owner, uint64_t id) { break_off(owner, id); });
  }

  void send(Response response) override {
    if (errand() == nullptr || std::exchange(is_answered_, true)) return;
    if (response.status != unavailable_status) return owner_.lock()->take_answer(id_, std::move(response));
    // Likewise: this may be a link that is closing.
    later([response = std::move(response)](Dispatcher& owner, uint64_t id) {
      owner.take_answer(id, response);
    });
  }

  void begin(Response head) override {
    if (Errand* open = errand()) {
      open->has_begun = true;
      caller()->begin(std::move(head));
    }
  }

  void write(std::string piece, std::function<void()> more) override {
    if (errand() != nullptr) caller()->write(std::move(piece), std::move(more));
  }

  void read(std::function<void(std::string)> received) override {
    if (errand() != nullptr) caller()->read(std::move(received));
  }

  void end() override {
    if (errand() != nullptr) owner_.lock()->errands_.extract(id_).mapped().caller->end();
  }

  void abort() override {
    if (errand() != nullptr) break_off(*owner_.lock(), id_);
  }

  void on_abandoned(std::function<void()> callback) override {
    if (Errand* open = errand()) open->abandoned.swap(callback);
  }

 private:
  static Errand* find(const std::weak_ptr<Dispatcher>& weak, uint64_t id, uint64_t number) {
    const auto owner = weak.lock();
    if (!owner) return nullptr;
    const auto found = owner->errands_.find(id);
    return found != owner->errands_.end() && found->second.attempt == number ? &found->second : nullptr;
  }

  static void break_off(Dispatcher& owner, uint64_t id) {
    owner.errands_.extract(id).mapped().caller->abort();
  }

  Errand* errand() const { return find(owner_, id_, number_); }
  std::shared_ptr<Responder> caller() const { return errand()->caller; }

  void later(std::function<void(Dispatcher&, uint64_t id)> step) const {
    owner_.lock()->executor_.post([owner = owner_, id = id_, number = number_, step = std::move(step)] {
      if (find(owner, id, number) != nullptr) step(*owner.lock(), id);
    });
  }

  std::weak_ptr<Dispatcher> owner_;
  uint64_t id_;
  uint64_t number_;
  bool is_answered_ = false;
};

void Dispatcher::set_seat(Seat seat) {
  if (seat == seat_) return;
  seat_ = std::move(seat);
  const auto keys = std::views::keys(errands_);
  for (const uint64_t id : std::vector(keys.begin(), keys.end())) {
    const auto found = errands_.find(id);
    if (found == errands_.end() || found->second.is_stale) continue;
    if (found->second.attempt != 0) {
      interrupt(id);
    } else {
      wait(id, found->second, 0s);
    }
  }
}

void Dispatcher::handle(Request request, std::shared_ptr<Responder> caller, bool is_passed_on) {
  if (seat_.kind == Seat::Kind::alone) return ways_.local(std::move(request), std::move(caller));
  // No other request may be as large as a restore.
  if (const Status fits = snapshot::check_restorable({.file = request.body.size()}, true); !fits)
    return caller->send(error_response(fits.error()));
  const uint64_t id = ++last_number_;
  caller->on_abandoned([weak = weak_from_this(), id] {
    const auto self = weak.lock();
    if (!self) return;
    const auto ended = self->errands_.extract(id);
    if (ended && ended.mapped().abandoned) ended.mapped().abandoned();
  });
  const bool is_stale = allows_stale(request) && ways_.has_state();
  errands_.emplace(id, Errand{.request = std::move(request),
                              .caller = std::move(caller),
                              .is_passed_on = is_passed_on,
                              .is_stale = is_stale,
                              .deadline = executor_.now() + leader_patience});
  route(id);
}

void Dispatcher::route(uint64_t id) {
  Errand& errand = errands_.at(id);
  const bool is_local = errand.is_stale || seat_.kind == Seat::Kind::here;
  if (!is_local && errand.is_passed_on) return finish(id, server::not_leading());
  if (!is_local && executor_.now() >= errand.deadline) {
    // Nomad's tools look for the first three words.
    return finish(id, error_response({ErrorKind::unavailable, "No cluster leader: " + ways_.obstacle()}));
  }
  if (!is_local && seat_.kind != Seat::Kind::elsewhere)
    return wait(id, errand, errand.deadline - executor_.now());

  errand.timer = {};
  errand.attempt = ++last_number_;
  auto attempt = std::make_shared<Attempt>(weak_from_this(), id, errand.attempt);
  Request request = errand.request;
  if (is_local) return ways_.local(std::move(request), std::move(attempt));
  request.relayed = true;
  ways_.remote(seat_.server_id, std::move(request), std::move(attempt));
}

void Dispatcher::wait(uint64_t id, Errand& errand, Duration pause) {
  errand.attempt = 0;
  errand.timer = executor_.after(pause, [this, id] { route(id); });
}

void Dispatcher::take_answer(uint64_t id, Response response) {
  Errand& errand = errands_.at(id);
  const bool has_looped = seat_.kind == Seat::Kind::here && executor_.now() >= errand.deadline;
  if (!response.headers.contains(server::not_leading_header) || has_looped) {
    describe_staleness(errand, response);
    return finish(id, std::move(response));
  }
  const std::function<void()> released = std::exchange(errand.abandoned, nullptr);
  wait(id, errand, std::exchange(errand.is_stale, false) ? 0s : pause_after_wrong_server);
}

void Dispatcher::interrupt(uint64_t id) {
  Errand& errand = errands_.at(id);
  const std::function<void()> abandoned = std::exchange(errand.abandoned, nullptr);
  if (errand.has_begun) {
    errands_.extract(id).mapped().caller->abort();
  } else if (is_read(errand.request)) {
    errand.deadline = executor_.now() + leader_patience;
    wait(id, errand, 0s);
  } else {
    finish(id, unknown_outcome());
  }
  if (abandoned) abandoned();
}

void Dispatcher::finish(uint64_t id, Response response) {
  errands_.extract(id).mapped().caller->send(std::move(response));
}

void Dispatcher::describe_staleness(const Errand& errand, Response& response) const {
  if (!errand.is_stale || !response.headers.contains("X-Nomad-KnownLeader")) return;
  response.headers["X-Nomad-KnownLeader"] = seat_.kind == Seat::Kind::vacant ? "false" : "true";
  response.headers["X-Nomad-LastContact"] = std::to_string(ways_.silence() / 1ms);
}

}  // namespace berth::peers
