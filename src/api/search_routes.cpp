#include <algorithm>
#include <array>

#include "acl/caller.hpp"
#include "api/resource_routes.hpp"
#include "base/suggest.hpp"

namespace berth::api {
namespace {

using server::Context;
using store::State;

constexpr size_t max_prefix_matches = 20;
constexpr size_t max_fuzzy_matches = 100;
constexpr size_t min_fuzzy_length = 2;

// Some name what Berth does not have, and so match nothing.
constexpr auto contexts = std::to_array<std::string_view>(
    {"all", "jobs", "evals", "allocs", "nodes", "deployment", "namespaces", "host_volumes", "node_pools",
     "plugins", "volumes", "scaling_policy", "vars"});

struct FuzzyRequest {
  std::string text;
  std::string context;
};
BOOST_DESCRIBE_STRUCT(FuzzyRequest, (), (text, context))

struct FuzzyMatch {
  std::string id;                  // The name that matched.
  std::vector<std::string> scope;  // The IDs that lead to it.
};
BOOST_DESCRIBE_STRUCT(FuzzyMatch, (), (id, scope))
BERTH_FIELD(FuzzyMatch, scope, .omit_empty = true)

struct FuzzyReply {
  std::map<std::string, std::vector<FuzzyMatch>> matches;
  std::map<std::string, bool> truncations;
};
BOOST_DESCRIBE_STRUCT(FuzzyReply, (), (matches, truncations))

std::string_view capability_for_context(std::string_view context) {
  static const std::map<std::string_view, std::string_view> unusual = {
      {"nodes", "node:read"},     {"namespaces", "namespace:any"}, {"node_pools", "node_pool:read"},
      {"plugins", "plugin:list"}, {"volumes", "csi-list-volume"},  {"host_volumes", "host-volume-read"},
      {"vars", "variables:list"}};
  const auto found = unusual.find(context);
  return found == unusual.end() ? "read-job" : found->second;
}

// Which objects a search looks at.
struct Scope {
  std::string context;
  std::string namespace_;

  Call call;

  bool covers(std::string_view name) const {
    return (context == "all" || context == name) &&
           (call.caller() == nullptr || acl::allows_anywhere(*call.caller(), capability_for_context(name)));
  }

  template <class T>
  bool includes(std::string_view name, const T& object) const {
    const std::string_view capability = capability_for_context(name);
    if constexpr (requires { object.namespace_; }) {
      if (namespace_ != all_namespaces && object.namespace_ != namespace_) return false;
    }
    if constexpr (std::is_same_v<T, Variable>) {
      return call.may(capability, object.namespace_, object.path);
    } else if constexpr (std::is_same_v<T, Job>) {
      return call.may(capability, *object.namespace_);
    } else if constexpr (requires { object.namespace_; }) {
      return call.may(capability, object.namespace_);
    } else if constexpr (std::is_same_v<T, Namespace> || std::is_same_v<T, NodePool>) {
      return call.may(capability, object.name, object.name);
    } else {
      return call.may(capability);
    }
  }
};

Result<Scope> scope_of(const Call& call, const std::string& context) {
  if (context.empty() || context == "all") return Scope{"all", namespace_of(call), call};
  if (std::ranges::find(contexts, context) != contexts.end()) {
    const acl::Need need{.capability = std::string(capability_for_context(context)), .anywhere = true};
    if (Status allowed = call.caller() ? acl::check(*call.caller(), {need}) : Status(); !allowed)
      return allowed.error();
    return Scope{context, namespace_of(call), call};
  }
  const std::string hint = did_you_mean(context, contexts);
  return invalid("{} is not a search context; {}", quote(context),
                 hint.empty() ? "use one of " + join(contexts, ", ") : hint);
}

void add_match(SearchReply& reply, const std::string& context, const std::string& id) {
  StringList& matches = reply.matches[context];
  reply.truncations[context] = matches.size() == max_prefix_matches;
  if (matches.size() < max_prefix_matches) matches.push_back(id);
}

// Looks at the keys that start with `key_prefix`, until the reply is full.
template <class T>
void search_table(const State& state, const Scope& scope, const std::string& context,
                  const std::string& key_prefix, const std::string& prefix, SearchReply& reply) {
  if (!scope.covers(context)) return;
  const bool& truncated = reply.truncations[context];
  const auto& rows = state.table<T>().rows();
  for (auto row = rows.lower_bound(key_prefix);
       row != rows.end() && row->first.starts_with(key_prefix) && !truncated; ++row) {
    const std::string id = row->first.substr(row->first.find(store::key_separator) + 1);
    if (id.starts_with(prefix) && scope.includes(context, *row->second)) add_match(reply, context, id);
  }
}

SearchReply search_prefix(const State& state, const Scope& scope, const std::string& prefix) {
  SearchReply reply;
  for (const std::string_view context : contexts) {
    if (context == "all" || !scope.covers(context)) continue;
    reply.matches.try_emplace(std::string(context));
    reply.truncations.emplace(context, false);
  }
  const std::string keys_by_namespace =
      scope.namespace_ == all_namespaces ? "" : store::job_key(scope.namespace_, prefix);
  search_table<Job>(state, scope, "jobs", keys_by_namespace, prefix, reply);
  search_table<CsiVolume>(state, scope, "volumes", keys_by_namespace, prefix, reply);
  search_table<Variable>(state, scope, "vars", keys_by_namespace, prefix, reply);
  search_table<Evaluation>(state, scope, "evals", prefix, prefix, reply);
  search_table<Allocation>(state, scope, "allocs", prefix, prefix, reply);
  search_table<Node>(state, scope, "nodes", prefix, prefix, reply);
  search_table<Deployment>(state, scope, "deployment", prefix, prefix, reply);
  search_table<HostVolume>(state, scope, "host_volumes", prefix, prefix, reply);
  search_table<CsiPlugin>(state, scope, "plugins", prefix, prefix, reply);
  search_table<Namespace>(state, scope, "namespaces", prefix, prefix, reply);
  search_table<NodePool>(state, scope, "node_pools", prefix, prefix, reply);
  return reply;
}

// Collects the names that contain a text, in any case.
class FuzzySearch {
 public:
  explicit FuzzySearch(std::string_view text) : text_(to_lower(text)) {}

  void offer(const std::string& context, const std::string& name,
             std::initializer_list<std::string_view> scope) {
    if (to_lower(name).find(text_) == std::string::npos) return;
    std::vector<FuzzyMatch>& matches = reply_.matches[context];
    reply_.truncations[context] = matches.size() == max_fuzzy_matches;
    if (matches.size() < max_fuzzy_matches) matches.push_back({name, {scope.begin(), scope.end()}});
  }

  void offer_parts(const Job& job) {
    offer("jobs", *job.name, {*job.namespace_, *job.id});
    for (const TaskGroup& group : job.task_groups) {
      offer("groups", *group.name, {*job.namespace_, *job.id});
      for (const Task& task : group.tasks) {
        offer("tasks", task.name, {*job.namespace_, *job.id, *group.name});
      }
    }
  }

  const FuzzyReply& reply() const { return reply_; }

 private:
  std::string text_;
  FuzzyReply reply_;
};

template <class T, class Visit>
void for_each_in(const State& state, const Scope& scope, std::string_view context, Visit visit) {
  if (!scope.covers(context)) return;
  for (const auto& [key, object] : state.table<T>().rows()) {
    if (scope.includes(context, *object)) visit(*object);
  }
}

FuzzyReply search_fuzzy(const State& state, const Scope& scope, const std::string& text) {
  FuzzySearch search(text);
  for_each_in<Job>(state, scope, "jobs", [&](const Job& job) { search.offer_parts(job); });
  for_each_in<Node>(state, scope, "nodes",
                    [&](const Node& node) { search.offer("nodes", node.name, {node.id}); });
  for_each_in<Allocation>(state, scope, "allocs", [&](const Allocation& alloc) {
    search.offer("allocs", alloc.name, {alloc.namespace_, alloc.id});
  });
  for_each_in<Namespace>(state, scope, "namespaces",
                         [&](const Namespace& space) { search.offer("namespaces", space.name, {}); });
  for_each_in<NodePool>(state, scope, "node_pools",
                        [&](const NodePool& pool) { search.offer("node_pools", pool.name, {}); });
  for_each_in<CsiPlugin>(state, scope, "plugins",
                         [&](const CsiPlugin& plugin) { search.offer("plugins", plugin.id, {}); });
  for_each_in<CsiVolume>(state, scope, "volumes", [&](const CsiVolume& volume) {
    search.offer("volumes", volume.id.text, {volume.namespace_});
  });
  for_each_in<Variable>(state, scope, "vars", [&](const Variable& variable) {
    search.offer("vars", variable.path, {variable.namespace_, variable.path});
  });
  return search.reply();
}

void prefix(const Context& context, const Call& call) {
  const auto request = call.body<SearchRequest>();
  if (!request) return call.fail(request.error());
  const Result<Scope> scope = scope_of(call, request->context);
  if (!scope) return call.fail(scope.error());
  serve_read(context, call, {}, [&context, scope = *scope, text = request->prefix](const State& state) {
    return answer_with(context.store.index(), search_prefix(state, scope, text));
  });
}

void fuzzy(const Context& context, const Call& call) {
  const auto request = call.body<FuzzyRequest>();
  if (!request) return call.fail(request.error());
  const Result<Scope> scope = scope_of(call, request->context);
  if (!scope) return call.fail(scope.error());
  if (request->text.size() < min_fuzzy_length) {
    return call.fail(invalid("a fuzzy search needs at least {} characters", min_fuzzy_length));
  }
  serve_read(context, call, {}, [&context, scope = *scope, text = request->text](const State& state) {
    return answer_with(context.store.index(), search_fuzzy(state, scope, text));
  });
}

}  // namespace

Routes search_routes(const Context& context) {
  return {
      {Verb::put, "/v1/search", "caller", with(context, prefix)},
      {Verb::put, "/v1/search/fuzzy", "caller", with(context, fuzzy)},
  };
}

}  // namespace berth::api
