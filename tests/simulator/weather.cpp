#include "weather.hpp"

namespace berth::sim {
namespace {

constexpr uint64_t never = UINT64_MAX;

}  // namespace

// Some runs have a sound plugin, so that the other faults meet work that is under way.
Weather::Weather(World& world)
    : world_(world),
      plugin_rarity_(world.pick(std::vector<uint64_t>{3, 8, never, never})),
      etcd_rarity_(world.pick(std::vector<uint64_t>{30, 300, never})),
      latency_(world.pick(std::vector<Duration>{1ms, 10ms, 100ms})) {
  world_.provider.stumbles_over_dead_mounts = world.one_in(2);
  world_.network.delay = std::bind_front(&Weather::delay_between, this);
  world_.network.retransmission = [&world]() -> std::optional<Duration> {
    if (world.one_in(3)) return std::nullopt;
    return world.up_to(world.one_in(4) ? 20s : 1s);
  };
  world_.etcd.fate = std::bind_front(&Weather::draw_fate, this);
  world_.provider.fault_for = [this](const CallRecord& call) {
    Fault fault = call.rpc == failing_rpc_ ? failure_ : draw_fault(plugin_rarity_);
    // Without a list of attachments, nobody could ever find out.
    const bool is_unverifiable = !world_.provider.lists && call.rpc.starts_with("Controller");
    if (is_unverifiable && fault.kind == Fault::Kind::pretended) fault.kind = Fault::Kind::refused;
    return fault;
  };
}

// The agents close their connections as they are destroyed.
Weather::~Weather() {
  world_.network.delay = Network().delay;
  world_.etcd.fate = nullptr;
  world_.provider.fault_for = nullptr;
}

Duration Weather::delay_between(const std::string& from, const std::string& to) {
  return from == to ? 0s : world_.up_to(latency_ + std::max(lags_[from], lags_[to]));
}

testing::FakeEtcdClient::Fate Weather::draw_fate() {
  if (!world_.one_in(etcd_rarity_)) return {world_.up_to(latency_), world_.up_to(latency_)};
  const auto delay = [this] { return world_.pick(std::vector<Duration>{1ms, 900ms, 3s, 9s}); };
  return {.there = delay(), .back = delay(), .arrives = !world_.one_in(4), .is_answered = !world_.one_in(3)};
}

Fault Weather::draw_fault(uint64_t one_in) {
  using enum Fault::Kind;
  using enum csi::Code;
  if (!world_.one_in(one_in)) return {.delay = 1ms * world_.dice.below(20)};
  return {.kind = world_.pick(std::vector{none, refused, denied, pretended, reply_lost, repeated}),
          .delay = world_.pick(std::vector<Duration>{1ms, 1ms, 300ms, 300ms, 3s, 3s, 25s, 25s, 150s}),
          .code = world_.pick(
              std::vector{internal, unavailable, deadline_exceeded, aborted, resource_exhausted})};
}

void Weather::change_outage() {
  static const std::vector<std::string> rpcs = {"ControllerPublishVolume", "ControllerUnpublishVolume",
                                                "NodeStageVolume",         "NodeUnstageVolume",
                                                "NodePublishVolume",       "NodeUnpublishVolume"};
  if (plugin_rarity_ == never) return;
  failing_rpc_ = failing_rpc_.empty() ? world_.pick(rpcs) : "";
  failure_ = draw_fault(1);
  if (failing_rpc_.empty()) return world_.chronicle.note("MEND", "the plugin's outage ends");
  world_.chronicle.note("FAULT", "every {} is {}", failing_rpc_, to_string(failure_.kind));
}

void Weather::clear() {
  plugin_rarity_ = etcd_rarity_ = never;
  lags_.clear();
  failing_rpc_.clear();
}

}  // namespace berth::sim
