#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "model/namespace.hpp"
#include "model/service_registration.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view none_found = "No service registrations found";

using Catalogue = std::vector<NamespaceServices>;
using ServiceInstances = std::vector<ServiceRegistration>;

std::string tag_list(const std::vector<std::string>& tags) {
  return "[" + join(tags, ",") + "]";
}

std::string address_of(const ServiceRegistration& instance) {
  if (instance.port == 0) return instance.address;
  const bool ipv6 = instance.address.find(':') != std::string::npos;
  return fmt::format("{}:{}", ipv6 ? "[" + instance.address + "]" : instance.address, instance.port);
}

std::string service_table(const Catalogue& catalogue, bool with_namespaces) {
  std::vector<Pairs> records;
  for (const auto& [namespace_, services] : catalogue) {
    for (const ServiceStub& service : services) {
      Pairs& record = records.emplace_back(Pairs{{"Service Name", service.service_name}});
      if (with_namespaces) record.emplace_back("Namespace", namespace_);
      record.emplace_back("Tags", tag_list(service.tags));
    }
  }
  return table_of_records(records);
}

std::string instance_facts(const ServiceRegistration& instance) {
  return key_values({{"ID", instance.id},
                     {"Service Name", instance.service_name},
                     {"Namespace", instance.namespace_},
                     {"Job ID", instance.job_id},
                     {"Alloc ID", instance.alloc_id},
                     {"Node ID", instance.node_id},
                     {"Datacenter", instance.datacenter},
                     {"Address", address_of(instance)},
                     {"Tags", tag_list(instance.tags)},
                     {"Healthy", true_or_false(instance.healthy)}});
}

std::string service_instance_table(ServiceInstances instances, const View& view) {
  std::ranges::sort(instances, {},
                    [](const ServiceRegistration& one) { return std::tie(one.job_id, one.id); });
  if (view.verbose) {
    std::vector<std::string> blocks;
    std::ranges::transform(instances, std::back_inserter(blocks), instance_facts);
    return join(blocks, "\n\n");
  }
  std::vector<Row> rows{{"Job ID", "Address", "Tags", "Node ID", "Alloc ID", "Healthy"}};
  for (const ServiceRegistration& instance : instances) {
    rows.push_back({instance.job_id, address_of(instance), tag_list(instance.tags), view.id(instance.node_id),
                    view.id(instance.alloc_id), true_or_false(instance.healthy)});
  }
  return table(rows);
}

Result<int> list_services(Session& session) {
  const bool with_namespaces = session.api().current_namespace() == all_namespaces;
  return print_table<NamespaceServices>(
      session, Target("/v1/services"), Order::as_sent, none_found,
      [&](const Catalogue& catalogue, const View&) { return service_table(catalogue, with_namespaces); });
}

// The one service whose name starts with `prefix`, or that has just this name.
Result<std::string> find_service(const Api& api, const std::string& prefix) {
  if (prefix.empty()) return invalid("the service's name is empty");
  Result<Catalogue> catalogue = decode<Catalogue>(api.get(Target("/v1/services")));
  if (!catalogue) return catalogue.error();
  std::vector<std::string> names;
  for (auto& [namespace_, services] : *catalogue) {
    std::erase_if(services,
                  [&](const ServiceStub& service) { return !service.service_name.starts_with(prefix); });
    std::ranges::transform(services, std::back_inserter(names), &ServiceStub::service_name);
  }
  if (names.empty() || std::ranges::count(names, prefix) > 0) return prefix;
  if (std::ranges::count(names, names.front()) == std::ssize(names)) return names.front();
  return invalid("{} matches several services\n\n{}", quote(prefix), service_table(*catalogue, true));
}

Result<int> info(Session& session) {
  const Result<std::string> name = find_service(session.api(), session.operand(0));
  if (!name) return name.error();
  const Target instances =
      (Target("/v1/service") / *name).with_flag("healthy", session.arguments().on("healthy"));
  return print_table<ServiceRegistration>(session, instances, Order::as_sent, none_found,
                                          service_instance_table);
}

Result<int> remove_service(Session& session) {
  const Result<Reply> deleted =
      session.api().remove(Target("/v1/service") / session.operand(0) / session.operand(1));
  if (!deleted) return deleted.error();
  session.output().say("Successfully deleted service registration");
  return exit_success;
}

}  // namespace

std::vector<Command> service_commands() {
  return {
      with_session(list_services,
                   {.name = "service list",
                    .summary = "List built-in services",
                    .description = "Lists the services with provider = \"nomad\" that live allocations "
                                   "offer, each with the tags of all its instances.",
                    .flags = {json_flag, template_flag},
                    .examples = {"berth service list", "berth service list -namespace '*'"}}),
      with_session(info, {.name = "service info",
                          .operands = "<service>",
                          .min_operands = 1,
                          .max_operands = 1,
                          .summary = "Show the instances of a built-in service",
                          .description = "Shows where each instance of the service listens, and whether it "
                                         "is healthy. The start of the name will do.",
                          .flags = {{"healthy", "", "Show only the instances that are healthy."},
                                    filter_flag,
                                    per_page_flag,
                                    page_token_flag,
                                    verbose_flag,
                                    json_flag,
                                    template_flag},
                          .examples = {"berth service info -healthy web"}}),
      with_session(remove_service,
                   {.name = "service delete",
                    .operands = "<service> <id>",
                    .min_operands = 2,
                    .max_operands = 2,
                    .summary = "Take an instance out of the catalogue",
                    .description = "Takes one instance out of the catalogue and DNS, and leaves its "
                                   "task running. It comes back when its client offers it anew, as "
                                   "after a restart of the task that declares it. "
                                   "\"berth service info -verbose\" shows the IDs.",
                    .examples = {"berth service delete web _nomad-task-5f0730ca-...-group-app-web-http"}}),
  };
}

}  // namespace berth::cli
