#include "cli/lookup.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.hpp"
#include "cli/alloc_view.hpp"
#include "cli/deployment_view.hpp"
#include "cli/eval_view.hpp"
#include "cli/job_view.hpp"
#include "cli/namespace_view.hpp"
#include "cli/node_pool_view.hpp"
#include "cli/node_view.hpp"
#include "model/job_summary.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view uuid_shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

// Whole IDs, since the short ones may be what is ambiguous.
constexpr View candidates_view{.verbose = true};

struct Collection {
  std::string_view noun;
  std::string_view list_path;
  std::string_view item_path;
  bool namespaced = true;
};

constexpr Collection all_jobs{"job", "/v1/jobs", "/v1/job"};
constexpr Collection all_allocations{"allocation", "/v1/allocations", "/v1/allocation"};
constexpr Collection all_evaluations{"evaluation", "/v1/evaluations", "/v1/evaluation"};
constexpr Collection all_deployments{"deployment", "/v1/deployments", "/v1/deployment"};
constexpr Collection all_nodes{"node", "/v1/nodes", "/v1/node", false};
constexpr Collection namespaces{"namespace", "/v1/namespaces", "/v1/namespace", false};
constexpr Collection node_pools{"node pool", "/v1/node/pools", "/v1/node/pool", false};

Error no_match(const Api& api, const Collection& collection, const std::string& prefix) {
  return not_found("no {} matches {}{}", collection.noun, quote(prefix),
                   collection.namespaced ? where_searched(api) : "");
}

Error several_match(const Collection& collection, const std::string& prefix, const std::string& candidates) {
  return invalid("{} matches several {}s\n\n{}", quote(prefix), collection.noun, candidates);
}

// An unset shell variable must not stand for the only job there is.
Error empty_prefix(const Collection& collection) {
  return invalid("the {}'s ID is empty", collection.noun);
}

template <class T>
bool is_missing(const Result<T>& result) {
  return !result && result.error().kind == ErrorKind::not_found;
}

template <class T, class ToTable>
Result<Fetched<T>> find_by_name(const Api& api, const Collection& collection, const std::string& prefix,
                                const ToTable& to_table) {
  if (prefix.empty()) return empty_prefix(collection);
  auto exact = api.fetch<T>(Target(collection.item_path) / prefix);
  if (!is_missing(exact)) return exact;
  const auto matches = decode<std::vector<T>>(api.get(Target(collection.list_path).with("prefix", prefix)));
  if (!matches) return matches.error();
  if (matches->empty()) return no_match(api, collection, prefix);
  if (matches->size() > 1) return several_match(collection, prefix, to_table(*matches));
  return api.fetch<T>(Target(collection.item_path) / matches->front().name);
}

template <class T, class Stub, class ToTable>
Result<Fetched<T>> find_by_uuid(const Api& api, const Collection& collection, const std::string& typed,
                                const ToTable& to_table) {
  if (typed.empty()) return empty_prefix(collection);
  std::string id = to_lower(typed);
  const std::optional<std::string> query = whole_byte_prefix(id);
  if (!query) return no_match(api, collection, typed);
  if (id.size() < uuid_shape.size()) {
    auto matches = decode<std::vector<Stub>>(api.get(Target(collection.list_path).with("prefix", *query)));
    if (!matches) return matches.error();
    std::erase_if(*matches, [&](const Stub& stub) { return !stub.id.starts_with(id); });
    if (matches->empty()) return no_match(api, collection, typed);
    if (matches->size() > 1) return several_match(collection, typed, to_table(*matches, candidates_view));
    id = matches->front().id;
  }
  auto found = api.fetch<T>(Target(collection.item_path) / id);
  if (is_missing(found)) return no_match(api, collection, typed);
  return found;
}

}  // namespace

std::optional<std::string> whole_byte_prefix(std::string_view prefix) {
  if (prefix.size() > uuid_shape.size()) return {};
  size_t digits = 0;
  size_t length = 0;
  for (size_t i = 0; i < prefix.size(); ++i) {
    if (uuid_shape[i] == '-') {
      if (prefix[i] != '-') return {};
    } else if (std::isxdigit(static_cast<unsigned char>(prefix[i])) == 0) {
      return {};
    } else if (++digits % 2 == 0) {
      length = i + 1;
    }
  }
  return std::string(prefix.substr(0, length));
}

std::string where_searched(const Api& api) {
  if (api.current_namespace() == all_namespaces) return "";
  return " in namespace " + quote(api.current_namespace());
}

Result<Fetched<Job>> find_job(const Api& api, const std::string& prefix) {
  if (prefix.empty()) return empty_prefix(all_jobs);
  const bool everywhere = api.current_namespace() == all_namespaces;
  if (!everywhere) {
    auto exact = api.fetch<Job>(Target(all_jobs.item_path) / prefix);
    if (!is_missing(exact)) return exact;
  }
  auto matches = decode<std::vector<JobStub>>(api.get(Target(all_jobs.list_path).with("prefix", prefix)));
  if (!matches) return matches.error();
  if (std::ranges::count(*matches, prefix, &JobStub::id) > 0) {
    std::erase_if(*matches, [&](const JobStub& job) { return job.id != prefix; });
  }
  if (matches->empty()) return no_match(api, all_jobs, prefix);
  if (matches->size() > 1) return several_match(all_jobs, prefix, job_table(*matches, everywhere));
  const JobStub& match = matches->front();
  return api.in_namespace(match.namespace_).fetch<Job>(Target(all_jobs.item_path) / match.id);
}

Result<Fetched<Allocation>> find_allocation(const Api& api, const std::string& prefix) {
  return find_by_uuid<Allocation, AllocationStub>(api, all_allocations, prefix, allocation_table);
}

Result<Fetched<Node>> find_node(const Api& api, const std::string& prefix) {
  const auto to_table = [](const auto& matches, const View& view) { return node_table(matches, view, {}); };
  return find_by_uuid<Node, NodeStub>(api, all_nodes, prefix, to_table);
}

Result<Fetched<Evaluation>> find_evaluation(const Api& api, const std::string& prefix) {
  return find_by_uuid<Evaluation, Evaluation>(api, all_evaluations, prefix, evaluation_table);
}

Result<Fetched<Deployment>> find_deployment(const Api& api, const std::string& prefix) {
  return find_by_uuid<Deployment, Deployment>(api, all_deployments, prefix, deployment_table);
}

Result<Fetched<Namespace>> find_namespace(const Api& api, const std::string& prefix) {
  return find_by_name<Namespace>(api, namespaces, prefix, namespace_table);
}

Result<Fetched<NodePool>> find_node_pool(const Api& api, const std::string& prefix) {
  return find_by_name<NodePool>(api, node_pools, prefix, node_pool_table);
}

}  // namespace berth::cli
