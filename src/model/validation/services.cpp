#include <algorithm>
#include <set>
#include <utility>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "model/validation/checks.hpp"

namespace berth::validation {
namespace {

constexpr size_t max_service_name_length = 63;
constexpr int64_t max_port = 65535;
constexpr Duration min_check_period = 1s;

// The shortest name that this can become once a node has filled in each ${...}.
std::string with_references_filled(std::string_view name) {
  std::string filled;
  for (size_t start = name.find("${"); start != std::string_view::npos; start = name.find("${")) {
    const size_t end = name.find('}', start);
    if (end == std::string_view::npos) break;
    filled.append(name.substr(0, start)).append("x");
    name.remove_prefix(end + 1);
  }
  return filled.append(name);
}

void check_name(const Report& report, std::string_view written) {
  const std::string name = with_references_filled(written);
  if (is_plain_name(name, "-", max_service_name_length) && !name.starts_with('-') && !name.ends_with('-'))
    return;
  report.error("name", "the name must be a DNS label",
               fmt::format("use at most {} letters, digits and inner dashes", max_service_name_length));
}

void add_labels(std::set<std::string_view>& labels, const List<NetworkResource>& networks) {
  for (const NetworkResource& network : networks) {
    for (const List<Port>* ports : {&network.reserved_ports, &network.dynamic_ports}) {
      for (const Port& port : *ports) {
        labels.insert(port.label);
      }
    }
  }
}

void check_check_restart(const Report& report, const ServiceCheck& check) {
  const Report block = report.in("check_restart", "check_restart");
  block.at_least("limit", check.check_restart->limit, 0);
  block.at_least("grace", *check.check_restart->grace, 0s);
  if (check.on_update == "ignore") {
    block.error("", "on_update = \"ignore\" cannot be combined with check_restart");
  } else if (check.on_update == "ignore_warnings" && !check.check_restart->ignore_warnings) {
    block.error("", "on_update = \"ignore_warnings\" needs ignore_warnings = true here too");
  }
}

void check_connect(const Report& report, const Connect& connect, const TaskGroup& group) {
  const int roles =
      int{connect.native} + int{connect.sidecar_service.has_value()} + int{connect.gateway.has_value()};
  if (roles != 1) report.error("", "exactly one of native, sidecar_service and gateway is required");
  if (connect.gateway) {
    const ConnectGateway& gateway = *connect.gateway;
    const int kinds = int{gateway.ingress.has_value()} + int{gateway.terminating.has_value()} +
                      int{gateway.mesh.has_value()};
    if (kinds != 1) report.error("gateway", "a gateway needs exactly one of ingress, terminating and mesh");
  }
  if (!connect.sidecar_service) return;
  const std::string_view mode = group.networks.empty() ? std::string_view() : group.networks.front().mode;
  if (mode != "bridge" && !mode.starts_with("cni/")) {
    report.error("sidecar_service", "a sidecar needs the group's network to have mode = \"bridge\"");
  }
}

bool is_in_mesh(const Service& service) {
  return service.connect.has_value();
}

// The services of one group and of its tasks.
class ServiceChecker {
 public:
  explicit ServiceChecker(const TaskGroup& group)
      : group_(group), has_mesh_(std::ranges::any_of(group.services, is_in_mesh)) {
    add_labels(group_ports_, group.networks);
  }

  // `task` is null for the group's own services.
  void check(const Report& report, const List<Service>& services, const Task* task) {
    task_ = task;
    task_ports_.clear();
    seen_.clear();
    if (task != nullptr) add_labels(task_ports_, task->resources->networks);
    for (size_t i = 0; i < services.size(); ++i) {
      check_service(report.in_item("services", i, "service", services[i].name), services[i]);
    }
  }

 private:
  void check_service(const Report& report, const Service& service) {
    check_name(report, service.name);
    if (!seen_.emplace(service.name, service.port_label).second) {
      report.error("", "another service here has the same name and port");
    }
    check_provider(report, service);
    report.one_of("on_update", service.on_update, {"require_healthy", "ignore_warnings", "ignore"});
    check_address(report, service);
    check_port(report, service.port_label, service.address_mode);
    if (service.connect && task_ != nullptr && !service.connect->native) {
      report.error("connect", "connect belongs in a service of the group, not of a task");
    } else if (service.connect) {
      check_connect(report.in("connect", "connect"), *service.connect, group_);
    }
    for (size_t i = 0; i < service.checks.size(); ++i) {
      check_check(report.in_item("checks", i, "check"), service.checks[i], service);
    }
  }

  void check_provider(const Report& report, const Service& service) {
    if (!report.one_of("provider", service.provider, {"consul", "nomad"})) return;
    if (provider_.empty()) provider_ = service.provider;
    if (provider_ != service.provider) {
      report.error("provider",
                   fmt::format("all services of a group need the same provider, and an earlier one has {}",
                               quote(provider_)));
    }
    if (service.provider == "nomad" && service.connect)
      report.error("connect", "connect needs provider = \"consul\"");
  }

  void check_address(const Report& report, const Service& service) const {
    if (task_ != nullptr) {
      report.one_of("address_mode", service.address_mode, {"auto", "host", "driver"});
    } else {
      report.one_of("address_mode", service.address_mode, {"auto", "host", "alloc", "alloc_ipv6"});
    }
    if (!service.address.empty() && service.address_mode != "auto") {
      report.error("address", "address needs address_mode = \"auto\"");
    }
  }

  void check_port(const Report& report, std::string_view label, std::string_view address_mode) const {
    if (label.empty() || group_ports_.contains(label) || task_ports_.contains(label)) return;
    if (const auto number = parse_integer(label); number && (task_ == nullptr || address_mode == "driver")) {
      report.between({"port_label", "port"}, *number, 1, max_port);
      return;
    }
    // A group's service may name a port that its node fills in, or that the service mesh adds.
    if (task_ == nullptr && label.find("${") != std::string_view::npos) return;
    const bool may_come_later = task_ == nullptr && has_mesh_;
    report.add(may_come_later ? Severity::warning : Severity::error, "port_label",
               fmt::format("no network block declares the port {}", quote(label)),
               did_you_mean(label, group_ports_));
  }

  void check_check(const Report& report, const ServiceCheck& check, const Service& service) const {
    const std::string type = to_lower(check.type);
    report.one_of("type", type, {"http", "tcp", "grpc", "script"});
    if (service.provider == "nomad" && type == "http") {
      report.one_of("method", check.method,
                    {"", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"});
    }
    if (type == "http" && check.protocol.find("${") == std::string::npos)
      report.one_of("protocol", to_lower(check.protocol), {"", "http", "https"});
    report.at_least("interval", check.interval, min_check_period);
    report.at_least("timeout", check.timeout, min_check_period);
    report.one_of("initial_status", check.initial_status, {"", "passing", "warning", "critical"});
    report.one_of("address_mode", check.address_mode, {"", "host", "driver", "alloc", "alloc_ipv6"});
    report.one_of("on_update", check.on_update, {"require_healthy", "ignore_warnings", "ignore"});
    check_target(report, check, service, type);
    if (check.check_restart) check_check_restart(report, check);
    if (check.expose && !service.connect)
      report.error("expose", "expose needs a connect block in the service");
  }

  void check_target(const Report& report, const ServiceCheck& check, const Service& service,
                    std::string_view type) const {
    const bool is_absolute = check.path.starts_with("http://") || check.path.starts_with("https://");
    if (type == "http" && report.require("path", check.path) && is_absolute) {
      report.error("path", "path must not name a scheme or host", "write it as in \"/health\"");
    }
    if (type == "script") {
      report.require("command", check.command);
      if (service.task_name.empty()) report.require({"task_name", "task"}, check.task_name);
    } else if (service.port_label.empty()) {
      report.require({"port_label", "port"}, check.port_label);
    }
    check_port(report, check.port_label, check.address_mode);
    if (task_ == nullptr && !check.task_name.empty() && find_task(group_, check.task_name) == nullptr) {
      report.error("task_name", fmt::format("the group has no task {}", quote(check.task_name)));
    }
  }

  const TaskGroup& group_;
  bool has_mesh_;
  const Task* task_ = nullptr;
  std::set<std::string_view> group_ports_;
  std::set<std::string_view> task_ports_;
  std::set<std::pair<std::string_view, std::string_view>> seen_;
  std::string_view provider_;
};

}  // namespace

void check_services(const Report& report, const TaskGroup& group) {
  ServiceChecker checker(group);
  checker.check(report, group.services, nullptr);
  for (size_t i = 0; i < group.tasks.size(); ++i) {
    const Task& task = group.tasks[i];
    if (!task.services.empty())
      checker.check(report.in_item("tasks", i, "task", task.name), task.services, &task);
  }
}

}  // namespace berth::validation
