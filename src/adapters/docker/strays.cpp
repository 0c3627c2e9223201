#include "docker/strays.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/log.hpp"
#include "docker/context.hpp"
#include "docker/pause_image.hpp"

namespace berth::docker {

BOOST_DESCRIBE_STRUCT(ListedContainer, (), (id, names, state, created, labels))

namespace {

constexpr Duration min_period = 1s;

}  // namespace

Fate fate_of(const ListedContainer& container, const std::string& agent_label, bool run_is_known,
             const CleanUp& policy, Timestamp now) {
  // An image that was committed from a container passes the labels on, but not the name.
  const std::string alloc_id = label_of(container.labels, label::allocation);
  const auto names_allocation = [&](const std::string& name) { return name.ends_with(alloc_id); };
  if (run_is_known || label_of(container.labels, label::agent) != agent_label || alloc_id.empty() ||
      std::ranges::none_of(container.names, names_allocation)) {
    return Fate::keep;
  }
  if (!container.labels.contains(label::run)) return Fate::remove_pause;
  if (container.state == "removing") return Fate::keep;
  if (container.state != "running" && container.state != "paused") {
    return policy.container ? Fate::remove : Fate::keep;
  }
  const Timestamp created{std::chrono::seconds(container.created)};
  if (!policy.strays.enabled || now - created < policy.strays.creation_grace) return Fate::keep;
  return policy.strays.dry_run ? Fate::report : Fate::remove;
}

void Strays::look_within(Duration delay) {
  const Instant due = saturating_add(context_.executor.now(), delay);
  if (due >= due_) return;
  due_ = due;
  timer_ = context_.executor.after(delay, [this] { look(); });
}

void Strays::look() {
  due_ = Instant::max();
  look_within(std::max(context_.options.gc.strays.period, min_period));
  if (!context_.monitor.fingerprint().healthy) return;

  if (context_.options.gc.image && !context_.monitor.is_podman()) {
    remove_old_pause_images(context_.host.shim_path, context_.errands);
  }

  const Map<StringList> filters{{"label", {label::agent}}};
  const Request list{"GET", "/containers/json?all=1&filters=" + percent_encode(to_json(filters))};
  listing_ = context_.engine.call(list, [this](const Result<Response>& answer) {
    using Listing = std::vector<ListedContainer>;
    const Result<Listing> listing = answer ? from_json<Listing>(answer->body) : answer.error();
    if (!listing)
      return log::warn("{}: cannot list containers: {}", context_.name(), listing.error().message);
    for (const ListedContainer& container : *listing) {
      deal_with(container);
    }
  });
}

void Strays::deal_with(const ListedContainer& container) {
  const bool is_known = context_.runs.contains(label_of(container.labels, label::run));
  const std::string_view driver = context_.name();
  switch (fate_of(container, context_.agent_label, is_known, context_.options.gc,
                  context_.executor.wall_time())) {
    case Fate::keep:
      return;
    case Fate::report:
      return log::info("{}: the container {} is a stray, which a dry run leaves", driver, container.id);
    case Fate::remove_pause:
      return context_.pauses.remove_if_unheld(label_of(container.labels, label::allocation));
    case Fate::remove:
      log::info("{}: removing the container {}, which no task accounts for", driver, container.id);
      context_.errands.call(removal_of(container.id), [driver, id = container.id](const auto& answer) {
        if (!is_removed(answer)) log::warn("{}: cannot remove {}: {}", driver, id, answer.error().message);
      });
  }
}

}  // namespace berth::docker
