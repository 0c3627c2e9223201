#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/messages.hpp"

// The little of an Assignments that is read here, since the fleet shares its cores with the server.
namespace berth::bench {

struct AssignedTask {};
BOOST_DESCRIBE_STRUCT(AssignedTask, (), ())

struct AssignedResources {
  Map<AssignedTask> tasks;
};
BOOST_DESCRIBE_STRUCT(AssignedResources, (), (tasks))

struct AssignedAllocation {
  std::string id;
  std::string deployment_id;
  DesiredStatus desired_status = DesiredStatus::run;
  AssignedResources allocated_resources;
};
BOOST_DESCRIBE_STRUCT(AssignedAllocation, (), (id, deployment_id, desired_status, allocated_resources))

struct Assigned {
  static constexpr std::string_view name = protocol::Assignments::name;
  bool complete = false;
  std::vector<AssignedAllocation> allocations;
  std::vector<std::string> removed;
  std::vector<CsiGrant> grants;
  std::optional<LeaseOffer> lease;
};
BOOST_DESCRIBE_STRUCT(Assigned, (), (complete, allocations, removed, grants, lease))

}  // namespace berth::bench
