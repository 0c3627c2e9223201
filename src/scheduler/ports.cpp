#include "scheduler/ports.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/number_ranges.hpp"
#include "scheduler/feasibility.hpp"

namespace berth::scheduler {
namespace {

// Guesses find a free port at once unless the range is nearly full. Only then is it searched.
constexpr int random_guesses = 16;

// An address of the node, and the ports that its operator keeps back there.
struct Address {
  std::string ip;
  std::vector<NumberRange> reserved;
};

class PortPicker {
 public:
  PortPicker(const Job& job, const Node& node, const Holdings& holdings, Random& random)
      : job_(job), node_(node), holdings_(holdings), random_(random) {}

  // Takes `port` on the first address that has it free, or on `only_ip` if that is set.
  // Fills in the number of a dynamic port, and returns the address.
  Result<std::string> take(Port& port, std::string_view only_ip) {
    for (const NodeNetwork* network : addresses_for(port, job_, node_)) {
      if (!only_ip.empty() && network->ip != only_ip) continue;
      const Address address{network->ip, reserved_on(network->ip)};
      const std::optional<int> number = port.value == 0 ? find_dynamic(address) : check_static(port, address);
      if (!number) continue;
      port.value = *number;
      taken_.emplace(*number, network->ip);
      return network->ip;
    }
    if (port.value == 0) return failure("network: no dynamic port is free for {}", port.label);
    return failure("network: reserved port collision {}={}", port.label, port.value);
  }

 private:
  // An address may be in several host networks, and what one reserves is reserved for all.
  std::vector<NumberRange> reserved_on(const std::string& ip) const {
    std::vector<NumberRange> reserved;
    const auto add = [&](const std::string& text) {
      if (text.empty()) return;
      const auto ranges = parse_number_ranges(text);  // A client refuses to start with a bad list.
      if (ranges) reserved.insert(reserved.end(), ranges->begin(), ranges->end());
    };
    add(node_.reserved_resources.networks.reserved_host_ports);
    for (const NodeNetwork& network : node_.node_resources.networks) {
      if (network.ip == ip) add(network.reserved_ports);
    }
    return reserved;
  }

  bool is_free(int number, const Address& address) const {
    const auto covers = [number](NumberRange range) { return range.contains(number); };
    return std::ranges::none_of(address.reserved, covers) && !holdings_.has_port(number, address.ip) &&
           !taken_.contains({number, address.ip});
  }

  std::optional<int> check_static(const Port& port, const Address& address) const {
    if (port.ignore_collision || is_free(port.value, address)) return port.value;
    return std::nullopt;
  }

  std::optional<int> find_dynamic(const Address& address) {
    const int first = std::max(node_.node_resources.min_dynamic_port, 1);
    const int last = std::min(node_.node_resources.max_dynamic_port, 65535);
    if (last < first) return std::nullopt;
    for (int guess = 0; guess < random_guesses; ++guess) {
      const int number = first + static_cast<int>(random_.below(last - first + 1));
      if (is_free(number, address)) return number;
    }
    for (int number = first; number <= last; ++number) {
      if (is_free(number, address)) return number;
    }
    return std::nullopt;
  }

  const Job& job_;
  const Node& node_;
  const Holdings& holdings_;
  Random& random_;
  std::set<std::pair<int, std::string>> taken_;
};

using PortKind = List<Port> NetworkResource::*;

// Each of a group's ports may be on an address of its own.
Status assign_group_ports(AllocatedShared& shared, PortKind kind, PortPicker& picker) {
  for (NetworkResource& network : shared.networks) {
    for (Port& port : network.*kind) {
      const Result<std::string> ip = picker.take(port, "");
      if (!ip) return ip.error();
      if (network.ip.empty()) network.ip = *ip;
      if (port.to == -1) port.to = port.value;
      shared.ports.push_back({port.label, port.value, port.to, *ip, port.ignore_collision});
    }
  }
  return {};
}

// A task's network has one address for all its ports.
Status assign_task_ports(AllocatedTask& task, PortKind kind, PortPicker& picker) {
  for (NetworkResource& network : task.networks) {
    for (Port& port : network.*kind) {
      const Result<std::string> ip = picker.take(port, network.ip);
      if (!ip) return ip.error();
      network.ip = *ip;
    }
  }
  return {};
}

}  // namespace

Status assign_ports(AllocatedResources& resources, const Job& job, const Node& node, const Holdings& holdings,
                    Random& random) {
  PortPicker picker(job, node, holdings, random);
  // Static ports first, so that no dynamic one takes their number.
  for (const PortKind kind : {&NetworkResource::reserved_ports, &NetworkResource::dynamic_ports}) {
    if (Status status = assign_group_ports(resources.shared, kind, picker); !status) return status;
    for (auto& [name, task] : resources.tasks) {
      if (Status status = assign_task_ports(task, kind, picker); !status) return status;
    }
  }
  return {};
}

}  // namespace berth::scheduler
