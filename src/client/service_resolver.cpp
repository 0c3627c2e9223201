#include "client/service_resolver.hpp"

#include <algorithm>
#include <utility>

#include "client/environment.hpp"

namespace berth::client {
namespace {

constexpr const char* loopback = "127.0.0.1";

// A reference that nothing has filled in would be published as if it were a name.
Status check_filled(std::string_view field, const std::string& text) {
  if (text.find("${") == std::string::npos) return {};
  return invalid("its {} {} refers to something that is not defined on this node", field, quote(text));
}

template <class Values>
const Values& for_canary(const Allocation& alloc, const Values& canary, const Values& ordinary) {
  return is_canary(alloc) && !canary.empty() ? canary : ordinary;
}

}  // namespace

Result<OfferedService> ServiceResolver::resolve(const Offer& offer) {
  const Service& spec = *offer.service.spec;
  const Task* const owner = offer.service.owner;
  OfferedService service{.name = spec.name,
                         .task = owner != nullptr ? owner->name : "",
                         .tags = for_canary(alloc_, spec.canary_tags, spec.tags),
                         .meta = for_canary(alloc_, spec.canary_meta, spec.meta),
                         .address = spec.address,
                         .tagged_addresses = spec.tagged_addresses,
                         .enable_tag_override = spec.enable_tag_override,
                         .weights = spec.weights,
                         .kind = spec.kind};
  std::string port_label = spec.port_label;
  const Variables& variables = variables_of(owner);
  for (std::string* text : {&service.name, &service.address, &port_label}) {
    fill(*text, variables);
  }
  fill(service.tags, variables);
  fill(service.meta, variables);
  fill(service.tagged_addresses, variables);

  const Whereabouts where = whereabouts_of(offer);
  const std::vector<std::string> ids = check_ids(alloc_, offer.service);
  for (size_t i = 0; i < ids.size(); ++i) {
    Result<OfferedCheck> check = resolve_check(offer, where, spec.checks[i]);
    if (!check) return check.error().within("check " + quote(spec.checks[i].name));
    check->id = ids[i];
    service.checks.push_back(*std::move(check));
  }
  if (text_bytes_ > max_service_text_bytes) {
    return invalid("the texts of the allocation's services exceed {} KiB", max_service_text_bytes >> 10);
  }
  if (service.name.empty()) return invalid("its name is empty on this node");
  if (const Status filled = check_filled("name", service.name); !filled) return filled.error();
  if (const Status filled = check_filled("address", service.address); !filled) return filled.error();

  const Result<Endpoint> endpoint = find_endpoint(where, spec.address_mode, port_label, service.address);
  if (!endpoint) return endpoint.error();
  // Consul puts its own agent's address in place of none.
  const bool is_of_node = endpoint->address.empty() && endpoint->port != 0 && is_built_in(spec);
  service.address = is_of_node ? where.node_address : endpoint->address;
  service.port = endpoint->port;
  service.id = unique_id(service, port_label);
  return service;
}

Result<OfferedCheck> ServiceResolver::resolve_check(const Offer& offer, const Whereabouts& where,
                                                    ServiceCheck check) {
  const Service& service = *offer.service.spec;
  const Task* const owner = offer.service.owner;
  check.type = to_lower(check.type);
  if (owner != nullptr) check.task_name = owner->name;
  if (check.port_label.empty()) check.port_label = service.port_label;

  // A script sees the variables of the task that it runs in.
  const bool is_script = check.type == "script";
  const Variables& variables = variables_of(is_script ? find_task(group_of(alloc_), check.task_name) : owner);
  for (std::string* text :
       {&check.name, &check.command, &check.path, &check.protocol, &check.port_label, &check.notes,
        &check.tls_server_name, &check.method, &check.grpc_service, &check.body}) {
    fill(*text, variables);
  }
  fill(check.args, variables);
  fill(check.header, variables);
  if (is_script) return OfferedCheck{.spec = std::move(check)};

  std::string address = check.address_mode.empty() ? service.address : "";
  fill(address, variables);
  const Result<Endpoint> endpoint = find_endpoint(where, check.address_mode, check.port_label, address);
  if (!endpoint) return endpoint.error();
  return OfferedCheck{.spec = std::move(check),
                      .address = endpoint->address.empty() ? loopback : endpoint->address,
                      .port = endpoint->port};
}

const Variables& ServiceResolver::variables_of(const Task* task) {
  const auto [entry, is_new] = variables_.try_emplace(task);
  if (is_new) entry->second = variables_of_(task);
  return entry->second;
}

Whereabouts ServiceResolver::whereabouts_of(const Offer& offer) {
  const Task* const owner = offer.service.owner;
  Whereabouts where{.task = offer.own_network.value_or(drivers::OwnNetwork())};
  if (const std::string* address = variables_of(owner).find("attr.unique.network.ip-address")) {
    where.node_address = *address;
  }
  if (alloc_.network_status) where.allocation = *alloc_.network_status;
  if (const Ref<AllocatedResources>& given = alloc_.allocated_resources) {
    if (owner != nullptr && given->tasks.contains(owner->name)) {
      where.ports = ports_of(given->tasks.at(owner->name));
    }
    where.ports.insert(where.ports.end(), given->shared.ports.begin(), given->shared.ports.end());
  }
  return where;
}

// Names that are written differently can come out the same.
std::string ServiceResolver::unique_id(const OfferedService& service, const std::string& port_label) {
  const std::string owner = service.task.empty() ? "group-" + alloc_.task_group : service.task;
  std::string id = fmt::format("_nomad-task-{}-{}-{}-{}", alloc_.id, owner, service.name, port_label);
  while (!ids_.insert(id).second) {
    id += fmt::format("-{}", ids_.size());
  }
  return id;
}

void ServiceResolver::fill(std::string& text, const Variables& variables) {
  if (text_bytes_ > max_service_text_bytes) return;
  text = substitute(text, variables);
  text_bytes_ += text.size();
}

void ServiceResolver::fill(StringList& texts, const Variables& variables) {
  for (std::string& text : texts) {
    fill(text, variables);
  }
}

template <class Value>
void ServiceResolver::fill(Map<Value>& entries, const Variables& variables) {
  for (auto& [written, value] : std::exchange(entries, {})) {
    std::string key = written;
    fill(key, variables);
    fill(value, variables);
    entries[key] = std::move(value);
  }
}

}  // namespace berth::client
