#include "docker/driver.hpp"

#include <map>
#include <utility>
#include <vector>

#include "docker/context.hpp"
#include "docker/early_pull.hpp"
#include "docker/run.hpp"
#include "docker/strays.hpp"

namespace berth::docker {
namespace {

// For a call that was given up to take effect, or for a failure to pass.
constexpr Duration second_look_delay = 5s;

struct Opened {
  drivers::ShimRuns shims;
  std::map<std::string, RunNote> notes;
  std::unique_ptr<const Options> options;
  std::unique_ptr<Engine> engine;
  std::unique_ptr<Images> images;
  std::string engine_socket;
  std::unique_ptr<net::Listener> relay;
};

class ContainerDriver final : public drivers::Driver {
 public:
  ContainerDriver(Opened opened, drivers::ShimHost host, const std::string& agent_label, Executor& executor)
      : opened_(std::move(opened)),
        host_(std::move(host)),
        errands_(*opened_.engine),
        monitor_(*opened_.options, *opened_.engine, executor, [this] { on_engine_changed(); }),
        pauses_({*opened_.options, *opened_.engine, *opened_.images, executor, host_.shim_path, agent_label,
                 [this] { strays_.look_within(second_look_delay); }}),
        context_{.options = *opened_.options,
                 .host = host_,
                 .agent_label = agent_label,
                 .engine_socket = opened_.engine_socket,
                 .executor = executor,
                 .engine = *opened_.engine,
                 .errands = errands_,
                 .monitor = monitor_,
                 .images = *opened_.images,
                 .pauses = pauses_,
                 .shims = opened_.shims,
                 .runs = std::move(opened_.notes)},
        strays_(context_) {
    for (const std::string& run_id : context_.shims.known_runs()) {
      context_.runs.try_emplace(run_id);
    }
    for (const auto& [run_id, note] : context_.runs) {
      if (!note.image_id.empty()) context_.images.hold(run_id, note.image_id);
      if (note.has_pause_container != 0) pauses_.hold(note.alloc_id, run_id);
    }
  }

  std::string_view name() const override { return context_.name(); }
  drivers::FileView file_view() const override { return drivers::FileView::image; }
  DriverInfo fingerprint() const override { return monitor_.fingerprint(); }

  Subscription watch(std::function<void()> changed) override {
    watcher_ = std::move(changed);
    return Subscription([this] { watcher_ = nullptr; });
  }

  std::optional<Subscription> pull(const RawJson& config, const drivers::PullCallbacks& callbacks) override {
    return pull_early(context_, fmt::format("pull-{}", ++pulls_), config, callbacks);
  }

  std::unique_ptr<drivers::Run> start(drivers::Launch launch, drivers::RunCallbacks callbacks) override {
    context_.runs.try_emplace(launch.run_id);
    return start_run(context_, std::move(launch), std::move(callbacks));
  }

  std::unique_ptr<drivers::Run> adopt(const std::string& run_id, drivers::RunCallbacks callbacks) override {
    context_.runs.try_emplace(run_id);
    return adopt_run(context_, run_id, std::move(callbacks));
  }

  // This does not wait for the engine. A container that it fails to remove is found later by its labels.
  void forget(const std::string& run_id) override {
    const auto run = context_.runs.extract(run_id);
    context_.shims.forget(run_id);
    context_.executor.offload(
        [runs_dir = host_.runs_dir, run_id] { remove_note_and_outcome(runs_dir, run_id); }, [] {});
    const std::string container_id = run ? run.mapped().container_id : "";
    if (container_id.empty()) strays_.look_within(second_look_delay);
    if (container_id.empty() || !context_.options.gc.container) return release_holds(run_id);
    errands_.call(removal_of(container_id), [this, run_id](const Result<Response>& answer) {
      if (!is_removed(answer)) strays_.look_within(second_look_delay);
      release_holds(run_id);
    });
  }

  std::vector<std::string> known_runs() const override {
    std::vector<std::string> ids;
    for (const auto& [run_id, note] : context_.runs) {
      ids.push_back(run_id);
    }
    return ids;
  }

 private:
  void release_holds(const std::string& run_id) {
    context_.images.release(run_id);
    pauses_.release(run_id);
  }

  void on_engine_changed() {
    if (monitor_.fingerprint().healthy) strays_.look_within(0s);
    if (watcher_) watcher_();
  }

  Opened opened_;
  drivers::ShimHost host_;
  Errands errands_;
  EngineMonitor monitor_;
  Pauses pauses_;
  Context context_;
  Strays strays_;
  std::function<void()> watcher_;
  uint64_t pulls_ = 0;
};

// A shim speaks only to a Unix socket, so the agent relays to an engine that is reached otherwise.
Status find_way_for_shims(Opened& opened, const std::string& runs_dir) {
  opened.engine_socket = opened.engine->client().socket_path();
  if (!opened.engine_socket.empty()) return {};
  opened.engine_socket = runs_dir + "/engine";
  auto relay = opened.engine->client().relay_from(opened.engine_socket);
  if (!relay) return relay.error();
  opened.relay = *std::move(relay);
  return {};
}

}  // namespace

Result<std::unique_ptr<drivers::Driver>> make_driver(Options options, drivers::ShimHost host,
                                                     const std::string& agent, net::EventLoop& loop) {
  const std::string agent_label = fmt::format("{}@{}", driver_name(options.flavor), agent);
  Result<drivers::ShimRuns> shims = drivers::ShimRuns::open(host, loop, loop);
  if (!shims) return shims.error();
  auto notes = read_notes(host.runs_dir);
  if (!notes) return notes.error();
  Opened opened{*std::move(shims), *std::move(notes), std::make_unique<const Options>(std::move(options))};

  auto engine = Engine::create(loop, *opened.options);
  if (!engine) return engine.error();
  opened.engine = *std::move(engine);
  auto images = make_images(*opened.options, host.runs_dir + "/images", *opened.engine, loop, loop);
  if (!images) return images.error();
  opened.images = *std::move(images);
  if (const Status found = find_way_for_shims(opened, host.runs_dir); !found) return found.error();
  return std::make_unique<ContainerDriver>(std::move(opened), std::move(host), agent_label, loop);
}

}  // namespace berth::docker
