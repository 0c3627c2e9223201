#include "docker/preparation.hpp"

#include <utility>

namespace berth::docker {
namespace {

constexpr Duration engine_notice_delay = 1s;
constexpr Duration engine_wait = 5min;
constexpr int max_engine_losses = 3;

}  // namespace

Preparation::Preparation(Context& context, drivers::Launch launch, Callbacks callbacks)
    : context_(context), launch_(std::move(launch)), callbacks_(std::move(callbacks)) {
  step_ = context_.executor.after(0s, [this] { begin(); });
}

void Preparation::begin() {
  if (!context_.options.enabled) return finish(invalid("the {} driver is disabled", context_.name()));
  await_engine();
}

// An engine that restarts ends its containers, and their tasks should not use up their attempts meanwhile.
void Preparation::await_engine() {
  patience_ = context_.executor.after(engine_notice_delay, [this] {
    patience_ = context_.executor.after(engine_wait, [this] {
      finish(failure("the engine is away: {}", context_.monitor.fingerprint().health_description));
    });
    callbacks_.progress(fmt::format("Waiting for the {} engine", context_.name()), {});
  });
  step_ = context_.monitor.when_ready([this] {
    patience_ = {};
    Result<ContainerSpec> spec = container_spec(context_.options, launch_);
    if (!spec) return finish(invalid("{}", spec.error().message));
    spec_ = *std::move(spec);
    acquire_image();
  });
}

void Preparation::acquire_image() {
  const auto acquired = [this](Result<Image> image) {
    if (image) {
      additions_ = {.image = *std::move(image),
                    .has_unified_cgroups = context_.monitor.has_unified_cgroups(),
                    .labels = {{label::agent, context_.agent_label}, {label::run, launch_.run_id}}};
      return write_files();
    }
    if (image.error().kind != ErrorKind::unavailable) return finish(invalid("{}", image.error().message));
    // It may be the registry that is away, or the engine.
    step_ = context_.engine.call({"GET", "/_ping"}, [this, why = image.error()](const auto& answer) {
      answer ? finish(why) : fail_or_retry(why);
    });
  };
  context_.images.release(launch_.run_id);
  step_ = context_.images.acquire(launch_.run_id, spec_.image, {callbacks_.progress, acquired});
}

void Preparation::write_files() {
  const auto work = [spec = spec_]() -> Result<ContainerSpec> {
    if (const Status confined = check_binds(spec); !confined) return confined.error();
    return with_host_files(spec);
  };
  compute(context_.executor, work, lifetime_.guard([this](Result<ContainerSpec> spec) {
    if (!spec) return finish(spec.error());
    spec_ = *std::move(spec);
    join_network();
  }));
}

void Preparation::join_network() {
  if (!spec_.joins_allocation_network) return create();
  if (context_.monitor.is_podman()) {
    additions_.network_namespace_path = launch_.network.namespace_path;
    return create();
  }
  step_ = context_.pauses.join(launch_, [this](const Result<std::string>& id) {
    if (!id) return fail_or_retry(id.error().within("cannot start the allocation's pause container"));
    additions_.network_container = *id;
    create();
  });
}

void Preparation::create() {
  // An earlier run of this task, but not a running task whose name comes out the same.
  const auto may_replace = [this](const Inspection& rival) {
    const std::string run_id = label_of(rival.config.labels, label::run);
    return label_of(rival.config.labels, label::allocation) == launch_.origin.alloc_id &&
           !(rival.state.running && context_.runs.contains(run_id));
  };
  const auto created = [this](const Result<std::string>& id) {
    if (!id) return fail_or_retry(id.error().within("cannot create the container"));
    RunNote note{.boot_id = context_.host.boot_id,
                 .alloc_id = launch_.origin.alloc_id,
                 .container_id = *id,
                 .image_id = additions_.image.id,
                 .has_pause_container = additions_.network_container.empty() ? 0 : 1,
                 .follows_shared_cores = spec_.follows_shared_cores ? 1 : 0,
                 .advertises_ipv6 = spec_.advertise_ipv6_address ? 1 : 0};
    for (const auto& [label, port] : spec_.port_map) {
      note.mapped_labels.push_back(label);
      note.mapped_ports.push_back(port);
    }
    finish(std::move(note));
  };
  step_ = create_container(context_.engine, context_.executor,
                           {.name = spec_.name,
                            .body = request_body(create_request(spec_, additions_)),
                            .conflict_attempts = spec_.name_conflict_attempts,
                            .may_replace = may_replace},
                           created);
}

void Preparation::fail_or_retry(const Error& why) {
  if (why.kind != ErrorKind::unavailable || ++engine_losses_ > max_engine_losses) return finish(why);
  context_.monitor.doubt();
  await_engine();
}

void Preparation::finish(Result<RunNote> outcome) {
  step_ = {};
  const auto done = std::move(callbacks_.done);
  done(std::move(outcome));
}

}  // namespace berth::docker
