#include "api/access/server_authority.hpp"

#include <algorithm>

#include "acl/job_rights.hpp"
#include "api/access/demands.hpp"
#include "api/resource_routes.hpp"
#include "model/disk_claim.hpp"
#include "server/access/callers.hpp"

namespace berth::api {
namespace {

// Longer than a node's own blocking queries last. Its allocations change too often to follow each.
constexpr Duration node_review_interval = 30s;

bool runs_workload(const store::State& state, const std::string& node_id, const JobAcl& workload) {
  return std::ranges::any_of(state.allocations_by_node().of(node_id), [&](const Ref<Allocation>& alloc) {
    return acl::workload_of(*alloc, workload.task) == workload;
  });
}

// Whether the allocation is the node's, or one of the node's is to take over its disk.
bool has_claim_on(const store::State& state, const std::string& node_id, const Allocation& wanted) {
  if (wanted.node_id == node_id) return true;
  for (Ref<Allocation> alloc : state.allocations_by_job().of(store::owner_key(wanted))) {
    if (alloc->node_id != node_id || has_ended(*alloc) || !keeps_disk(group_of(*alloc))) continue;
    while (alloc && alloc->id != wanted.id) {
      alloc = state.find<Allocation>(alloc->previous_allocation);
    }
    if (alloc) return true;
  }
  return false;
}

// All that a node may ask on its own behalf.
Status check_node_access(const Route& route, const Call& call, const Whereabouts& whereabouts) {
  const store::State& state = *whereabouts.state;
  const std::string& node_id = call.caller()->id;
  const auto is = [&](Verb verb, std::string_view pattern) {
    return route.verb == verb && route.pattern == pattern;
  };
  const auto only_if = [](bool holds, std::string_view rule) { return holds ? Status() : acl::denial(rule); };

  if (is(Verb::get, "/v1/node/{id}") || is(Verb::put, "/v1/node/{id}/drain"))
    return only_if(call.id() == node_id, "a node speaks only for itself");
  if (is(Verb::get, acl::workload_rights_path))
    return only_if(runs_workload(state, node_id, workload_in(call)), "that task is not on this node");
  if (is(Verb::get, "/v1/allocation/{id}/disk") || is(Verb::get, "/v1/client/allocation/{id}/snapshot")) {
    const Result<Ref<Allocation>> alloc = find_by_id<Allocation>(state, call.id(), "alloc");
    if (!alloc) return alloc.error();
    return only_if(has_claim_on(state, node_id, **alloc), "no allocation of this node takes over that disk");
  }
  for (const std::string_view pattern : {"/v1/var/{id}", "/v1/vars", "/v1/service/{id}", "/v1/services"}) {
    if (is(Verb::get, pattern)) return check_access(route, call, whereabouts);
  }
  return acl::denial("a node has no need of this");
}

class ServerAuthority final : public Authority {
 public:
  explicit ServerAuthority(server::Server& server) : context_(server.context()), callers_(server.callers()) {}

  bool is_enforcing() const override { return context_.settings.acl.enabled; }

  void identify(const Request& request, Identified done) override {
    if (request.speaks_for_node()) {
      acl::Caller node{.kind = acl::CallerKind::node, .id = request.node_id};
      if (request.target.starts_with("/v1/var")) node.hosted = callers_.hosted_by(node.id);
      return done(share(std::move(node)));
    }
    callers_.identify(presented_token(request.headers),
                      lifetime_.guard([done = std::move(done)](Result<acl::Caller> caller) {
                        caller ? done(share(*std::move(caller))) : done(caller.error());
                      }));
  }

  Whereabouts whereabouts() const override {
    const store::State& state = context_.state();
    return {[&state](const std::string& id) { return state.find<Allocation>(id); }, &state};
  }

  Status authorize(const Route& route, const Call& call) const override {
    return call.caller()->kind == acl::CallerKind::node ? check_node_access(route, call, whereabouts())
                                                        : check_access(route, call, whereabouts());
  }

  Subscription watch(const acl::Caller& caller, std::function<void()> changed) override {
    using store::topic;
    if (caller.kind == acl::CallerKind::node)
      return context_.executor.after(node_review_interval, std::move(changed));
    std::vector<store::Topic> topics{topic<AclPolicy>()};
    if (caller.kind == acl::CallerKind::workload) {
      topics.insert(topics.end(), {topic<Allocation>(caller.id), topic<RootKey>()});
    } else if (caller.kind != acl::CallerKind::anonymous) {
      topics.insert(topics.end(), {topic<AclToken>(caller.id), topic<AclRole>()});
    }
    auto both = std::make_shared<std::pair<Subscription, Subscription>>();
    both->first = context_.store.watches().add(std::move(topics), changed);
    if (caller.expires)
      both->second =
          context_.executor.after(*caller.expires - context_.executor.wall_time(), std::move(changed));
    return Subscription([both] { *both = {}; });
  }

 private:
  const server::Context& context_;
  server::Callers& callers_;
  Lifetime lifetime_;
};

}  // namespace

std::shared_ptr<Authority> server_authority(server::Server& server) {
  return std::make_shared<ServerAuthority>(server);
}

}  // namespace berth::api
