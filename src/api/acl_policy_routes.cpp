#include <algorithm>

#include "acl/caller.hpp"
#include "api/listing.hpp"
#include "api/resource_routes.hpp"
#include "base/projection.hpp"
#include "server/access/callers.hpp"
#include "server/access/policies.hpp"

// Policies and roles. Whoever has no management token sees only their own.
namespace berth::api {
namespace {

using server::Context;
using store::State;
using store::topic;

bool holds_policy(const Call& call, const std::string& name) {
  return std::ranges::count(call.caller()->policies, name) > 0;
}

bool sees_role(const Call& call, const Ref<AclRole>& role) {
  return call.may("management") || (role && std::ranges::count(call.caller()->roles, role->id) > 0);
}

void serve_acl_policies(const Context& context, const Call& call, bool only_own) {
  serve_read(context, call, {topic<AclPolicy>()}, [&context, call, only_own](const State& state) {
    std::vector<AclPolicyStub> rows;
    for (const Ref<AclPolicy>& policy : state.table<AclPolicy>().with_prefix(call.text("prefix"))) {
      if (holds_policy(call, policy->name) || (!only_own && call.may("management")))
        rows.push_back(project<AclPolicyStub>(*policy));
    }
    return answer_list(context.executor, index_of_table<AclPolicy>(state), std::move(rows),
                       {&AclPolicyStub::name, write_json<AclPolicyStub>, write_json<AclPolicyStub>});
  });
}

void list_acl_policies(const Context& context, const Call& call) {
  serve_acl_policies(context, call, false);
}

void list_own_policies(const Context& context, const Call& call) {
  if (call.caller()->kind == acl::CallerKind::anonymous)
    return call.fail(acl::denial("the request has no token"));
  serve_acl_policies(context, call, true);
}

void read_acl_policy(const Context& context, const Call& call) {
  serve_read(context, call, {topic<AclPolicy>(call.id())}, [call](const State& state) {
    const uint64_t index = index_of_table<AclPolicy>(state);
    if (!call.may("management") && !holds_policy(call, call.id()))
      return refuse(index, acl::denial("this needs a management token, or one with that policy"));
    const auto policy = find_by_id<AclPolicy>(state, call.id(), "ACL policy");
    return policy ? answer_with((*policy)->modify_index, *policy) : refuse(index, policy.error());
  });
}

void apply_acl_policy(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    Result<AclPolicy> policy = call.body<AclPolicy>();
    if (!policy) return policy.error();
    if (policy->name.empty()) policy->name = call.id();
    if (policy->name != call.id())
      return invalid("the path names policy {}, but the body {}", quote(call.id()), quote(policy->name));
    if (Status applied = server::apply_policy(edit, *std::move(policy)); !applied) return applied.error();
    return "";
  });
}

void remove_acl_policy(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    if (const Ref<AclPolicy> policy = edit.state().find<AclPolicy>(call.id())) edit.erase(policy);
    return "";
  });
}

void list_acl_roles(const Context& context, const Call& call) {
  serve_read(context, call, {topic<AclRole>()}, [&context, call](const State& state) {
    std::vector<AclRole> rows;
    for (const Ref<AclRole>& role : state.table<AclRole>().with_prefix(call.text("prefix"))) {
      if (sees_role(call, role)) rows.push_back(server::as_it_stands(state, *role));
    }
    return answer_list(context.executor, index_of_table<AclRole>(state), std::move(rows),
                       {&AclRole::id, write_json<AclRole>, write_json<AclRole>});
  });
}

void serve_acl_role(const Context& context, const Call& call, bool by_name) {
  serve_read(context, call, {topic<AclRole>()}, [call, by_name](const State& state) {
    const uint64_t index = index_of_table<AclRole>(state);
    const Ref<AclRole> role =
        by_name ? server::find_role_by_name(state, call.id()) : state.find<AclRole>(call.id());
    if (!sees_role(call, role))
      return refuse(index, acl::denial("this needs a management token, or one with that role"));
    if (!role) return refuse(index, not_found("ACL role not found: {}", quote(call.id())));
    return answer_with(role->modify_index, server::as_it_stands(state, *role));
  });
}

void read_acl_role(const Context& context, const Call& call) {
  serve_acl_role(context, call, false);
}

void read_acl_role_by_name(const Context& context, const Call& call) {
  serve_acl_role(context, call, true);
}

void apply_acl_role(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    Result<AclRole> role = call.body<AclRole>();
    if (!role) return role.error();
    if (role->id.empty()) role->id = call.id();
    if (!call.id().empty() && role->id != call.id())
      return invalid("the path names role {}, but the body {}", quote(call.id()), quote(role->id));
    call.note_object(role->name);
    return as_reply(server::apply_role(edit, *std::move(role)));
  });
}

void remove_acl_role(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    const auto role = find_by_id<AclRole>(edit.state(), call.id(), "ACL role");
    if (!role) return role.error();
    edit.erase(*role);
    return "";
  });
}

void read_workload_rights(server::Server& server, const Call& call) {
  serve_read(server.context(), call, {topic<AclPolicy>()}, [&server, call](const State& state) {
    return answer_with(index_of_table<AclPolicy>(state),
                       server.callers().of_workload(workload_in(call)).rights);
  });
}

}  // namespace

Routes acl_policy_routes(server::Server& server) {
  const Context& context = server.context();
  return only_with_acls(
      context, {
                   {Verb::get, "/v1/acl/policies", "caller", with(context, list_acl_policies)},
                   {Verb::get, "/v1/acl/policy/self", "caller", with(context, list_own_policies)},
                   {Verb::get, "/v1/acl/policy/{id}", "caller", with(context, read_acl_policy)},
                   {Verb::put, "/v1/acl/policy/{id}", "management", with(context, apply_acl_policy)},
                   {Verb::remove, "/v1/acl/policy/{id}", "management", with(context, remove_acl_policy)},
                   {Verb::get, "/v1/acl/roles", "caller", with(context, list_acl_roles)},
                   {Verb::put, "/v1/acl/role", "management", with(context, apply_acl_role)},
                   {Verb::get, "/v1/acl/role/name/{id}", "caller", with(context, read_acl_role_by_name)},
                   {Verb::get, "/v1/acl/role/{id}", "caller", with(context, read_acl_role)},
                   {Verb::put, "/v1/acl/role/{id}", "management", with(context, apply_acl_role)},
                   {Verb::remove, "/v1/acl/role/{id}", "management", with(context, remove_acl_role)},
                   {Verb::get, acl::workload_rights_path, "management",
                    [&server](const Call& call) { read_workload_rights(server, call); }},
               });
}

}  // namespace berth::api
