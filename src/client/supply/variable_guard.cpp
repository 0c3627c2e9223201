#include "client/supply/variable_guard.hpp"

#include <utility>

namespace berth::client {
namespace {

constexpr std::string_view one_variable_path = "/v1/var/";
constexpr std::string_view variable_list_path = "/v1/vars";

struct ListedVariable {
  std::string namespace_;
  std::string path;
};
BOOST_DESCRIBE_STRUCT(ListedVariable, (), (namespace_, path))

Result<Ref<tmpl::Answer>> listable_part(const acl::Rights& rights, const tmpl::Answer& whole) {
  const Result<std::vector<RawJson>> rows = from_json<std::vector<RawJson>>(whole.body);
  if (!rows) return failure("the server's answer cannot be read");
  std::vector<RawJson> kept;
  for (const RawJson& row : *rows) {
    const Result<ListedVariable> listed = from_json<ListedVariable>(row.text);
    if (listed && acl::allows_variable(rights, "list", listed->namespace_, listed->path)) kept.push_back(row);
  }
  return share(tmpl::Answer{true, to_json(kept)});
}

}  // namespace

bool asks_for_variables(const tmpl::Query& query) {
  return query.source == tmpl::Source::cluster &&
         (query.path.starts_with(one_variable_path) || query.path == variable_list_path);
}

VariableGuard::VariableGuard(Executor& executor, SharedWatches& watches, tmpl::Query query, JobAcl workload,
                             Listener listener)
    : executor_(executor),
      watches_(watches),
      query_(std::move(query)),
      workload_(std::move(workload)),
      listener_(std::move(listener)) {
  start();
}

void VariableGuard::start() {
  has_acls_ = watches_.cluster_has_acls();
  following_rights_ = {};
  following_variables_ = {};
  if (!has_acls_) return follow_variables();
  const tmpl::Query rights{
      .path = std::string(acl::workload_rights_path),
      .parameters = {{"group", workload_.group}, {"job", workload_.job_id}, {"task", workload_.task}}};
  following_rights_ =
      watches_.follow(rights, workload_.namespace_, std::bind_front(&VariableGuard::on_rights, this));
}

// Whether a server has ACLs is known only once it is connected, and may change when it restarts.
bool VariableGuard::is_outdated() {
  if (has_acls_ == watches_.cluster_has_acls()) return false;
  step_ = executor_.after(0s, [this] { start(); });
  return true;
}

void VariableGuard::on_rights(const Result<Ref<tmpl::Answer>>& answer) {
  if (is_outdated()) return;
  if (!answer) return listener_(answer);
  Result<acl::Rights> rights = from_json<acl::Rights>((*answer)->body);
  rights_ = rights ? *std::move(rights) : acl::Rights();
  step_ = executor_.after(0s, [this] { follow_variables(); });
}

void VariableGuard::follow_variables() {
  if (const Status allowed = check_reading(); !allowed) {
    following_variables_ = {};
    return listener_(allowed.error());
  }
  // What the node was told before it had this task, or the task these rights, may be too little.
  const auto freshness = has_acls_ ? SharedWatches::Freshness::asked_anew : SharedWatches::Freshness::latest;
  following_variables_ = watches_.follow(query_, workload_.namespace_,
                                         std::bind_front(&VariableGuard::on_variables, this), freshness);
}

void VariableGuard::on_variables(const Result<Ref<tmpl::Answer>>& answer) {
  if (is_outdated()) return;
  if (const Status allowed = check_reading(); !allowed) return listener_(allowed.error());
  const bool is_list = has_acls_ && answer && query_.path == variable_list_path;
  listener_(is_list ? listable_part(rights_, **answer) : answer);
}

Status VariableGuard::check_reading() const {
  if (!has_acls_ || query_.path == variable_list_path) return {};
  std::string namespace_ = workload_.namespace_;
  for (const auto& [name, value] : query_.parameters) {
    if (name == "namespace") namespace_ = value;
  }
  const acl::Caller task{.kind = acl::CallerKind::workload, .rights = rights_};
  return acl::check(task, {{"variables:read", namespace_, query_.path.substr(one_variable_path.size())}});
}

}  // namespace berth::client
