#pragma once

#include <string>

#include "model/allocation.hpp"
#include "server/edit.hpp"

// The built-in services that allocations carry. The catalogue follows from them.
namespace berth::server {

// What `alloc` carries once its client has reported these. The same pointer if nothing has changed.
Ref<ServiceInstances> services_as_reported(const Allocation& alloc, ServiceInstances reported,
                                           uint64_t index);

// Takes the instance out of the catalogue until its client has withdrawn it and offers it anew.
Status delete_service(Edit& edit, const std::string& alloc_id, const std::string& instance_id);

}  // namespace berth::server
