#include "docker/containers.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"

namespace berth::docker {

BOOST_DESCRIBE_STRUCT(ContainerState, (), (running))
BOOST_DESCRIBE_STRUCT(ContainerConfig, (), (labels))
BOOST_DESCRIBE_STRUCT(Inspection, (), (id, state, config))

namespace {

constexpr Duration first_conflict_pause = 100ms;
constexpr Duration max_conflict_pause = 10s;
// Unpacking a large image's first container can be slow.
constexpr Duration create_time = 5min;

// Podman answers with status 500.
bool is_name_conflict(const Error& error) {
  return error.kind == ErrorKind::conflict || error.message.find("already in use") != std::string::npos;
}

class Creation {
 public:
  Creation(const Engine& engine, Executor& executor, NewContainer container,
           std::function<void(Result<std::string>)> done)
      : engine_(engine), executor_(executor), container_(std::move(container)), done_(std::move(done)) {
    create();
  }

 private:
  void create() {
    Request request{
        "POST", "/containers/create?name=" + percent_encode(container_.name), {}, container_.body};
    step_ = engine_.call(std::move(request), create_time, [this](const Result<Response>& answer) {
      if (!answer && is_name_conflict(answer.error()) && ++conflicts_ <= container_.conflict_attempts) {
        return inspect_rival();
      }
      const Result<Inspection> created = read_inspection(answer);
      created ? finish(created->id) : finish(created.error());
    });
  }

  void inspect_rival() {
    step_ = engine_.call({"GET", container_target(container_.name, "/json")}, [this](const auto& answer) {
      const Result<Inspection> rival = read_inspection(answer);
      if (!rival) return retry_later();
      if (!container_.may_replace(*rival)) {
        return finish(make_error(ErrorKind::conflict, "another container has the name {}", container_.name));
      }
      step_ = engine_.call(removal_of(rival->id),
                           [this](const auto& removal) { removal ? create() : retry_later(); });
    });
  }

  // The rival is being created or removed just now.
  void retry_later() {
    pause_ = std::min(pause_ * 3, max_conflict_pause);
    step_ = executor_.after(pause_, [this] { create(); });
  }

  void finish(Result<std::string> outcome) {
    const auto done = std::move(done_);
    done(std::move(outcome));
  }

  const Engine& engine_;
  Executor& executor_;
  NewContainer container_;
  std::function<void(Result<std::string>)> done_;
  int64_t conflicts_ = 0;
  Duration pause_ = first_conflict_pause;
  Subscription step_;
};

}  // namespace

std::string container_target(std::string_view container, std::string_view action) {
  return fmt::format("/containers/{}{}", percent_encode(container), action);
}

Request removal_of(std::string_view container) {
  return {"DELETE", container_target(container, "?force=1&v=1")};
}

bool is_removed(const Result<Response>& answer) {
  return answer || answer.error().kind == ErrorKind::not_found;
}

Result<Inspection> read_inspection(const Result<Response>& answer) {
  if (!answer) return answer.error();
  Result<Inspection> inspection = from_json<Inspection>(answer->body);
  if (!inspection || inspection->id.empty()) return failure("the engine's answer names no container");
  return inspection;
}

std::string label_of(const StringMap& labels, std::string_view name) {
  const auto found = labels.find(name);
  return found == labels.end() ? "" : found->second;
}

Subscription create_container(const Engine& engine, Executor& executor, NewContainer container,
                              std::function<void(Result<std::string>)> done) {
  auto creation = std::make_shared<Creation>(engine, executor, std::move(container), std::move(done));
  return Subscription([creation]() mutable { creation.reset(); });
}

void Errands::call(Request request, Engine::Done done) {
  const auto place = calls_.emplace(calls_.end());
  *place = engine_.call(std::move(request), [this, place, done = std::move(done)](Result<Response> answer) {
    calls_.erase(place);
    done(std::move(answer));
  });
}

}  // namespace berth::docker
