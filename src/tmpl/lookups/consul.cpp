#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "tmpl/lookups/consul_types.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

// A subject may go on with "?ns=NAME&partition=NAME" and "@DATACENTER".
std::string with_scope(std::string_view before, std::string_view after = "") {
  return fmt::format(R"({}(?:\?(?P<options>[\w=&-]+))?(?:@(?P<dc>[\w.-]+))?{})", before, after);
}

constexpr std::string_view near_grammar = R"((?:~(?P<near>[\w.-]+))?)";

Query consul_query(const Call& call, std::string path, Groups& parts) {
  Query query{
      Source::consul, std::move(path), {{"dc", parts["dc"]}, {"near", parts["near"]}, {"tag", parts["tag"]}}};
  for (const std::string_view option : split(parts["options"], '&')) {
    const auto [name, value] = cut(option, "=");
    const bool is_for_services = name == "peer" || name == "sameness-group";
    if (!option.empty() && !is_for_services && name != "ns" && name != "partition") {
      call.refuse(0, "has an unknown parameter", "there are ns, partition, peer and sameness-group");
    }
    if (!is_for_services || call.name() == "service") query.parameters.emplace_back(name, value);
  }
  return query;
}

std::string_view joined_arguments(const Call& call, std::string_view separator = "") {
  return join_texts(call.heap(), call.from(0), separator).as_string();
}

// By the first field, then by the second.
template <size_t First, size_t Second>
void sort_by_fields(Heap& heap, ListBuilder& records) {
  sort_by(heap, records.items(), [](const Value& record) { return record.field(Second); });
  sort_by(heap, records.items(), [](const Value& record) { return record.field(First); });
}

Groups read_key_subject(const Call& call) {
  static const RE2 grammar(with_scope(R"(/?(?P<key>[^@?]+))"));
  return read_subject(call, 0, call.text(0), grammar, "PATH@DATACENTER");
}

Value value_of_pair(Heap& heap, JsonNode row) {
  return heap.string(base64_decode(text_at(row, "Value")).value_or(""));
}

// A lone slash stands for the root. Consul would answer a doubled one with a redirect.
std::string tidy_key(std::string_view written) {
  std::string key;
  for (const char c : written) {
    if (c != '/' || !(key.empty() || key.back() == '/')) key += c;
  }
  return key;
}

// No value if the key is not there.
Value find_key(Call& call) {
  if (call.text(0).empty()) return {};
  Groups parts = read_key_subject(call);
  Question question(call, consul_query(call, "/v1/kv/" + tidy_key(parts["key"]), parts));
  const std::vector<JsonNode> rows = question.rows();
  if (rows.empty() && call.name() == "key") question.wait();
  return rows.empty() ? Value() : value_of_pair(call.heap(), rows.front());
}

Value read_key(Call& call) {
  const Value value = find_key(call);
  if (value.is_true()) return value;
  return call.size() > 1 ? call[1] : Value::view("");
}

Value list_keys(Call& call) {
  ListBuilder pairs(call.heap());
  if (call.text(0).empty()) return pairs.finish(consul::pairs);
  Groups parts = read_key_subject(call);
  Query query = consul_query(call, "/v1/kv/" + tidy_key(parts["key"]), parts);
  query.parameters.emplace_back("recurse", "true");
  Question question(call, std::move(query));
  const bool is_deep = call.name() == "tree" || call.name() == "safeTree";
  for (const JsonNode row : question.rows()) {
    std::string_view key = without_prefix(text_at(row, "Key"), tidy_key(parts["key"]));
    key.remove_prefix(std::min(key.find_first_not_of('/'), key.size()));
    if (key.empty() || (is_deep ? key.ends_with('/') : key.find('/') != std::string_view::npos)) continue;
    RecordBuilder pair(call.heap(), consul::pair, row);
    pair["Key"] = call.string(std::string(key));
    pair["Value"] = value_of_pair(call.heap(), row);
    pairs.add(pair.finish());
  }
  if (pairs.items().empty() && call.name().starts_with("safe")) question.wait();
  return pairs.finish(consul::pairs);
}

// From best to worst.
constexpr auto statuses = std::to_array<std::string_view>({"passing", "warning", "critical", "maintenance"});

std::vector<std::string_view> read_statuses(const Call& call, std::string_view filter) {
  std::vector<std::string_view> wanted = split(filter.empty() ? "passing" : filter, ',');
  for (const std::string_view status : wanted) {
    if (status.empty() || status == "any" || std::ranges::count(statuses, status) > 0) continue;
    call.refuse(0, "has an unknown filter", "there are any, passing, warning, critical and maintenance");
  }
  return wanted;
}

Value read_service(Call& call) {
  static const RE2 grammar(with_scope(R"((?:(?P<tag>[\w=:.-]+)\.)?(?P<name>[\w-]+))",
                                      std::string(near_grammar) + R"((?:\|(?P<filter>[\w,]+))?)"));
  ListBuilder instances(call.heap());
  if (call.size() == 0 || call.text(0).empty()) return instances.finish(consul::instances);
  Groups parts =
      read_subject(call, 0, joined_arguments(call, "|"), grammar, "TAG.NAME@DATACENTER~NEAR|FILTER");
  const std::vector<std::string_view> wanted = read_statuses(call, parts["filter"]);
  Query query = consul_query(call, "/v1/health/service/" + parts["name"], parts);
  if (wanted.size() == 1 && wanted.front() == "passing") query.parameters.emplace_back("passing", "1");
  Question question(call, std::move(query));
  for (const JsonNode row : question.rows()) {
    RecordBuilder instance(call.heap(), consul::instance, row);
    const Value status = instance["Status"] = consul::aggregated_status(call.heap(), instance["Checks"]);
    if (!instance["Address"].is_true()) instance["Address"] = instance["NodeAddress"];
    const auto accepts = [&](std::string_view filter) {
      return filter == "any" || filter == status.as_string();
    };
    if (std::ranges::any_of(wanted, accepts)) instances.add(instance.finish());
  }
  if (parts["near"].empty()) {
    sort_by_fields<field_index(consul::instance, "Node"), field_index(consul::instance, "ID")>(call.heap(),
                                                                                               instances);
  }
  return instances.finish(consul::instances);
}

Question ask_in_scope(Call& call, std::string path) {
  static const RE2 grammar(with_scope(""));
  Groups parts = read_subject(call, 0, joined_arguments(call), grammar, "@DATACENTER");
  return {call, consul_query(call, std::move(path), parts)};
}

Value list_services(Call& call) {
  static constexpr Type tags_by_name{"", Kind::map, &service_tags, &types::string};
  Question question = ask_in_scope(call, "/v1/catalog/services");
  ListBuilder services(call.heap());
  const Value catalog =
      question.is_found() ? decode(call.heap(), tags_by_name, question.json()) : Value::zero(tags_by_name);
  for (const auto& [name, tags] : catalog.members()) {
    services.add(call.heap().record(consul::snippet, {name, tags}));
  }
  return services.finish(consul::snippets);
}

ListBuilder decode_rows(Call& call, Question question, const Type& type) {
  ListBuilder rows(call.heap());
  for (const JsonNode row : question.rows()) {
    rows.add(decode(call.heap(), type, row));
  }
  return rows;
}

Value list_nodes(Call& call) {
  static const RE2 grammar(with_scope("", near_grammar));
  Groups parts = read_subject(call, 0, joined_arguments(call), grammar, "@DATACENTER~NEAR");
  ListBuilder nodes = decode_rows(call, {call, consul_query(call, "/v1/catalog/nodes", parts)}, consul::node);
  if (parts["near"].empty()) {
    sort_by_fields<field_index(consul::node, "Node"), field_index(consul::node, "Address")>(call.heap(),
                                                                                            nodes);
  }
  return nodes.finish(consul::nodes);
}

// Empty while it is not known.
std::string local_node_name(Call& call) {
  Question agent(call, {Source::consul, "/v1/agent/self"});
  const std::string_view name = agent.is_found() ? text_at(agent.json(), "Config.NodeName") : "";
  if (name.empty() || name.find("..") != std::string_view::npos) {
    agent.wait();
    return "";
  }
  return std::string(name);
}

Value read_node(Call& call) {
  static const RE2 grammar(with_scope(R"((?P<name>[\w.-]+))"));
  static constexpr Type services_by_id{"", Kind::map, &consul::node_service, &types::string};
  const std::string_view subject = joined_arguments(call);
  Groups parts = subject.empty() ? Groups{{"name", local_node_name(call)}}
                                 : read_subject(call, 0, subject, grammar, "NAME@DATACENTER");
  if (parts["name"].empty()) return {};
  Question question(call, consul_query(call, "/v1/catalog/node/" + parts["name"], parts));
  if (!question.is_answered()) return {};
  Heap& heap = call.heap();
  if (!question.is_found() || question.json().is_null()) return heap.record(consul::node_detail, {});
  ListBuilder services(heap);
  const Value by_id = decode(heap, services_by_id, find_path(question.json(), "Services"));
  for (const auto& [id, service] : by_id.members()) {
    services.add(service);
  }
  sort_by_fields<field_index(consul::node_service, "Service"), field_index(consul::node_service, "ID")>(
      heap, services);
  const Value node = decode(heap, consul::node, find_path(question.json(), "Node"));
  return heap.record(consul::node_detail, {node, services.finish(consul::node_services)});
}

Value list_datacenters(Call& call) {
  call.expect_at_most(1);
  ListBuilder names = decode_rows(call, {call, {Source::consul, "/v1/catalog/datacenters"}}, types::string);
  sort_strings(call.heap(), names.items());
  return names.finish(types::strings);
}

Value list_by_name(Call& call, Question question, const Type& list) {
  ListBuilder rows = decode_rows(call, std::move(question), *list.element);
  sort_by(call.heap(), rows.items(), [](const Value& row) { return row.field("Name"); });
  return rows.finish(list);
}

constexpr auto consul_table = std::to_array<Function>({
    {"key", "s", read_key, true},
    {"keyOrDefault", "ss", read_key, true},
    {"keyExists", "s", [](Call& call) { return Value::boolean(!find_key(call).is_none()); }, true},
    {"ls safeLs tree safeTree", "s", list_keys, true},
    {"service", "s*", read_service, true},
    {"services", "s*", list_services, true},
    {"node", "s*", read_node, true},
    {"nodes", "s*", list_nodes, true},
    {"datacenters", "b*", list_datacenters, true},
    {"partitions", "",
     [](Call& call) { return list_by_name(call, ask_in_scope(call, "/v1/partitions"), consul::partitions); },
     true},
    {"peerings", "s*",
     [](Call& call) { return list_by_name(call, ask_in_scope(call, "/v1/peerings"), consul::peerings); },
     true},
});

}  // namespace

Value consul::aggregated_status(Heap& heap, const Value& checks) {
  heap.spend(checks.size());
  auto worst = statuses.begin();
  for (const Value& one : checks.items()) {
    const std::string_view id = one.field("CheckID").as_string();
    const bool is_maintenance = id == "_node_maintenance" || id.starts_with("_service_maintenance:");
    const auto status =
        std::ranges::find(statuses, is_maintenance ? "maintenance" : one.field("Status").as_string());
    if (status == statuses.end()) return Value::view("");
    worst = std::max(worst, status);
  }
  return Value::view(*worst);
}

std::span<const Function> consul_functions() {
  return consul_table;
}

}  // namespace berth::tmpl
