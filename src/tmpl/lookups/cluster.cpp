#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/rendezvous.hpp"
#include "tmpl/lookups/asking.hpp"
#include "tmpl/strings.hpp"
#include "tmpl/times.hpp"

// The cluster's own variables and services.
namespace berth::tmpl {
namespace {

Moment moment_of_nanos(const Value& nanos) {
  return moment_of(Timestamp(Duration(nanos.as_integer())));
}

std::string nanos_as_text(const Value& nanos) {
  return to_string(moment_of_nanos(nanos));
}

constexpr auto nano_time_methods = std::to_array<Function>({
    {"String", "", [](Call& call) { return call.string(nanos_as_text(call.self())); }},
    {"Time", "", [](Call& call) { return time_value(call.heap(), moment_of_nanos(call.self())); }},
});
constexpr Type nano_time{.name = "dependency.nanoTime",
                         .kind = Kind::integer,
                         .methods = nano_time_methods,
                         .text = nanos_as_text};

extern const Type variable_items;

constexpr auto variable_fields = std::to_array<Field>({
    {"Namespace", &types::string},
    {"Path", &types::string},
    {"CreateIndex", &types::uint64},
    {"ModifyIndex", &types::uint64},
    {"CreateTime", &nano_time},
    {"ModifyTime", &nano_time},
    {"Items", &variable_items},
});

constexpr auto variable_meta_methods = std::to_array<Function>({
    {"String", "", [](Call& call) { return call.self().field("Path"); }},
});
constexpr Type variable_meta{
    .name = "*dependency.NomadVarMeta",
    .kind = Kind::record,
    .pointer = true,
    .fields = std::span(variable_fields).first(variable_fields.size() - 1),
    .methods = variable_meta_methods,
    .text = [](const Value& meta) { return std::string(meta.field("Path").as_string()); }};
constexpr Type variable_metas{"[]*dependency.NomadVarMeta", Kind::list, &variable_meta};

constexpr auto variable_methods = std::to_array<Function>({
    {"Metadata", "", [](Call& call) { return call.self().as_type(variable_meta); }},
});
constexpr Type variable_record = record_type("*dependency.NomadVariable", variable_fields, variable_methods);

constexpr auto item_fields =
    std::to_array<Field>({{"Key", &types::string}, {"Value", &types::string}, {"parent", &variable_record}});
constexpr auto item_methods = std::to_array<Function>({
    {"String", "", [](Call& call) { return call.self().field("Value"); }},
    {"Parent", "", [](Call& call) { return call.self().field("parent"); }},
    {"Metadata", "", [](Call& call) { return call.self().field("parent").as_type(variable_meta); }},
});

std::string item_as_text(const Value& item) {
  return std::string(item.field("Value").as_string());
}

constexpr Type variable_item{.name = "dependency.NomadVarItem",
                             .kind = Kind::record,
                             .fields = item_fields,
                             .methods = item_methods,
                             .text = item_as_text,
                             .json_text = item_as_text};

constexpr auto tuple_fields = std::to_array<Field>({{"K", &types::string}, {"V", &types::string}});
constexpr Type item_tuple = record_type("struct { K string; V string }", tuple_fields);
constexpr Type item_tuples{"[]struct { K string; V string }", Kind::list, &item_tuple};

Value field_of_each_item(Call& call) {
  ListBuilder fields(call.heap());
  for (const auto& [key, item] : call.self().members()) {
    fields.add(call.name() == "Keys" ? key : item.field("Value"));
  }
  return fields.finish(types::strings);
}

Value items_as_tuples(Call& call) {
  ListBuilder tuples(call.heap());
  for (const auto& [key, item] : call.self().members()) {
    tuples.add(call.heap().record(item_tuple, {key, item.field("Value")}));
  }
  return tuples.finish(item_tuples);
}

Value items_as_map(Call& call) {
  const Value map = call.heap().map();
  for (const auto& [key, item] : call.self().members()) {
    call.heap().set(map, key, item.field("Value"));
  }
  return map;
}

Value parent_of_items(Call& call) {
  const Members& items = call.self().members();
  return items.empty() ? Value::zero(variable_record) : items.begin()->second.field("parent");
}

constexpr auto items_methods = std::to_array<Function>({
    {"Keys", "", field_of_each_item},
    {"Values", "", field_of_each_item},
    {"Tuples", "", items_as_tuples},
    {"ItemsMap", "", items_as_map},
    {"Parent", "", parent_of_items},
    {"Metadata", "", [](Call& call) { return parent_of_items(call).as_type(variable_meta); }},
});
constinit const Type variable_items{
    "dependency.NomadVarItems", Kind::map, &variable_item, &types::string, false, {}, items_methods};
constexpr Type variable_items_pointer{
    "*dependency.NomadVarItems", Kind::map, &variable_item, &types::string, true, {}, items_methods};

Question ask_for_variable(Call& call) {
  static const RE2 grammar(R"((?P<path>[^@]+)(?:@(?P<namespace>[\w-]+)(?:\.(?P<region>[\w-]+))?)?)");
  Groups parts = read_subject(call, 0, trim_any(trim_space(call.text(0)), "/"), grammar, "PATH@NAMESPACE");
  return {call,
          {Source::cluster,
           fmt::format("/v1/var/{}", trim_any(parts["path"], " /")),
           {{"namespace", parts["namespace"]}, {"region", parts["region"]}}}};
}

Value read_variable(Call& call) {
  if (call.text(0).empty()) return Value::zero(variable_items_pointer);
  Question question = ask_for_variable(call);
  if (!question.is_found()) {
    question.wait();
    return Value::zero(variable_items_pointer);
  }
  Heap& heap = call.heap();
  RecordBuilder record(heap, variable_record, question.json());
  const Value items = record["Items"] = heap.map(variable_items);
  const Value parent = record.finish();
  const Value texts = decode(heap, types::string_map, find_path(question.json(), "Items"));
  for (const auto& [key, text] : texts.members()) {
    heap.set(items, key, heap.record(variable_item, {key, text, parent}));
  }
  return items.as_type(variable_items_pointer);
}

Value list_variables(Call& call) {
  static const RE2 grammar(R"(/?(?P<prefix>[^@]*)(?:@(?P<namespace>[\w-]+|\*)(?:\.(?P<region>[\w-]+))?)?)");
  call.expect_at_most(1);
  Groups parts = read_subject(call, 0, call.size() == 0 ? "" : call.text(0), grammar, "PREFIX@NAMESPACE");
  if (trim_any(parts["prefix"], "/").empty()) parts["prefix"].clear();
  Question question(call, {Source::cluster, "/v1/vars", {parts.begin(), parts.end()}});
  ListBuilder variables(call.heap());
  for (const JsonNode row : question.rows()) {
    variables.add(decode(call.heap(), variable_meta, row));
  }
  if (variables.items().empty() && call.name() == "nomadVarListSafe") question.wait();
  return variables.finish(variable_metas);
}

constexpr auto instance_fields = std::to_array<Field>({
    {"ID", &types::string},
    {"Name", &types::string, "ServiceName"},
    {"Node", &types::string, "NodeID"},
    {"Address", &types::string},
    {"Port", &types::int_},
    {"Datacenter", &types::string},
    {"Tags", &service_tags},
    {"JobID", &types::string},
    {"AllocID", &types::string},
});
constexpr Type service_instance = record_type("*dependency.NomadService", instance_fields);
constexpr Type service_instances{"[]*dependency.NomadService", Kind::list, &service_instance};

constexpr auto service_name_fields =
    std::to_array<Field>({{"Name", &types::string, "ServiceName"}, {"Tags", &service_tags}});
constexpr Type service_name = record_type("*dependency.NomadServicesSnippet", service_name_fields);
constexpr Type service_names{"[]*dependency.NomadServicesSnippet", Kind::list, &service_name};

// As the API's `choose` parameter does. Choosing here lets every task of a node share one query.
std::vector<JsonNode> choose_instances(Call& call, const std::vector<JsonNode>& rows) {
  if (!call[0].is(types::int_)) call.refuse_type(0, "int");
  if (!call[1].is(types::string)) call.refuse_type(1, "string");
  if (call.integer(0) < 0) call.refuse(0, "is negative");
  if (call.text(1).empty()) call.refuse(1, "is empty");
  call.heap().spend_on_text(rows.size() * call.text(1).size());
  std::multimap<uint64_t, JsonNode> ranked;
  for (const JsonNode row : rows) {
    ranked.emplace(rendezvous_rank(call.text(1), text_at(row, "ID")), row);
  }
  std::vector<JsonNode> chosen;
  for (const auto& [rank, row] : ranked) {
    if (chosen.size() < call[0].as_unsigned()) chosen.push_back(row);
  }
  return chosen;
}

Value read_instances(Call& call) {
  static const RE2 grammar(R"((?:(?P<tag>[\w=:.-]+)\.)?(?P<name>[\w-]+)(?:@(?P<region>[\w.-]+))?)");
  if (call.size() != 1 && call.size() != 3) fail("nomadService takes a name, or a count, a key and a name");
  const size_t subject = call.size() - 1;
  if (!call[subject].is(types::string)) call.refuse_type(subject, "string");
  Groups parts = read_subject(call, subject, call.text(subject), grammar, "TAG.NAME@REGION");
  Question question(call, {Source::cluster, "/v1/service/" + parts["name"], {{"region", parts["region"]}}},
                    subject);
  const std::string& tag = parts["tag"];
  ListBuilder instances(call.heap());
  for (const JsonNode row : subject == 0 ? question.rows() : choose_instances(call, question.rows())) {
    const auto is_wanted = [&](JsonNode given) { return text_at(given, "") == tag; };
    if (tag.empty() || std::ranges::any_of(rows_at(row, "Tags"), is_wanted)) {
      instances.add(decode(call.heap(), service_instance, row));
    }
  }
  return instances.finish(service_instances);
}

Value list_service_names(Call& call) {
  static const RE2 grammar(R"((?:@(?P<region>[\w.-]+))?)");
  const Groups parts =
      read_subject(call, 0, join_texts(call.heap(), call.from(0), "").as_string(), grammar, "@REGION");
  Question question(call, {Source::cluster, "/v1/services", {parts.begin(), parts.end()}});
  ListBuilder names(call.heap());
  if (const std::vector<JsonNode> namespaces = question.rows(); !namespaces.empty()) {
    names.add(decode(call.heap(), service_names, find_path(namespaces.front(), "Services")).items());
  }
  sort_by(call.heap(), names.items(), [](const Value& service) { return service.field("Name"); });
  return names.finish(service_names);
}

constexpr auto cluster_table = std::to_array<Function>({
    {"nomadVar", "s", read_variable, true},
    {"nomadVarExists", "s",
     [](Call& call) { return Value::boolean(!call.text(0).empty() && ask_for_variable(call).is_found()); },
     true},
    {"nomadVarList nomadVarListSafe", "s*", list_variables, true},
    {"nomadService", "a*", read_instances, true},
    {"nomadServices", "s*", list_service_names, true},
});

}  // namespace

std::span<const Function> cluster_functions() {
  return cluster_table;
}

}  // namespace berth::tmpl
