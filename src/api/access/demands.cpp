#include "api/access/demands.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "acl/job_rights.hpp"
#include "api/event_views.hpp"
#include "api/resource_routes.hpp"
#include "base/glob.hpp"
#include "model/csi_messages.hpp"
#include "model/scaling_policies.hpp"
#include "model/volume_rules.hpp"

namespace berth::api {
namespace {

using acl::Need;
using acl::Needs;

struct Inquiry {
  const Route& route;
  const Call& call;
  const Whereabouts& whereabouts;

  // Each of the route's capabilities, for the thing that `about` describes.
  Needs needs(const Need& about) const {
    Needs all;
    for (const std::string_view capability : split(route.capability, ' ')) {
      all.emplace_back(about).capability = capability;
    }
    return all;
  }

  const store::State& state() const {
    static const store::State empty{};
    return whereabouts.state != nullptr ? *whereabouts.state : empty;
  }

  std::string namespace_or_parameter(const std::string& written) const {
    return written.empty() ? namespace_of(call) : written;
  }
};

Needs joined_needs(Needs left, Needs right) {
  std::ranges::move(right, std::back_inserter(left));
  return left;
}

// A list of all namespaces needs one of them, and leaves out the others.
Need listing_scope(const Call& call, std::string_view capability = "") {
  if (namespace_of(call) == all_namespaces) return {.capability = std::string(capability), .anywhere = true};
  return {std::string(capability), namespace_of(call)};
}

Result<Needs> about_listing(const Inquiry& inquiry) {
  return inquiry.needs(listing_scope(inquiry.call));
}

Result<Needs> about_parameter(const Inquiry& inquiry) {
  return inquiry.needs({.namespace_ = namespace_of(inquiry.call), .name = inquiry.call.id()});
}

Result<Needs> about_namespace(const Inquiry& inquiry) {
  return inquiry.needs({.namespace_ = inquiry.call.id()});
}

template <class T>
Result<Needs> about_object(const Inquiry& inquiry, const Ref<T>& object, std::string_view noun) {
  if (!object) return not_found("{} not found: {}", noun, quote(inquiry.call.id()));
  return inquiry.needs({.namespace_ = object->namespace_, .is_discreet = true});
}

template <class T>
Result<Needs> about_stored(const Inquiry& inquiry, std::string_view noun) {
  return about_object(inquiry, inquiry.state().find<T>(inquiry.call.id()), noun);
}

Result<Needs> about_allocation(const Inquiry& inquiry) {
  return about_object(inquiry, inquiry.whereabouts.find_allocation(inquiry.call.id()), "alloc");
}

Result<Needs> about_scaling_policy(const Inquiry& inquiry) {
  Ref<ScalingPolicy> found;
  for (const auto& [key, job] : inquiry.state().table<Job>().rows()) {
    for (const ScalingPolicy& policy : scaling_policies_of(*job)) {
      if (policy.id == inquiry.call.id()) found = share(policy);
    }
  }
  return about_object(inquiry, found, "scaling policy");
}

Result<Needs> about_command_in(const Inquiry& inquiry, const std::string& alloc_id) {
  const Ref<Allocation> alloc = inquiry.whereabouts.find_allocation(alloc_id);
  if (!alloc) return not_found("alloc not found: {}", quote(alloc_id));
  Needs needs = inquiry.needs({.namespace_ = alloc->namespace_, .is_discreet = true});
  if (acl::runs_unconfined(*alloc, inquiry.call.text("task")))
    needs.push_back({.capability = "alloc-node-exec", .namespace_ = alloc->namespace_, .is_discreet = true});
  return needs;
}

Result<Needs> about_exec(const Inquiry& inquiry) {
  return about_command_in(inquiry, inquiry.call.id());
}

Result<Needs> about_action(const Inquiry& inquiry) {
  const std::string alloc_id = action_allocation_of(inquiry.call);
  return alloc_id.empty() ? about_parameter(inquiry) : about_command_in(inquiry, alloc_id);
}

// The body is read as the route will read it, so the two cannot disagree.
Result<Needs> about_job_in_body(const Inquiry& inquiry, bool is_to_run) {
  const Result<JobRegisterRequest> request = inquiry.call.body<JobRegisterRequest>();
  if (!request) return request.error();
  if (!request->job) return about_parameter(inquiry);
  const bool is_overridden = !inquiry.call.text("namespace").empty();
  const std::string namespace_ =
      inquiry.namespace_or_parameter(is_overridden ? "" : request->job->namespace_.value_or(""));
  return joined_needs(inquiry.needs({.namespace_ = namespace_}),
                      is_to_run ? acl::needs_to_run(*request->job, namespace_) : Needs());
}

Result<Needs> about_submission(const Inquiry& inquiry) {
  return about_job_in_body(inquiry, true);
}

Result<Needs> about_draft(const Inquiry& inquiry) {
  return about_job_in_body(inquiry, false);
}

struct RevertTarget {
  uint64_t job_version = 0;
};
BOOST_DESCRIBE_STRUCT(RevertTarget, (), (job_version))

// An old version is as good as a submission.
Result<Needs> about_revert(const Inquiry& inquiry) {
  const Result<RevertTarget> target = inquiry.call.body<RevertTarget>();
  if (!target) return target.error();
  const std::string namespace_ = namespace_of(inquiry.call);
  Needs needs = inquiry.needs({.namespace_ = namespace_});
  const Ref<Job> job = inquiry.state().find<Job>(job_key_of(inquiry.call));
  if (!job) return needs;
  for (const Ref<store::JobVersion>& version : inquiry.state().versions_of(*job)) {
    if (version->job->version == target->job_version)
      needs = joined_needs(std::move(needs), acl::needs_to_run(*version->job, namespace_));
  }
  return needs;
}

Result<Needs> about_stop(const Inquiry& inquiry) {
  const Result<bool> purge = inquiry.call.flag("purge");
  if (!purge) return purge.error();
  return Needs{{*purge ? "purge-job" : "deregister-job", namespace_of(inquiry.call)}};
}

Result<Needs> about_variable_in_body(const Inquiry& inquiry) {
  const std::string& body = inquiry.call.request().body;
  const Result<Variable> variable = body.empty() ? Variable() : parse_variable(body);
  if (!variable) return variable.error();
  return inquiry.needs(
      {.namespace_ = inquiry.namespace_or_parameter(variable->namespace_), .name = inquiry.call.id()});
}

Result<Needs> about_pool_in_body(const Inquiry& inquiry) {
  const Result<NodePool> pool = inquiry.call.body<NodePool>();
  if (!pool) return pool.error();
  return inquiry.needs({.name = pool->name});
}

Result<Needs> about_volume_listing(const Inquiry& inquiry) {
  return Needs{listing_scope(inquiry.call,
                             inquiry.call.text("type") == "csi" ? "csi-list-volume" : "host-volume-read")};
}

// Claims go by the disk, so what is done through one volume reaches all that name it. Without an external ID,
// a registration may find its disk by the volume's ID or name.
Needs needs_for_twins(const store::State& state, const CsiVolume& volume) {
  std::set<ExternalId> disks{volume.external_id};
  if (volume.external_id.empty()) disks = {ExternalId{volume.id.text}, ExternalId{volume.name.text}};
  Needs needs;
  for (const ExternalId& disk : disks) {
    for (const Ref<CsiVolume>& twin : state.volumes_on_disk(volume.plugin_id, disk)) {
      needs.push_back(
          {.capability = "csi-write-volume", .namespace_ = twin->namespace_, .is_discreet = true});
    }
  }
  return needs;
}

Result<Needs> about_detach(const Inquiry& inquiry) {
  const Ref<CsiVolume> volume =
      inquiry.state().find<CsiVolume>(store::volume_key(namespace_of(inquiry.call), {inquiry.call.id()}));
  return joined_needs(*about_parameter(inquiry),
                      volume ? needs_for_twins(inquiry.state(), *volume) : Needs());
}

Result<Needs> about_csi_volumes_in_body(const Inquiry& inquiry) {
  const Result<CsiVolumesMessage> request = inquiry.call.body<CsiVolumesMessage>();
  if (!request) return request.error();
  Needs needs;
  for (CsiVolume volume : request->volumes) {
    if (volume.id.empty()) volume.id.text = inquiry.call.id();
    needs = joined_needs(std::move(needs),
                         inquiry.needs({.namespace_ = inquiry.namespace_or_parameter(volume.namespace_)}));
    if (!inquiry.route.pattern.ends_with("/create"))
      needs = joined_needs(std::move(needs), needs_for_twins(inquiry.state(), volume));
  }
  return needs;
}

Result<Needs> about_host_volume_in_body(const Inquiry& inquiry) {
  const Result<HostVolumeMessage> request = inquiry.call.body<HostVolumeMessage>();
  if (!request) return request.error();
  return inquiry.needs(
      {.namespace_ = inquiry.namespace_or_parameter(request->volume ? request->volume->namespace_ : "")});
}

// The topics that are named must be allowed. A star gets what is.
Result<Needs> about_events(const Inquiry& inquiry) {
  Needs needs;
  for (const std::string& written : inquiry.call.texts("topic")) {
    const std::string topic = written.substr(0, written.find(':'));
    if (topic == "*") continue;
    Need& need = needs.emplace_back(listing_scope(inquiry.call, capability_for_topic(topic)));
    need.anywhere = need.anywhere || topic == "NodePool";
  }
  return needs;
}

struct RouteSubject {
  std::optional<Verb> verb;
  std::string_view patterns;  // A glob over routes' patterns.
  Result<Needs> (*needs)(const Inquiry&);
};

// The first that fits counts.
constexpr RouteSubject route_subjects[] = {
    {Verb::put, "/v1/jobs", about_submission},
    {Verb::put, "/v1/job/{id}", about_submission},
    {Verb::remove, "/v1/job/{id}", about_stop},
    {{}, "/v1/job/{id}/plan", about_draft},
    {{}, "/v1/validate/job", about_draft},
    {{}, "/v1/job/{id}/revert", about_revert},
    {{}, "/v1/job/{id}/action", about_action},
    {{}, "/v1/job/{id}*", about_parameter},
    {{}, "/v1/jobs/parse", about_parameter},
    {{}, "/v1/jobs", about_listing},
    {{}, "/v1/allocations", about_listing},
    {{}, "/v1/client/allocation/{id}/exec", about_exec},
    {{}, "/v1/client/allocation/{id}/*", about_allocation},
    {{}, "/v1/client/fs/*/{id}", about_allocation},
    {{}, "/v1/allocation/{id}*", about_allocation},
    {{}, "/v1/evaluations", about_listing},
    {{},
     "/v1/evaluation/{id}*",
     [](const Inquiry& inquiry) { return about_stored<Evaluation>(inquiry, "eval"); }},
    {{}, "/v1/deployments", about_listing},
    {{},
     "/v1/deployment/*{id}",
     [](const Inquiry& inquiry) { return about_stored<Deployment>(inquiry, "deployment"); }},
    {{}, "/v1/scaling/policies", about_listing},
    {{}, "/v1/scaling/policy/{id}", about_scaling_policy},
    {{}, "/v1/services", about_listing},
    {Verb::get, "/v1/service/{id}", about_listing},
    {{}, "/v1/service/{id}", about_parameter},
    {{}, "/v1/namespace/{id}", about_namespace},
    {Verb::put, "/v1/node/pools", about_pool_in_body},
    {{}, "/v1/node/pool/{id}*", about_parameter},
    {Verb::put, "/v1/var/*", about_variable_in_body},
    {{}, "/v1/var/*", about_parameter},
    {{}, "/v1/volumes", about_volume_listing},
    {Verb::put, "/v1/volume/csi/{id}*", about_csi_volumes_in_body},
    {{}, "/v1/volume/csi/{id}/detach", about_detach},
    {{}, "/v1/volume/csi/{id}*", about_parameter},
    {{}, "/v1/volumes/external", about_listing},
    {{}, "/v1/volumes/snapshot", about_parameter},
    {Verb::put, "/v1/volume/host/*", about_host_volume_in_body},
    {{},
     "/v1/volume/host/{id}",
     [](const Inquiry& inquiry) { return about_stored<HostVolume>(inquiry, "volume"); }},
    {{}, "/v1/volumes/claims", about_listing},
    {{},
     "/v1/volumes/claim/{id}",
     [](const Inquiry& inquiry) { return about_stored<HostVolumeClaim>(inquiry, "volume claim"); }},
    {{}, "/v1/event/stream", about_events},
    {{}, "/v1/why*", about_listing},
};

const RouteSubject* subject_of_route(const Route& route) {
  const auto* subject = std::ranges::find_if(route_subjects, [&](const RouteSubject& candidate) {
    return candidate.verb.value_or(route.verb) == route.verb &&
           matches_glob(candidate.patterns, route.pattern);
  });
  return subject != std::end(route_subjects) ? subject : nullptr;
}

}  // namespace

std::string namespace_of_object(const Route& route, const Call& call, const Whereabouts& whereabouts) {
  const RouteSubject* const subject = subject_of_route(route);
  // Those that read a body are slow, and their routes tell the namespace themselves.
  if (subject == nullptr || subject->verb || subject->needs == about_draft || subject->needs == about_detach)
    return "";
  const Result<Needs> needs = subject->needs({route, call, whereabouts});
  return needs && !needs->empty() && needs->front().is_discreet ? needs->front().namespace_ : "";
}

Status check_access(const Route& route, const Call& call, const Whereabouts& whereabouts) {
  const acl::Caller& caller = *call.caller();
  if (caller.kind == acl::CallerKind::management) return {};
  const Inquiry inquiry{route, call, whereabouts};
  // First, so that nothing is looked up or parsed for a stranger.
  if (Status possible = acl::check(caller, inquiry.needs({.anywhere = true})); !possible) return possible;
  const RouteSubject* const subject = subject_of_route(route);
  const Result<Needs> needs = subject != nullptr ? subject->needs(inquiry) : inquiry.needs({});
  return needs ? acl::check(caller, *needs) : needs.error();
}

}  // namespace berth::api
