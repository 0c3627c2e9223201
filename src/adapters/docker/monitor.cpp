#include "docker/monitor.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/json.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "netaddr/network.hpp"

namespace berth::docker {
namespace {

constexpr Duration ping_period = 5s;
constexpr Duration ping_time = 30s;
constexpr Duration search_period = 2s;
// An engine may be upgraded between two pings.
constexpr Duration probe_period = 5min;

struct Info {
  std::string os_type;
  std::string cgroup_version;
  Map<RawJson> runtimes;
  std::vector<std::string> security_options;
};
BOOST_DESCRIBE_STRUCT(Info, (), (os_type, cgroup_version, runtimes, security_options))

struct AddressPool {
  std::string subnet;
  std::string gateway;
};
BOOST_DESCRIBE_STRUCT(AddressPool, (), (subnet, gateway))

struct AddressPools {
  std::vector<AddressPool> config;
};
BOOST_DESCRIBE_STRUCT(AddressPools, (), (config))

struct Bridge {
  AddressPools ipam;
};
BOOST_DESCRIBE_STRUCT(Bridge, (), (ipam))

template <class T>
T read_or_empty(const std::string& json) {
  Result<T> value = from_json<T>(json);
  return value ? *std::move(value) : T{};
}

// Until its second start, an engine does not name the address that it took, which is the subnet's first.
std::string address_of(const Bridge& bridge) {
  if (bridge.ipam.config.empty()) return "";
  const AddressPool& pool = bridge.ipam.config.front();
  if (!pool.gateway.empty()) return pool.gateway;
  const Result<netaddr::Network> subnet = netaddr::parse_network(pool.subnet);
  return subnet ? subnet->at(subnet->first() + 1).address_text() : "";
}

StringMap docker_attributes(const Options& options, const Info& info, const Bridge& bridge) {
  std::vector<std::string> runtimes;
  for (const auto& [name, settings] : info.runtimes) {
    runtimes.push_back(name);
  }
  return {{"os_type", info.os_type},
          {"runtimes", join(runtimes, ",")},
          {"bridge_ip", address_of(bridge)},
          {"privileged.enabled", options.allow_privileged ? "true" : ""},
          {"volumes.enabled", options.host_volumes ? "true" : ""}};
}

StringMap podman_attributes(const Info& info) {
  const bool rootless = std::ranges::count(info.security_options, "name=rootless") > 0;
  return {{"rootless", rootless ? "true" : "false"},
          {"cgroupVersion", info.cgroup_version.empty() ? "" : "v" + info.cgroup_version}};
}

}  // namespace

DriverInfo describe_engine(const Options& options, const EngineReport& report) {
  const auto info = read_or_empty<Info>(report.info);
  StringMap found = options.flavor == Flavor::docker
                        ? docker_attributes(options, info, read_or_empty<Bridge>(report.bridge))
                        : podman_attributes(info);
  found["version"] = report.identity.version;

  const std::string prefix = fmt::format("driver.{}", driver_name(options.flavor));
  StringMap attributes{{prefix, "1"}};
  for (const auto& [name, value] : found) {
    if (!value.empty()) attributes[fmt::format("{}.{}", prefix, name)] = value;
  }
  return {.attributes = attributes, .detected = true, .healthy = true, .health_description = "Healthy"};
}

EngineMonitor::EngineMonitor(const Options& options, Engine& engine, Executor& executor,
                             std::function<void()> changed)
    : options_(options), engine_(engine), executor_(executor), changed_(std::move(changed)) {
  fingerprint_.health_description = options.enabled ? "The engine has not answered yet" : "Disabled";
  if (options.enabled) step_ = executor_.after(0s, [this] { probe(); });
}

Subscription EngineMonitor::when_ready(std::function<void()> ready) {
  const int64_t number = next_waiter_++;
  waiters_[number] = std::move(ready);
  waking_ = executor_.after(0s, [this] { wake_waiters(); });
  return Subscription([this, number] { waiters_.erase(number); });
}

void EngineMonitor::wake_waiters() {
  while (is_ready_ && !waiters_.empty()) {
    waiters_.extract(waiters_.begin()).mapped()();
  }
}

void EngineMonitor::doubt() {
  if (std::exchange(is_ready_, false)) probe();
}

void EngineMonitor::ping() {
  if (!is_ready_ || executor_.now() >= probe_due_) return probe();
  step_ = engine_.call({"GET", "/_ping"}, ping_time,
                       [this](const Result<Response>& answer) { answer ? settle(fingerprint_) : probe(); });
}

void EngineMonitor::probe() {
  probe_due_ = executor_.now() + probe_period;
  step_ = engine_.identify([this](const Result<EngineIdentity>& identity) {
    if (!identity) return lose(identity.error());
    report_ = {.identity = *identity};
    step_ = engine_.call({"GET", "/info"}, [this](const Result<Response>& info) {
      if (!info && info.error().kind == ErrorKind::unavailable) return lose(info.error());
      if (info) report_.info = info->body;
      has_unified_cgroups_ = read_or_empty<Info>(report_.info).cgroup_version == "2";
      options_.flavor == Flavor::docker ? ask_for_bridge() : settle(describe_engine(options_, report_));
    });
  });
}

void EngineMonitor::ask_for_bridge() {
  step_ = engine_.call({"GET", "/networks/bridge"}, [this](const Result<Response>& bridge) {
    if (bridge) report_.bridge = bridge->body;
    settle(describe_engine(options_, report_));
  });
}

// The attributes stay, so that a system job is not stopped for an engine's restart.
void EngineMonitor::lose(const Error& why) {
  settle({.attributes = fingerprint_.attributes,
          .detected = fingerprint_.detected || why.kind != ErrorKind::unavailable,
          .health_description = why.message});
}

void EngineMonitor::settle(DriverInfo fingerprint) {
  const std::string_view driver = driver_name(options_.flavor);
  if (fingerprint.healthy && !fingerprint_.healthy) {
    log::info("{}: found version {} of the engine", driver, report_.identity.version);
  } else if (!fingerprint.healthy && fingerprint_.healthy) {
    log::warn("{}: lost the engine: {}", driver, fingerprint.health_description);
  }
  is_ready_ = fingerprint.healthy;
  step_ = executor_.after(is_ready_ ? ping_period : search_period, [this] { ping(); });
  if (std::exchange(fingerprint_, fingerprint) != fingerprint) changed_();
  wake_waiters();
}

}  // namespace berth::docker
