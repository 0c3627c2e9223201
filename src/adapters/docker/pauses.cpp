#include "docker/pauses.hpp"

#include <algorithm>
#include <utility>

#include <sys/stat.h>

#include "base/text.hpp"
#include "docker/containers.hpp"
#include "docker/create_request.hpp"
#include "shim/container.hpp"
#include "shim/engine_syntax.hpp"

namespace berth::docker {
namespace {

constexpr Duration start_time = 5min;
constexpr size_t max_output_bytes = 1024;

std::string pause_name(const std::string& alloc_id) {
  return "nomad_init_" + alloc_id;
}

// The number cannot pass to another namespace while a pause container is in this one.
std::string namespace_number(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return std::to_string(status.st_ino);
}

CreateRequest pause_request(std::string image, const drivers::Network& network, StringMap labels) {
  return {.image = std::move(image),
          .entrypoint = {shim_in_container, std::string(shim::pause_flag)},
          .user = "0",
          .hostname = network.hostname,
          .labels = std::move(labels),
          .healthcheck = Healthcheck{{"NONE"}},
          .host_config = {.mounts = {{.type = "bind",
                                      .source = network.namespace_path,
                                      .target = std::string(shim::pause_namespace_path)}},
                          .readonly_rootfs = true,
                          .network_mode = "none",
                          .cap_add = {"SYS_ADMIN"},
                          .cap_drop = {"ALL"},
                          .userns_mode = "host",
                          .init = false,  // Tasks join the namespace of the container's first process.
                          .log_config = {.type = "none"}}};
}

}  // namespace

// Finds the allocation's pause container running, or makes it.
class Pauses::Setup {
 public:
  Setup(Pauses& owner, std::string alloc_id, drivers::Network network)
      : owner_(owner),
        parts_(owner.parts_),
        alloc_id_(std::move(alloc_id)),
        network_(std::move(network)),
        labels_{{label::allocation, alloc_id_},
                {label::agent, parts_.agent_label},
                {label::network, namespace_number(network_.namespace_path)}} {
    const Request inspect{"GET", container_target(pause_name(alloc_id_), "/json")};
    step_ = parts_.engine.call(inspect, [this](const Result<Response>& answer) {
      const Result<Inspection> found = read_inspection(answer);
      if (!found && found.error().kind != ErrorKind::not_found) return finish(found.error());
      if (found && found->state.running &&
          label_of(found->config.labels, label::network) == labels_[label::network]) {
        return finish(found->id);
      }
      parts_.options.infra_image.empty() ? use_own_image() : use_infra_image();
    });
  }

 private:
  void use_own_image() {
    owner_.own_image_.provide(lifetime_.guard([this](const Result<std::string>& image) {
      if (!image) return finish(image.error().within("cannot import its image"));
      create(pause_request(*image, network_, labels_));
    }));
  }

  // The shim is bound into it, enters the namespace, and then runs the image's own program.
  void use_infra_image() {
    const auto acquired = [this](const Result<Image>& image) {
      if (!image) return finish(failure("{}", image.error().message));
      CreateRequest request = pause_request(parts_.options.infra_image, network_, labels_);
      request.cmd = image->entrypoint;
      request.cmd.insert(request.cmd.end(), image->command.begin(), image->command.end());
      request.host_config.mounts.push_back(
          {.type = "bind", .source = parts_.shim_path, .target = shim_in_container, .read_only = true});
      create(request);
    };
    const ImageRequest wanted{.name = parts_.options.infra_image,
                              .timeout = parts_.options.infra_image_pull_timeout};
    parts_.images.release(pause_name(alloc_id_));
    step_ = parts_.images.acquire(pause_name(alloc_id_), wanted, {.done = acquired});
  }

  void create(const CreateRequest& request) {
    const auto may_replace = [this](const Inspection& rival) {
      return label_of(rival.config.labels, label::allocation) == alloc_id_;
    };
    step_ = create_container(
        parts_.engine, parts_.executor,
        {.name = pause_name(alloc_id_), .body = request_body(request), .may_replace = may_replace},
        [this](const Result<std::string>& id) {
          if (id) return attach(*id);
          // An agent of another build that shares the engine may just have removed the image.
          const bool lost_image =
              id.error().kind == ErrorKind::not_found && parts_.options.infra_image.empty();
          lost_image && !std::exchange(has_retried_, true) ? use_own_image() : finish(id.error());
        });
  }

  void attach(const std::string& id) {
    id_ = id;
    net::HttpCallbacks callbacks{
        .began = [this](const Response&) { start(); },
        .piece =
            [this](const std::string& piece, const std::function<void()>& more) {
              frames_.feed(piece, [this](shim::Stream, std::string_view bytes, bool) { output_ += bytes; });
              output_.resize(std::min(output_.size(), max_output_bytes));
              output_.starts_with(shim::pause_ready_line) ? on_half_ready() : more();
            },
        .ended =
            [this](const Result<Response>& answer) {
              if (!answer) return finish(answer.error());
              has_ended_ = true;
              on_half_ready();
            }};
    attached_ = parts_.engine.open(
        {"POST", container_target(id, "/attach?stream=1&stdout=1&stderr=1"), {{"upgrade", "tcp"}}},
        {.total_time = start_time}, std::move(callbacks), net::HttpSends::bytes);
  }

  void start() {
    step_ =
        parts_.engine.call({"POST", container_target(id_, "/start")}, start_time,
                           [this](const auto& answer) { answer ? on_half_ready() : finish(answer.error()); });
  }

  // The engine's answer and the process's own word come in either order.
  void on_half_ready() {
    if (!std::exchange(half_ready_, true)) return;
    if (!has_ended_) return finish(id_);
    finish(failure("it exited, saying {}", quote(trim(output_))));
  }

  // Destroys this.
  void finish(const Result<std::string>& outcome) { owner_.on_set_up(std::string(alloc_id_), outcome); }

  Pauses& owner_;
  const Parts& parts_;
  std::string alloc_id_;
  drivers::Network network_;
  StringMap labels_;

  std::string id_;
  shim::FrameReader frames_;
  std::string output_;
  bool has_retried_ = false;
  bool half_ready_ = false;
  bool has_ended_ = false;
  Subscription step_;
  std::unique_ptr<net::HttpCall> attached_;
  Lifetime lifetime_;
};

Pauses::Pauses(Parts parts)
    : parts_(std::move(parts)), own_image_(parts_.shim_path, parts_.engine, parts_.executor) {}

Pauses::~Pauses() = default;

Subscription Pauses::join(const drivers::Launch& launch, Done done) {
  const std::string& alloc_id = launch.origin.alloc_id;
  Pause& pause = pauses_[alloc_id];
  pause.holders.insert(launch.run_id);
  pause.waiters[launch.run_id] = std::move(done);
  pause.network = launch.network;
  advance(alloc_id);
  return Subscription([this, alloc_id, run_id = launch.run_id] {
    if (const auto found = pauses_.find(alloc_id); found != pauses_.end())
      found->second.waiters.erase(run_id);
  });
}

void Pauses::hold(const std::string& alloc_id, const std::string& run_id) {
  pauses_[alloc_id].holders.insert(run_id);
}

void Pauses::release(const std::string& run_id) {
  for (auto& [alloc_id, pause] : pauses_) {
    if (pause.holders.erase(run_id) > 0) return advance(alloc_id);
  }
}

void Pauses::remove_if_unheld(const std::string& alloc_id) {
  if (pauses_.try_emplace(alloc_id).second) advance(alloc_id);
}

void Pauses::advance(const std::string& alloc_id) {
  Pause& pause = pauses_.at(alloc_id);
  if (pause.is_busy) return;
  if (!pause.waiters.empty()) {
    pause.is_busy = true;
    pause.setup = std::make_unique<Setup>(*this, alloc_id, pause.network);
  } else if (pause.holders.empty()) {
    pause.is_busy = true;
    pause.removal =
        parts_.engine.call(removal_of(pause_name(alloc_id)),
                           [this, alloc_id](const auto& answer) { on_removed(alloc_id, answer); });
  }
}

void Pauses::on_set_up(const std::string& alloc_id, const Result<std::string>& outcome) {
  Pause& pause = pauses_.at(alloc_id);
  const std::unique_ptr<Setup> finished = std::move(pause.setup);
  while (!pause.waiters.empty()) {
    pause.waiters.extract(pause.waiters.begin()).mapped()(outcome);
  }
  pause.is_busy = false;
  advance(alloc_id);
}

void Pauses::on_removed(const std::string& alloc_id, const Result<Response>& answer) {
  if (!is_removed(answer)) parts_.left_behind();
  parts_.images.release(pause_name(alloc_id));
  Pause& pause = pauses_.at(alloc_id);
  pause.is_busy = false;
  if (!pause.holders.empty()) return advance(alloc_id);
  pauses_.erase(alloc_id);
}

}  // namespace berth::docker
