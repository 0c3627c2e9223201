#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "model/network_rules.hpp"
#include "model/validation/checks.hpp"

namespace berth::validation {
namespace {

constexpr int highest_port = 65535;

// One label and one static port cannot be used twice in an allocation.
class PortChecker {
 public:
  void check(const Report& report, const List<NetworkResource>& networks) {
    for (size_t i = 0; i < networks.size(); ++i) {
      check_network(report.in(fmt::format("networks/{}", i), "network"), networks[i]);
    }
  }

  // Tasks of old each had their own labels, so two tasks may share one.
  void start_task() { task_labels_.emplace(); }

 private:
  void check_network(const Report& report, const NetworkResource& network) {
    for (size_t i = 0; i < network.reserved_ports.size(); ++i) {
      const Port& port = network.reserved_ports[i];
      const Report block = report.in_item("reserved_ports", i, "port", port.label);
      check_port(block, port, network);
      if (block.between({"value", "static"}, port.value, 1, highest_port)) check_static(block, port);
    }
    for (size_t i = 0; i < network.dynamic_ports.size(); ++i) {
      const Port& port = network.dynamic_ports[i];
      const Report block = report.in_item("dynamic_ports", i, "port", port.label);
      check_port(block, port, network);
      block.between({"value", "static"}, port.value, 0, highest_port);
    }
    if (network.mbits.value_or(0) != 0) report.warn("mbits", "mbits is obsolete and is ignored", "remove it");
    if (network.cni) check_cni(report, *network.cni);
  }

  void check_port(const Report& report, const Port& port, const NetworkResource& network) {
    std::set<std::string_view>& own_labels = task_labels_ ? *task_labels_ : group_labels_;
    if (group_labels_.contains(port.label) || !own_labels.insert(port.label).second) {
      report.error("", "another port in the group has this label");
    }
    if (port.label.find('\0') != std::string::npos) report.error("", "the label holds a NUL character");
    report.between("to", port.to, -1, highest_port);
    if (port.ignore_collision && !network.mode.empty() && network.mode != "host") {
      report.error("ignore_collision", "ignore_collision needs mode = \"host\"");
    }
  }

  void check_static(const Report& report, const Port& port) {
    const auto [holder, is_new] = static_ports_.try_emplace({port.host_network, port.value}, port.label);
    if (is_new || port.ignore_collision) return;
    report.error("value", fmt::format("static port {} is already taken by port {}", port.value,
                                      quote(holder->second)));
  }

  static void check_cni(const Report& report, const CniConfig& cni) {
    for (const auto& [key, value] : cni.args) {
      if ((key + value).find(';') != std::string::npos) {
        report.error("cni/args", fmt::format("the CNI argument {} must not hold a semicolon", quote(key)));
      } else if (key.empty() || key.find('=') != std::string::npos) {
        report.error("cni/args", fmt::format("{} cannot name a CNI argument", quote(key)));
      }
    }
  }

  std::set<std::string_view> group_labels_;
  std::optional<std::set<std::string_view>> task_labels_;
  std::map<std::pair<std::string_view, int>, std::string_view> static_ports_;
};

bool is_literal(std::string_view text) {
  return text.find("${") == std::string_view::npos;
}

void check_dns(const Report& report, const DnsConfig& dns) {
  for (const StringList* words : {&dns.servers, &dns.searches, &dns.options}) {
    for (const std::string& word : *words) {
      if (!is_literal(word) || is_resolver_word(word)) continue;
      report.error("dns", fmt::format("the dns entry {} is not one word", quote(word)),
                   "give each its own item in the list");
    }
  }
}

void check_group_network(const Report& report, const NetworkResource& network) {
  const std::string& mode = network.mode;
  const bool names_cni = mode.starts_with(cni_mode_prefix) && mode.size() > cni_mode_prefix.size();
  if (is_isolated(network) && mode != "bridge" && mode != "none" && !names_cni) {
    report.error("mode", fmt::format("{} is not a network mode", quote(mode)),
                 "use host, bridge, none or cni/NAME");
  }
  if (network.dns) check_dns(report, *network.dns);
  if (!is_isolated(network)) {
    if (!network.hostname.empty()) report.warn("hostname", "hostname has no effect on the host's network");
    if (network.cni) report.warn("cni", "cni has no effect on the host's network");
  } else if (!network.hostname.empty() && is_literal(network.hostname) && !is_hostname(network.hostname)) {
    report.error("hostname", fmt::format("{} is not a host name", quote(network.hostname)),
                 std::string(hostname_rule));
  }
}

}  // namespace

void check_networks(const Report& report, const TaskGroup& group) {
  PortChecker ports;
  ports.check(report, group.networks);
  if (!group.networks.empty())
    check_group_network(report.in("networks/0", "network"), group.networks.front());
  if (group.networks.size() > 1) report.warn("networks/1", "a group should have a single network block");
  for (size_t i = 1; i < group.networks.size(); ++i) {
    if (!is_isolated(group.networks[i]) || group.networks[i].mode == group.networks.front().mode) continue;
    report.error(fmt::format("networks/{}/mode", i), "only a group's first network block can set the mode");
  }
  for (size_t i = 0; i < group.tasks.size(); ++i) {
    const Task& task = group.tasks[i];
    if (task.resources->networks.empty()) continue;
    const Report resources = report.in_item("tasks", i, "task", task.name).in("resources", "resources");
    resources.warn("networks/0", "a network block inside a task is deprecated", "move it to the group");
    ports.start_task();
    ports.check(resources, task.resources->networks);
  }
}

}  // namespace berth::validation
